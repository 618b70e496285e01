"""Training recipes that earlier releases saved or documented, under today's setting names."""

from gramufen.migrations.checkpoint import JsonObject, migrate_model_settings, rename_keys

CORPUS_NAMES = {f"made-{kind}": f"synthetic-{kind}" for kind in ("posts", "denials", "pairs")}


def migrate_recipe(settings: JsonObject) -> JsonObject:
    """Values of the wrong type pass through, for the caller's validation to reject."""
    settings = dict(settings)
    settings.pop("denying", None)  # The corpora of the denial probe, which is no longer trained.
    if isinstance(settings.get("model"), dict):
        settings["model"] = migrate_model_settings(settings["model"])
    if isinstance(settings.get("made"), dict):
        settings["synthetic"] = settings.get("synthetic", {}) | settings.pop("made")
    for name in "corpus_weights", "max_posts":
        if isinstance(settings.get(name), dict):
            settings[name] = rename_keys(settings[name], CORPUS_NAMES)
    if isinstance(settings.get("corpora"), list):
        settings["corpora"] = [CORPUS_NAMES.get(str(name), name) for name in settings["corpora"]]
    return settings
