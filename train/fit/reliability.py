"""Reliability bins: the share of fakes among held-out posts in each range of the shown score."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gramufen.classifier.calibration import Calibration, InputKind, ReliabilityBin
from gramufen.classifier.prediction import build_prediction
from train.data.example import Example
from train.fit.folds import Rows
from train.fit.weights import compute_post_weights

BIN_EDGES = (0.0, 0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1.0)


def compute_reliability_bins(
    rows: Rows, calibration: Calibration
) -> dict[InputKind, list[ReliabilityBin]]:
    """Bins for each input kind, from the posts in `rows` whose input of that kind has a lean."""
    scores: dict[InputKind, list[tuple[Example, float]]] = {"text": [], "image": [], "pair": []}
    suffix = "_uncalibrated" if calibration.own_scores else ""
    for post, signals in rows:
        prediction = build_prediction(signals, post.tokens, len(post.tokens), calibration)
        if prediction.has_text_lean:
            scores["text"].append((post, getattr(prediction, f"p_fake_text{suffix}")))
        if prediction.has_image_lean:
            scores["image"].append((post, getattr(prediction, f"p_fake_image{suffix}")))
        if prediction.has_text_lean and prediction.has_image_lean:
            scores["pair"].append((post, getattr(prediction, f"p_fake{suffix}")))
    return {kind: _bin_scores(scored) for kind, scored in scores.items() if scored}


def _bin_scores(scored: Sequence[tuple[Example, float]]) -> list[ReliabilityBin]:
    """The posts of one image are one observation, in a bin's count as in its share."""
    posts = [post for post, _ in scored]
    is_fake = np.array([post.fake for post in posts])
    if is_fake.all() or not is_fake.any():
        return []
    groups = np.array([post.group for post in posts], dtype=object)
    weights = compute_post_weights(posts, "corpora").numpy()
    bin_indices = np.digitize([score for _, score in scored], BIN_EDGES[1:-1], right=True)
    bins = []
    for index, (low, high) in enumerate(pairwise(BIN_EDGES)):
        mask = bin_indices == index
        if mask.any():
            share = round(float(np.average(is_fake[mask], weights=weights[mask])), 3)
            count = len(set(groups[mask]))
            bins.append(ReliabilityBin(low=low, high=high, posts=count, share_fake=share))
    return bins
