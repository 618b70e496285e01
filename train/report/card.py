"""The model card, written from the files that a run saved."""

import json
import re
from pathlib import Path

from huggingface_hub import EvalResult, ModelCardData

from gramufen.classifier.checkpoint import CONFIG_FILE, Manifest
from gramufen.model.config import Backbone, Config
from train.data.corpus import Counts
from train.recipe import Recipe, list_recipe_names, load_recipe
from train.release.output import CHARTS, METRICS, RECIPE, RECORD
from train.report.evaluation import Metrics
from train.report.tables import (
    format_cell,
    format_held_out_report,
    format_score_table,
    format_summary,
    format_table,
)

CARD_TEMPLATE = """\
---
{metadata}
---

# GraMuFeN `{name}`

{warning}Scores how much a social-media post and its photo resemble posts labelled fake, and answers
"unsure" when it cannot tell. It checks no facts. The architecture is from *GraMuFeN: Graph-based
Multi-modal Fake News Detection in Social Media* (Kananian, Badiei and Ghahramani, 2024).

```python
from gramufen import Detector

verdict = Detector.load("this directory, or its Hub id").predict(text="...", image="photo.jpg")
```

## Model

{architecture} The verdict is "fake" from {fake_from}, "real" up to {real_up_to}, and "unsure"
between them or when the post is unlike the validation data. An image alone never makes it
"real".{image_threshold} Probabilities are calibrated on
held-out posts with both labels weighted equally, so 0.5 means no evidence.

{origin} This command repeats the training, with the settings in `recipe.json` (seed {seed}):

```sh
{command}
```

## Data

{credits}

{counts}

## Figures
{tests}
### Validation

Whole corpora, events or groups of near-duplicates are held out. AUC is the mean over the folds,
each image weighted equally. {optimism}
{ablations}

{validation}
{comparisons}
![Reliability diagram]({charts}/reliability.png)

## Where it fails

- It knows of nothing since its corpora were collected, and AI-generated images are untested.
- It reads style and subject, not truth. A sober false claim can pass as real, and a true post about
  something bizarre can look fake. It cannot tell a debunk from a hoax that poses as one.
- An old, genuine photo under a new caption looks genuine.
- It was validated only on the languages and kinds of post listed under Data.

## What it must not be used for

Removing, ranking or labelling posts or accounts without a person checking them; judging a person;
or as proof that anything is true or false.
"""
TUNED_ON = "Settings were chosen on these figures, so they are optimistic."
MAYBE_TUNED_ON = "They are optimistic if any setting was chosen on them."
IMAGE_THRESHOLD = ' If the text alone is not "fake", the threshold is {}.'
ABLATION_NOTES = {
    "linear_probe": '"Linear probe" is the AUC of a logistic regression on the mean word vector.',
    "without_graph": '"Without the graph" is the AUC with no GraphSAGE layers.',
    "without_fusion": '"Without the fusion" is the AUC of the zero-shot prior on the pair.',
}


def render_model_card(directory: Path) -> str:
    manifest = Manifest.model_validate_json((directory / CONFIG_FILE).read_bytes())
    recipe = load_recipe(str(directory / RECIPE))
    metrics = json.loads((directory / METRICS).read_bytes())
    record = json.loads((directory / RECORD).read_bytes())
    tests = {name: set_metrics for name, set_metrics in metrics.items() if name.endswith("-test")}
    thresholds = manifest.calibration.thresholds
    has_two_rules = manifest.calibration.label_rule == "modality"
    return CARD_TEMPLATE.format(
        metadata=_format_metadata(manifest, tests),
        name=manifest.name,
        warning="**A `--quick` trial: do not serve it.**\n\n" if manifest.quick else "",
        architecture=_describe_architecture(manifest.model, recipe, manifest.tuned_backbone),
        origin=_describe_origin(record.get("start")),
        optimism=TUNED_ON if recipe.name in list_recipe_names() else MAYBE_TUNED_ON,
        seed=recipe.seed,
        command=record["command"],
        credits="\n".join(
            _format_credit(name, corpus) for name, corpus in record["corpora"].items()
        ),
        counts=_format_counts(record["counts"]),
        tests="".join(
            f"\n### {n}\n\n{format_summary(f)}\n\n{format_score_table(f)}\n"
            for n, f in tests.items()
        ),
        ablations=" ".join(
            note for key, note in ABLATION_NOTES.items() if any(key in m for m in metrics.values())
        ),
        validation=_format_validation({n: f for n, f in metrics.items() if n not in tests}),
        comparisons="".join(
            f"\n### {name}, beside the alternatives\n\n{format_held_out_report(set_metrics)}\n"
            for name, set_metrics in metrics.items()
            if "compared" in set_metrics
        ),
        charts=CHARTS,
        **dict(thresholds),
        image_threshold=IMAGE_THRESHOLD.format(thresholds.image_threshold) if has_two_rules else "",
    )


def _format_metadata(manifest: Manifest, tests: dict[str, Metrics]) -> str:
    results = [
        EvalResult(
            "text-classification",
            _to_identifier(name),
            _to_identifier(name),
            metric,
            metrics[metric],
        )
        for name, metrics in tests.items()
        for metric in ("accuracy", "auc", "calibration_error")
        if metrics[metric] is not None
    ]
    return ModelCardData(
        model_name=_to_identifier(f"gramufen-{manifest.name}"),
        library_name="gramufen",
        tags=["fake-news-detection", "multimodal", "graph-neural-network"],
        eval_results=results or None,
    ).to_yaml()


def _to_identifier(name: str) -> str:
    """The Hub refuses a card whose ids hold spaces, brackets or letters outside ASCII."""
    return "-".join(re.findall(r"[A-Za-z0-9]+", name))[:90].rstrip("-")


def _describe_origin(start: dict[str, str] | None) -> str:
    if start is None:
        return "Apart from its backbones, it learned only from the data below."
    return (
        f"It started from the checkpoint `{start['name']}` (version {start['version']}), whose "
        "data and terms apply too, and went on to learn from the data below."
    )


def _format_credit(name: str, corpus: dict[str, str]) -> str:
    if not corpus["credit"]:
        return f"- The table `{format_cell(name)}`."
    return f"- `{name}`: {corpus['credit']}. Terms: {corpus['terms'] or 'none stated'}."


def _describe_architecture(config: Config, recipe: Recipe, is_tuned: bool) -> str:
    vectors = recipe.words.vectors
    source = vectors.id if isinstance(vectors, Backbone) else Path(vectors).name
    words = f"an embedding table (`{source}`)"
    if config.text_backbone:
        words = f"frozen `{config.text_backbone.id}`"
    text = (
        f"Words come from {words} and pass through an LSTM and {config.graph_layers} GraphSAGE "
        f"layers over a window of {config.window}."
    )
    if config.skip_connection:
        text += " A skip connection concatenates their mean vector to the pooled graph."
    if config.image_backbone:
        prior = ", starting from a zero-shot prior of written prompts" if config.prior else ""
        state = "fine-tuned" if is_tuned else "frozen"
        text += f" Images are read by {state} `{config.image_backbone.id}`{prior}."
    else:
        text += " It reads the text alone, and ignores an image."
    return text


def _format_counts(counts: dict[str, Counts]) -> str:
    rows = []
    for corpus, splits in counts.items():
        for split, outcomes in splits.items():
            for outcome, labels in outcomes.items():
                fake, real = labels.get("fake", 0), labels.get("real", 0)
                other = sum(labels.values()) - fake - real
                rows.append([corpus, split, outcome, fake, real, other])
    return format_table(["Corpus", "Split", "Kept, or why dropped", "Fake", "Real", "Other"], rows)


def _format_validation(metrics: dict[str, Metrics]) -> str:
    """A column that is empty in every row is omitted."""
    rows = []
    for name, set_metrics in metrics.items():
        aucs, answered = set_metrics["fold_auc"], set_metrics["answered"]
        rows.append(
            {
                "Set": name,
                "Posts": set_metrics["posts"],
                "Accuracy": set_metrics["accuracy"],
                "AUC": aucs.get("combined"),
                "Linear probe": set_metrics.get("linear_probe"),
                "Without the graph": set_metrics.get("without_graph"),
                "Without the fusion": set_metrics.get("without_fusion"),
                "Text AUC": aucs.get("text"),
                "Image AUC": aucs.get("image"),
                'Fake called "fake"': answered["fake_called_fake"],
                'Fake called "real"': answered["fake_called_real"],
                'Real called "fake"': answered["real_called_fake"],
            }
        )
    header = [column for column in rows[0] if any(row[column] is not None for row in rows)]
    return format_table(header, ([row[column] for column in header] for row in rows))
