"""Fits the calibration on out-of-fold scores."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from gramufen.classifier.calibration import Calibration, Calibrator
from gramufen.classifier.signals import Signal
from train.data.example import SYNTHETIC_PAIRS
from train.data.synthetic import select_natural_two_class_posts
from train.fit.folds import Fold, Rows
from train.fit.reliability import compute_reliability_bins
from train.fit.weights import compute_post_weights
from train.recipe import Recipe

# In log odds per standard deviation of a signal. The bound keeps the ranking of a classifier that
# is at chance on held-out events, with scores close to 0.5.
MIN_WEIGHT, MIN_STACKED_WEIGHT = 0.1, 0.02
L2_PENALTY = 2e-3  # Keeps the weights finite if a fold is separable.
SMALL_SAMPLE_PENALTY = 2.0  # Divided by the post count: a normal prior with a deviation of 0.5.
MAX_GAIN = 3.0  # On a classifier's logit, so that an undertrained one does not become confident.
OUT_OF_DISTRIBUTION_QUANTILE = 0.02
MIN_PAIR_COUNT = 50  # To fit the pair calibrator, unless every post is a pair.
SYNTHETIC_PAIR_WEIGHT = 0.25  # They outnumber the distinct images of natural pairs.
PAIR_SIGNALS: dict[str, list[Signal]] = {
    "temperature": ["fused"],
    "stacked": ["fused", "calibrated_text"],
    "stacked-with-image": ["fused", "calibrated_text", "image"],
}


def calibrate(folds: Sequence[Fold], recipe: Recipe) -> Calibration:
    """The method "temperature" keeps each classifier's decisions, and "stacked" reweights them."""
    has_bias = recipe.calibration != "temperature"
    rows = [row for fold in folds for row in zip(fold.posts, fold.signals, strict=True)]
    natural_rows = _select_natural_rows(rows)
    synthetic_pairs = [(post, signals) for post, signals in rows if post.corpus == SYNTHETIC_PAIRS]
    text = _fit_calibrator(natural_rows, ["text"], has_bias)
    image = _fit_calibrator(natural_rows, ["image"], has_bias)
    pair = _fit_pair_calibrator([*natural_rows, *synthetic_pairs], text, recipe)
    thresholds = recipe.thresholds
    calibration = Calibration(
        text=text,
        image=_interpolate(Calibrator(), image, recipe.photo_gain),
        pair=_interpolate(Calibrator(weights={"calibrated_text": 1}), pair, recipe.pair_gain),
        agreement=_fit_agreement_calibrator(folds),
        text_typical_from=_compute_typicality_threshold(rows, "text_typicality"),
        image_typical_from=_compute_typicality_threshold(rows, "image_typicality"),
        thresholds=thresholds,
        label_rule="modality" if thresholds.photo_fake_from else "score",
        photo_relief=recipe.photo_relief,
        own_scores=recipe.own_scores,
    )
    record = compute_reliability_bins(natural_rows, calibration)
    return calibration.model_copy(update={"record": record})


def _select_natural_rows(rows: Rows) -> Rows:
    """Without synthetic and one-class corpora, which are easy and would bias the calibration."""
    corpora = {post.corpus for post in select_natural_two_class_posts([post for post, _ in rows])}
    return [(post, signals) for post, signals in rows if post.corpus in corpora] or rows


def _fit_pair_calibrator(rows: Rows, text: Calibrator, recipe: Recipe) -> Calibrator:
    pairs: Rows = [
        (post, {**signals, "calibrated_text": text(signals)})
        for post, signals in rows
        if "fused" in signals
    ]
    if len(pairs) < min(MIN_PAIR_COUNT, len(rows)):
        # The image has half the weight, because few held-out images calibrated it.
        return Calibrator(weights={"calibrated_text": 1, "calibrated_image": 0.5})
    has_bias = recipe.calibration != "temperature"
    return _fit_calibrator(pairs, PAIR_SIGNALS[recipe.calibration], has_bias)


def _interpolate(start: Calibrator, end: Calibrator, fraction: float) -> Calibrator:
    """The calibrator whose log odds lie `fraction` of the way from `start`'s to `end`'s."""

    def mix(at_start: float, at_end: float) -> float:
        return round(at_start + fraction * (at_end - at_start), 5)

    names = end.weights if fraction == 1 else start.weights | end.weights
    weights = {name: mix(start.weights.get(name, 0), end.weights.get(name, 0)) for name in names}
    return Calibrator(weights=weights, bias=mix(start.bias, end.bias))


def _fit_agreement_calibrator(folds: Sequence[Fold]) -> Calibrator:
    cosines = np.array([pair for fold in folds for pair in fold.cosines]).reshape(-1, 1)
    is_matched = np.resize([1.0, 0.0], len(cosines))
    weights = np.ones(len(cosines))
    return _fit_logistic_regression(["cosine"], cosines, is_matched, weights, has_bias=True)


def _fit_calibrator(rows: Rows, names: list[Signal], has_bias: bool) -> Calibrator:
    """With the classes balanced, so that 0.5 means no evidence whatever the share of fakes."""
    rows = [(post, signals) for post, signals in rows if names[0] in signals]
    if not rows:
        return Calibrator()
    posts = [post for post, _ in rows]
    x = np.array([[signals[name] for name in names] for _, signals in rows])
    y = np.array([post.fake for post in posts], dtype=float)
    weights = compute_post_weights(posts, "corpora", {SYNTHETIC_PAIRS: SYNTHETIC_PAIR_WEIGHT})
    return _fit_logistic_regression(names, x, y, weights.double().numpy(), has_bias)


def _fit_logistic_regression(
    names: list[Signal], x: np.ndarray, y: np.ndarray, weights: np.ndarray, has_bias: bool
) -> Calibrator:
    """With positive coefficients, which scikit-learn cannot enforce. Constant for one class."""
    if len(set(y)) < 2:
        return Calibrator()
    std = x.std(axis=0) + 1e-6
    design = np.column_stack([x / std, np.ones(len(x))])  # (posts, signals + 1)
    weights = weights / weights.sum()
    effective_post_count = 1 / (weights**2).sum()
    penalty = L2_PENALTY + SMALL_SAMPLE_PENALTY / effective_post_count
    ridge = np.append(np.full(len(names), penalty), 0)

    def compute_loss_and_gradient(beta: np.ndarray) -> tuple[float, np.ndarray]:
        z = design @ beta
        loss = weights @ (np.logaddexp(0, z) - y * z) + ridge @ beta**2
        gradient = design.T @ (weights * (expit(z) - y)) + 2 * ridge * beta
        return loss, gradient

    lower = MIN_WEIGHT if len(names) == 1 else MIN_STACKED_WEIGHT
    uppers = np.where(np.array(names) == "cosine", np.inf, MAX_GAIN * std)
    bounds = [(min(lower, upper), upper) for upper in uppers]
    bounds.append((-np.inf, np.inf) if has_bias else (0, 0))
    beta = minimize(compute_loss_and_gradient, np.zeros(len(ridge)), jac=True, bounds=bounds).x
    coefficients = (beta[:-1] / std).round(5).tolist()
    return Calibrator(
        weights=dict(zip(names, coefficients, strict=True)), bias=round(float(beta[-1]), 5)
    )


def _compute_typicality_threshold(rows: Rows, name: Signal) -> float:
    by_group = {post.group: signals[name] for post, signals in rows if name in signals}
    if not by_group:
        return 0.0
    return round(float(np.quantile(list(by_group.values()), OUT_OF_DISTRIBUTION_QUANTILE)), 5)
