"""Explains a score by erasure: remove a part, score again, and report the difference.

Erasure needs no gradients, so it explains the same quantized, calibrated model as the verdict.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gramufen.classifier.prediction import Prediction
from gramufen.classifier.scorer import Scorer
from gramufen.classifier.signals import Signals
from gramufen.explanation.regions import Box, RegionEraser
from gramufen.explanation.words import predict_deletions
from gramufen.preprocessing.post import Post
from gramufen.preprocessing.tokens import TokenizedText

MIN_IMAGE_EFFECT = 0.01  # Below it, the images are considered not to have moved the score.
MIN_COVERING_SPREAD = 0.02  # Between the two scores of the deletion test, for a faithful map.

Grid = list[list[float]]


@dataclass(frozen=True)
class Phrase:
    """`words[start:stop]`, which were deleted together."""

    start: int
    stop: int
    text: str
    effect: float


@dataclass(frozen=True)
class Explanation:
    """Effects are changes in `p_fake`: positive where a part moved the score toward "fake"."""

    words: list[str]
    word_effects: list[float]  # Each word's equal share of its phrase's effect.
    region_effects: Grid  # Rows of cells over `box`; empty without an image.
    box: Box | None  # Left, top, right and bottom of the encoded region, as fractions of the image.
    phrases: list[Phrase]  # Single words, unless the post is long.
    photo_effects: Grid  # Changes in `p_fake_image`, which moves even where `p_fake` ignores it.
    uncalibrated: "Explanation | None" = None  # If the checkpoint shows uncalibrated scores.
    image_effect: float = 0.0  # Of all the post's images together.
    # Whether the images moved the displayed score, and its map passed the deletion test.
    is_map_faithful: bool = False
    media_index: int | None = None  # With `timestamp`, identifies the image of the maps.
    timestamp: float | None = None


@dataclass(frozen=True)
class _Erasures:
    """A post's prediction, and its predictions with each part removed."""

    tokens: TokenizedText
    complete: Prediction
    without_images: Prediction
    without_span: Mapping[range, Prediction]
    without_cell: Sequence[Prediction] = field(default_factory=list)


def explain_post(scorer: Scorer, post: Post) -> Explanation:
    """With several images, the maps are of the one with the highest score."""
    tokens = scorer.truncate_tokens(post.tokens)
    (images,) = scorer.embed_images([post.scored_images])
    text = scorer.encode_text(tokens, has_image=bool(images))
    signals, text_signals = scorer.compute_pair_signals([text, text], [images, []])
    erasures = _Erasures(
        tokens,
        complete=scorer.build_prediction(tokens, signals),
        without_images=scorer.build_prediction(tokens, text_signals),
        without_span=predict_deletions(scorer, tokens, text, images) if tokens else {},
    )
    map_fields: dict[str, Any] = {}
    if images and scorer.images:
        index = max(range(len(images)), key=lambda index: _rank_image(scorer, signals[index]))
        other_signals = signals[:index] + signals[index + 1 :]
        image, media = post.scored_images[index], post.scored_media[index]
        eraser = RegionEraser(scorer, scorer.images, tokens, text, image, other_signals)
        erasures = replace(erasures, without_cell=eraser.estimate_cell_erasures())
        displayed_score = "p_fake_uncalibrated" if scorer.calibration.own_scores else "p_fake"
        map_fields = {
            "box": eraser.box,
            "is_map_faithful": _verify_map(eraser, erasures, displayed_score),
            "media_index": media.index,
            "timestamp": media.timestamp,
        }
    explanation = replace(_build_explanation(erasures, "p_fake", "p_fake_image"), **map_fields)
    if not scorer.calibration.own_scores:
        return explanation
    uncalibrated = _build_explanation(erasures, "p_fake_uncalibrated", "p_fake_image_uncalibrated")
    return replace(explanation, uncalibrated=replace(uncalibrated, **map_fields))


def _rank_image(scorer: Scorer, signals: Signals) -> tuple[bool, float]:
    """In-distribution images rank first, because the prediction ignores the others."""
    is_in_distribution = signals["image_typicality"] >= scorer.calibration.image_typical_from
    return is_in_distribution, signals.get("fused", signals["image"])


def _verify_map(eraser: RegionEraser, erasures: _Erasures, score_name: str) -> bool:
    """Test whether covering the map's "fake" cells scores lower than covering its "real" cells."""
    (image_effect,) = _compute_effects(erasures, [erasures.without_images], score_name)
    if abs(image_effect) < MIN_IMAGE_EFFECT or not erasures.complete.has_image_lean:
        return False
    cell_effects = _compute_effects(erasures, erasures.without_cell, score_name)
    coverings = eraser.predict_extreme_coverings(cell_effects)
    lowest_cells_effect, highest_cells_effect = _compute_effects(erasures, coverings, score_name)
    return highest_cells_effect - lowest_cells_effect >= MIN_COVERING_SPREAD


def _compute_effects(
    erasures: _Erasures, predictions: Iterable[Prediction], score_name: str
) -> list[float]:
    complete_score = getattr(erasures.complete, score_name)
    return [complete_score - getattr(prediction, score_name) for prediction in predictions]


def _build_explanation(erasures: _Erasures, score_name: str, image_score_name: str) -> Explanation:
    pieces = erasures.tokens.pieces
    span_effects = _compute_effects(erasures, erasures.without_span.values(), score_name)
    phrases, word_effects = [], []
    for span, effect in zip(erasures.without_span, span_effects, strict=True):
        text = "".join(pieces[span.start : span.stop]).strip()
        phrases.append(Phrase(span.start, span.stop, text, effect))
        word_effects += [effect / len(span)] * len(span)
    return Explanation(
        words=list(erasures.tokens.words),
        word_effects=word_effects,
        region_effects=_to_grid(_compute_effects(erasures, erasures.without_cell, score_name)),
        box=None,
        phrases=phrases,
        photo_effects=_to_grid(_compute_effects(erasures, erasures.without_cell, image_score_name)),
        image_effect=_compute_effects(erasures, [erasures.without_images], score_name)[0],
    )


def _to_grid(cells: list[float]) -> Grid:
    side = math.isqrt(len(cells))
    return [cells[row * side : (row + 1) * side] for row in range(side)]
