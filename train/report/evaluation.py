"""A checkpoint's metrics on labelled posts, from the same `Detector` that users load."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import torch
from tqdm import tqdm

from gramufen.classifier.calibration import Calibration
from gramufen.classifier.prediction import Prediction, build_prediction
from gramufen.detector import Detector
from gramufen.errors import InputError
from gramufen.metrics import (
    compute_auc,
    compute_classification_metrics,
    compute_confidence_intervals,
    compute_group_weights,
    compute_reliability,
    compute_selective_metrics,
)
from train.data.example import Example
from train.data.splits import Split
from train.fit.calibration import calibrate
from train.fit.folds import Fold
from train.recipe import Recipe

Metrics = dict[str, Any]
CHUNK_SIZE = 32  # Posts that are scored together.
SCORES = {"combined": "p_fake", "text": "p_fake_text", "image": "p_fake_image"}


class ScoredExample(NamedTuple):
    post: Example
    prediction: Prediction


def load_reference_detector(checkpoint: str | Path, device: str | torch.device | None) -> Detector:
    """In float32, so that a figure is the same on any processor, and without the archive."""
    return Detector.load(checkpoint, device=device, fast=False, archive=False)


def evaluate(detector: Detector, posts: Sequence[Example]) -> Metrics:
    return compute_set_metrics(predict_examples(detector, posts), posts)


def predict_examples(detector: Detector, posts: Sequence[Example]) -> list[ScoredExample]:
    """The model's predictions, without evidence, for the posts that it can read."""
    by_image = sorted(posts, key=lambda post: post.group)  # They then share its encoding.
    predictions: dict[Example, Prediction] = {}
    for start in tqdm(range(0, len(posts), CHUNK_SIZE), "Scoring", unit="chunk", delay=2):
        readable = {}
        for post in by_image[start : start + CHUNK_SIZE]:
            with suppress(InputError):
                readable[post] = detector.preprocess(post.text, post.image)
        predictions.update(
            zip(readable, detector.scorer.predict([*readable.values()]), strict=True)
        )
    if not predictions:
        raise InputError("There is no labelled post here that the checkpoint can read.")
    return [ScoredExample(post, predictions[post]) for post in posts if post in predictions]


def compute_set_metrics(
    scored_examples: Sequence[ScoredExample], posts: Sequence[Example]
) -> Metrics:
    return summarize_predictions(scored_examples) | {
        "unanswerable": len(posts) - len(scored_examples)
    }


def compute_validation_metrics(folds: Sequence[Fold], recipe: Recipe) -> dict[str, Metrics]:
    scored_examples = predict_validation_sets(folds, recipe)
    return {name: _summarize_folds(by_fold) for name, by_fold in scored_examples.items()}


def compute_validation_aucs(folds: Sequence[Fold], recipe: Recipe) -> dict[str, float | None]:
    """Only each set's mean AUC over the folds, for a model with a part removed."""
    scored_examples = predict_validation_sets(folds, recipe)
    return {
        name: _compute_mean_aucs(by_fold).get("combined")
        for name, by_fold in scored_examples.items()
    }


def compute_baseline_aucs(
    splits: Sequence[Split], scores: Mapping[Example, float]
) -> dict[str, float | None]:
    """Each validation set's mean AUC over the folds, for a baseline's held-out `scores`."""
    aucs: dict[str, list[float]] = {}
    for split in splits:
        for corpus in dict.fromkeys(post.corpus for post in split.held_out):
            posts = [post for post in split.held_out if post.corpus == corpus]
            weights = compute_group_weights([post.group for post in posts])
            auc = compute_auc([post.fake for post in posts], [scores[p] for p in posts], weights)
            if auc is not None:
                aucs.setdefault(f"{corpus}-validation", []).append(auc)
    return {name: mean(by_fold) for name, by_fold in aucs.items()}


def remove_fusion(fold: Fold) -> Fold:
    """Replace the fused classifier's log odds with the zero-shot prior's, for each pair."""
    signals = [values.copy() for values in fold.signals]
    for values in signals:
        if "zero_shot_pair" in values:
            values["fused"] = values["zero_shot_pair"]
    return replace(fold, signals=signals)


def predict_validation_sets(
    folds: Sequence[Fold], recipe: Recipe
) -> dict[str, dict[str, list[ScoredExample]]]:
    """By set, then by fold. Given several folds, each is calibrated on the others."""
    scored_examples: dict[str, dict[str, list[ScoredExample]]] = {}
    for fold in folds:
        others = [other for other in folds if other is not fold]
        for scored in predict_fold(fold, calibrate(others or folds, recipe)):
            by_fold = scored_examples.setdefault(f"{scored.post.corpus}-validation", {})
            by_fold.setdefault(fold.name, []).append(scored)
    return scored_examples


def pool_folds(by_fold: dict[str, list[ScoredExample]]) -> list[ScoredExample]:
    """A corpus's own validation split is held out in every fold, and each post counts once."""
    return list(
        {
            id(item.post): item for scored_examples in by_fold.values() for item in scored_examples
        }.values()
    )


def predict_fold(fold: Fold, calibration: Calibration) -> list[ScoredExample]:
    return [
        ScoredExample(post, build_prediction(signals, post.tokens, len(post.tokens), calibration))
        for post, signals in zip(fold.posts, fold.signals, strict=True)
    ]


def summarize_predictions(scored_examples: Sequence[ScoredExample]) -> Metrics:
    fake, p_fake = _get_columns(scored_examples)
    distinct = {(item.post.tokens.words, item.post.image_key): item for item in scored_examples}
    metrics = {
        **compute_classification_metrics(fake, p_fake),
        "images": len({scored.post.image_key for scored in scored_examples} - {None}),
        "intervals": compute_confidence_intervals(
            fake, p_fake, [scored.post.group for scored in scored_examples]
        ),
        "auc_by_image": _compute_aucs(scored_examples),
        "answered": compute_selective_metrics(
            fake, [scored.prediction.label for scored in scored_examples]
        ),
        "without_duplicates": compute_classification_metrics(
            *_get_columns(list(distinct.values()))
        ),
        "reliability": compute_reliability(fake, p_fake),
        "events": _summarize_events(scored_examples),
    }
    for score in "text", "image":
        if subset := _select_with_score(scored_examples, score):
            metrics[score] = compute_classification_metrics(*_get_columns(subset, score))
    return metrics


def _summarize_folds(scored_examples: dict[str, list[ScoredExample]]) -> Metrics:
    by_fold = {name: _compute_aucs(values) for name, values in scored_examples.items()}
    return summarize_predictions(pool_folds(scored_examples)) | {
        "folds": by_fold,
        "fold_auc": _compute_mean_aucs(scored_examples),
    }


def _compute_mean_aucs(scored_examples: dict[str, list[ScoredExample]]) -> dict[str, float]:
    by_fold = [_compute_aucs(values) for values in scored_examples.values()]
    means = {}
    for score in SCORES:
        aucs = [values[score] for values in by_fold if values.get(score) is not None]
        if aucs:
            means[score] = mean(aucs)
    return means


def _select_with_score(scored_examples: Sequence[ScoredExample], score: str) -> list[ScoredExample]:
    return [
        scored
        for scored in scored_examples
        if getattr(scored.prediction, SCORES[score]) is not None
    ]


def _get_columns(
    scored_examples: Sequence[ScoredExample], score: str = "combined"
) -> tuple[list[bool], list[float]]:
    fake = [scored.post.fake for scored in scored_examples]
    p_fake = [getattr(scored.prediction, SCORES[score]) for scored in scored_examples]
    return fake, p_fake


def _compute_aucs(scored_examples: Sequence[ScoredExample]) -> dict[str, Any]:
    """The AUC of each score, with each image weighted equally."""
    aucs = {}
    for score in SCORES:
        if subset := _select_with_score(scored_examples, score):
            weights = compute_group_weights([scored.post.group for scored in subset])
            aucs[score] = compute_auc(*_get_columns(subset, score), weights)
    return aucs


def _summarize_events(scored_examples: Sequence[ScoredExample]) -> dict[str, Metrics]:
    events: dict[str, list[ScoredExample]] = {}
    for scored in scored_examples:
        if scored.post.event:
            events.setdefault(scored.post.event, []).append(scored)
    summaries = {}
    for event in sorted(events):
        metrics = compute_classification_metrics(*_get_columns(events[event]))
        summaries[event] = {name: metrics[name] for name in ("posts", "accuracy", "auc")}
    return summaries
