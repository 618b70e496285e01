"""Metrics from labels and probabilities, for `gramufen score` and for training.

A metric that needs both classes is None where the labels hold only one.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

BIN_COUNT = 10
RESAMPLE_COUNT = 1000


def compute_group_weights(groups: Sequence[Hashable]) -> NDArray[np.float64]:
    """Weights under which each group, such as the posts of one image, counts once."""
    sizes = Counter(groups)
    return np.array([1 / sizes[group] for group in groups])


def compute_auc(
    fake: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None
) -> float | None:
    """The probability that a fake post outscores a real one."""
    labels = np.asarray(fake, dtype=bool)
    if not _has_both_classes(labels):
        return None
    return float(roc_auc_score(labels, scores, sample_weight=weights))


def compute_reliability(fake: ArrayLike, p_fake: ArrayLike) -> list[tuple[float, float, int]]:
    """(mean probability, share of fakes, post count) for each non-empty bin of `p_fake`."""
    labels = np.asarray(fake)
    p = np.asarray(p_fake)
    bins = np.minimum((p * BIN_COUNT).astype(int), BIN_COUNT - 1)
    points = []
    for index in np.unique(bins):
        is_in_bin = bins == index
        points.append(
            (float(p[is_in_bin].mean()), float(labels[is_in_bin].mean()), int(is_in_bin.sum()))
        )
    return points


def compute_classification_metrics(fake: ArrayLike, p_fake: ArrayLike) -> dict[str, Any]:
    """The paper's columns and more, with every post answered: "fake" from 0.5 up."""
    labels = np.asarray(fake, dtype=bool)
    predicted = np.asarray(p_fake) >= 0.5
    precision, recall, f1, support = precision_recall_fscore_support(
        labels, predicted, labels=[True, False], average=None, zero_division=0
    )
    gaps = [posts * abs(p - share) for p, share, posts in compute_reliability(labels, p_fake)]
    metrics: dict[str, Any] = {
        "posts": len(labels),
        "accuracy": _compute_share(labels == predicted),  # With two classes, also the micro F1.
        "f1_macro": float(f1.mean()) if _has_both_classes(labels) else None,
        "auc": compute_auc(labels, p_fake),
        "calibration_error": sum(gaps) / len(labels),
    }
    for i, name in enumerate(["fake", "real"]):
        metrics[name] = {
            "posts": int(support[i]),
            "right": round(float(recall[i] * support[i])),
            "precision": float(precision[i]) if _has_both_classes(labels) else None,
            "recall": float(recall[i]) if support[i] else None,
            "f1": float(f1[i]) if _has_both_classes(labels) else None,
        }
    return metrics


def compute_selective_metrics(fake: ArrayLike, verdicts: Sequence[str]) -> dict[str, float | None]:
    """The share of `verdicts` that are not "unsure", their accuracy, and each error rate."""
    labels = np.asarray(fake, dtype=bool)
    predicted = np.asarray(verdicts)
    answered = predicted != "unsure"
    is_correct = (predicted == "fake") == labels
    balanced_accuracy = None
    if _has_both_classes(labels[answered]):
        recalls = [is_correct[answered & side].mean() for side in (labels, ~labels)]
        balanced_accuracy = float(np.mean(recalls))
    return {
        "share": _compute_share(answered),
        "accuracy": _compute_share(is_correct[answered]),
        "balanced_accuracy": balanced_accuracy,
        "real_called_fake": _compute_share(predicted[~labels] == "fake"),
        "fake_called_real": _compute_share(predicted[labels] == "real"),
        "fake_called_fake": _compute_share(predicted[labels] == "fake"),
    }


def compute_confidence_intervals(
    fake: ArrayLike, p_fake: ArrayLike, groups: Sequence[Hashable]
) -> dict[str, list[float]]:
    """95% bootstrap intervals that resample whole groups, whose posts are not independent."""
    samples = _resample_metrics(fake, p_fake, groups)
    return {name: _compute_percentile_interval(values) for name, values in samples.items()}


def compare_paired(
    fake: ArrayLike, ours: ArrayLike, theirs: ArrayLike, groups: Sequence[Hashable]
) -> dict[str, Any]:
    """Two models' metrics on the same posts, and a 95% interval on ours minus theirs."""
    our_metrics, their_metrics = (compute_classification_metrics(fake, p) for p in (ours, theirs))
    our_samples, their_samples = (_resample_metrics(fake, p, groups) for p in (ours, theirs))
    comparison: dict[str, Any] = {"posts": len(groups)}
    for name in our_samples:
        comparison[name] = {
            "ours": our_metrics[name],
            "theirs": their_metrics[name],
            "interval": _compute_percentile_interval(
                np.subtract(our_samples[name], their_samples[name])
            ),
        }
    return comparison


def _resample_metrics(
    fake: ArrayLike, p_fake: ArrayLike, groups: Sequence[Hashable]
) -> dict[str, list[float]]:
    """Accuracy and AUC of each resample. The same groups always give the same resamples."""
    labels = np.asarray(fake, dtype=bool)
    p = np.asarray(p_fake)
    group_ids = {group: index for index, group in enumerate(dict.fromkeys(groups))}
    group_indices = np.array([group_ids[group] for group in groups])
    ranks = np.unique(p, return_inverse=True)[1]
    generator = np.random.default_rng(0)
    samples: dict[str, list[float]] = {"accuracy": [], "auc": []}
    for _ in range(RESAMPLE_COUNT):
        drawn = generator.integers(len(group_ids), size=len(group_ids))
        weights = np.bincount(drawn, minlength=len(group_ids))[group_indices]
        samples["accuracy"].append(float(np.average(labels == (p >= 0.5), weights=weights)))
        # The weighted Mann-Whitney statistic, without the sort that `compute_auc` would repeat.
        fakes, reals = (np.bincount(ranks, weights * mask) for mask in (labels, ~labels))
        if pair_count := fakes.sum() * reals.sum():
            samples["auc"].append(float(fakes @ (reals.cumsum() - reals / 2) / pair_count))
    return {name: values for name, values in samples.items() if values}


def _compute_percentile_interval(samples: ArrayLike) -> list[float]:
    return np.quantile(np.asarray(samples), [0.025, 0.975]).tolist()


def _has_both_classes(labels: NDArray[np.bool_]) -> bool:
    return bool(labels.any() and not labels.all())


def _compute_share(flags: NDArray[np.bool_]) -> float | None:
    return float(flags.mean()) if len(flags) else None
