"""Checkpoints of formats 1 and 2, converted to the current format with the same predictions."""

from typing import Any

from torch import Tensor

JsonObject = dict[str, Any]

FORMAT_1_SIGNALS = {"text_only": "calibrated_text", "image_only": "calibrated_image"}
FORMAT_1_WEIGHT_PREFIXES = {
    "text_landmarks.": "text_centroids.",
    "image_landmarks.": "image_centroids.",
    "image_head.prompts": "zero_shot.prompts",
    "image_head.linear.": "network.image_head.",
    "": "network.",
}


def migrate_manifest(manifest: JsonObject) -> JsonObject:
    """The contents of config.json in the current format. Any other format is returned as is."""
    if manifest.get("format") == 1:
        manifest = _migrate_format_1(manifest)
    if manifest.get("format", 2) == 2:
        manifest = manifest | {
            "format": 3,
            "calibration": _migrate_format_2(manifest["calibration"]),
        }
    return manifest


def migrate_weights(weights: dict[str, Tensor], stored_format: object) -> dict[str, Tensor]:
    if stored_format != 1:
        return weights
    migrated = {}
    for name, tensor in weights.items():
        prefix = next(prefix for prefix in FORMAT_1_WEIGHT_PREFIXES if name.startswith(prefix))
        migrated[FORMAT_1_WEIGHT_PREFIXES[prefix] + name.removeprefix(prefix)] = tensor
    return migrated


def migrate_model_settings(model: JsonObject) -> JsonObject:
    """Rename the two settings of `model` that format 1 stored under other keys."""
    model = rename_keys(model, {"landmarks": "centroids"})
    if isinstance(model.get("prior"), dict):
        model["prior"] = rename_keys(model["prior"], {"sharpness": "logit_scale"})
    return model


def rename_keys(values: JsonObject, new_names: dict[str, str]) -> JsonObject:
    """Where two keys get one name, the later value wins."""
    return {new_names.get(name, name): value for name, value in values.items()}


def _migrate_format_1(manifest: JsonObject) -> JsonObject:
    """Format 1 stripped signs from words, and calibrated Chinese apart from other languages."""
    model = migrate_model_settings(manifest["model"]) | {"signs": False}
    stored = manifest["calibration"]
    calibration = _extract_calibration(stored, "other") | {
        "chinese": _extract_calibration(stored, "chinese"),
        "own_scores": not model.get("text_backbone"),  # The paper's models have no text backbone.
    }
    return manifest | {"format": 2, "model": model, "calibration": calibration}


def _extract_calibration(stored: JsonObject, language: str) -> JsonObject:
    combined = stored[language]["combined"]
    return {
        "text": stored[language]["text"],
        "image": stored["image"],
        "pair": combined | {"weights": rename_keys(combined["weights"], FORMAT_1_SIGNALS)},
        "agreement": stored["agreement"],
        "text_typical_from": stored[language]["familiar_from"],
        "image_typical_from": stored["image_familiar_from"],
        "thresholds": stored["thresholds"],
    }


def _migrate_format_2(stored: JsonObject) -> JsonObject:
    """Format 2 had one label rule, and one language that could have its own calibration."""
    calibration: JsonObject = dict(stored, label_rule="modality")
    if chinese := calibration.pop("chinese", None):
        calibration["by_language"] = {"zh": _migrate_format_2(chinese)}
    return calibration
