"""Logistic calibrators, fitted on held-out posts, that combine signals into log odds."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, NonNegativeInt

from gramufen.classifier.signals import Signal, Signals
from gramufen.model.config import Settings
from gramufen.preprocessing.tokens import TokenizedText

Probability = Annotated[float, Field(ge=0, le=1)]
InputKind = Literal["text", "image", "pair"]
LabelRule = Literal["score", "modality"]  # Both are defined in label.py.


class Calibrator(Settings):
    """Log odds as a weighted sum of signals."""

    weights: dict[Signal, float] = {}
    bias: float = 0.0

    def __call__(self, signals: Signals) -> float:
        terms = (weight * signals.get(name, 0.0) for name, weight in self.weights.items())
        return self.bias + sum(terms)


class Thresholds(Settings):
    """Between `real_up_to` and `fake_from`, the label is "unsure"."""

    fake_from: Probability = 0.8
    real_up_to: Probability = 0.25
    # Under the "modality" rule, the threshold for a post whose text is below `fake_from`.
    photo_fake_from: Probability = 0.0

    @property
    def image_threshold(self) -> float:
        return max(self.fake_from, self.photo_fake_from)


class ReliabilityBin(Settings):
    """The held-out posts that scored from `low` to `high`."""

    low: Probability
    high: Probability
    posts: NonNegativeInt
    share_fake: Probability  # With both labels weighted equally, as in the calibration.


class LogOdds(NamedTuple):
    combined: float  # 0 without any signal.
    text: float | None
    image: float | None


class Calibration(Settings):
    text: Calibrator
    image: Calibrator
    pair: Calibrator
    agreement: Calibrator
    # Below these cosines to the nearest centroid, an input is out of distribution.
    text_typical_from: float
    image_typical_from: float
    scripts: tuple[str, ...] = ()  # If not empty, a text in another script is not scored.
    thresholds: Thresholds
    label_rule: LabelRule = "score"
    photo_relief: Probability = 1.0  # The factor on an image's shift of the score toward "real".
    own_scores: bool = False  # Whether interfaces show the uncalibrated scores, as the paper does.
    record: dict[InputKind, list[ReliabilityBin]] = {}  # Binned by the score that is shown.
    # Calibrations that replace this one for texts in a language.
    by_language: dict[Literal["zh"], "Calibration"] = {}

    @property
    def needs_caption(self) -> bool:
        """Whether the text score reads the text's caption vector, even without an image."""
        return "caption" in self.text.weights

    def select_for_text(self, tokens: TokenizedText) -> "Calibration":
        return self.by_language["zh"] if self.by_language and tokens.is_chinese else self

    def supports_script(self, tokens: TokenizedText) -> bool:
        return not self.scripts or tokens.script in self.scripts

    def compute_log_odds(self, *signals_by_image: Signals) -> LogOdds:
        """Calibrate one post, given the signals of its text with each of its images in turn."""
        signals = signals_by_image[0]
        text = compute_text_log_odds(self.text, signals) if "text" in signals else None
        if "image" not in signals:
            return LogOdds(text or 0.0, text, None)
        images = [self.image(signals) for signals in signals_by_image]
        image = pool_log_odds(images)
        if text is None:
            return LogOdds(image, None, image)
        pair = pool_log_odds(
            [
                self.pair({**signals, "calibrated_text": text, "calibrated_image": log_odds})
                for signals, log_odds in zip(signals_by_image, images, strict=True)
            ]
        )
        combined = pair if pair > text else text - self.photo_relief * (text - pair)
        return LogOdds(combined, text, image)

    def get_bin(self, input_kind: InputKind, p_fake: float) -> ReliabilityBin | None:
        bins = self.record.get(input_kind, [])
        return next((bin_ for bin_ in bins if bin_.low <= p_fake <= bin_.high), None)


def compute_text_log_odds(calibrator: Calibrator, signals: Signals) -> float:
    """A checkpoint with a denial probe scales the log odds by the probability of no denial."""
    denial = to_probability(signals["denial"]) if "denial" in signals else 0.0
    return (1 - denial) * calibrator(signals)


def pool_log_odds(log_odds: Sequence[float]) -> float:
    """Combine the scores of a post's images: the logarithm of their mean odds.

    Calibrated odds are likelihood ratios, and their mean is the likelihood ratio for "one of these
    images is fake". Its expectation on real posts is 1 for any number of images, whereas the
    maximum grows with that number. One image, or several with the same score, keeps its score.
    """
    highest = max(log_odds)
    return highest + math.log(sum(math.exp(x - highest) for x in log_odds) / len(log_odds))


def to_probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
