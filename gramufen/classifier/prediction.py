"""One post's signals to its prediction: calibrated probabilities and a label."""

from collections.abc import Sequence
from dataclasses import dataclass

from gramufen.classifier.calibration import (
    Calibration,
    InputKind,
    ReliabilityBin,
    pool_log_odds,
    to_probability,
)
from gramufen.classifier.label import (
    AbstentionReason,
    Label,
    ModalityScore,
    choose_label_by_modality,
    choose_label_by_score,
)
from gramufen.classifier.signals import Signal, Signals
from gramufen.preprocessing.tokens import TokenizedText

MIN_WORD_COUNT = 4  # A shorter text is a greeting or a tag, not a claim.
IMAGE_SIGNALS: list[Signal] = ["image", "zero_shot_image", "image_typicality"]
LABEL_RULES = {"score": choose_label_by_score, "modality": choose_label_by_modality}

UNSUPPORTED_SCRIPT_NOTE = (
    "The model was not validated on this script, so the text counts for nothing."
)
UNKNOWN_WORDS_NOTE = "The model knows none of these words, so the text counts for nothing."
SHORT_TEXT_NOTE = "The text is too short to carry a verdict."
UNFAMILIAR_TEXT_NOTE = "The text is unlike those that the model was validated on."
UNFAMILIAR_IMAGE_NOTE = "The photo is unlike those that the model was validated on."
ORDINARY_IMAGE_NOTE = "An ordinary-looking photo clears nothing: most hoaxes use a genuine one."
DENIAL_NOTE = (
    "The text reads like a debunk. Those quote what they deny, and a hoax can pose as one, so its "
    "style counts for little."
)


@dataclass(frozen=True)
class Prediction:
    label: Label
    p_fake: float  # Calibrated, from the whole post. 0.5 if nothing could be scored.
    p_fake_text: float | None  # None without a scored text.
    p_fake_image: float | None  # Pooled over the images; None without a scored image.
    agreement: float | None  # How well the text fits the images; None without both.
    p_fake_uncalibrated: float  # The classifiers' softmax, as the paper reports it.
    p_fake_text_uncalibrated: float | None
    p_fake_image_uncalibrated: float | None
    # False where the input is absent, too short or out of distribution: do not show that score.
    has_lean: bool
    has_text_lean: bool
    has_image_lean: bool
    record: ReliabilityBin | None  # Held-out posts of the same input kind with such a score.
    unsure_because: AbstentionReason | str | None  # A finding can set any other reason.
    notes: list[str]  # For display: what was left out or distrusted.


def build_prediction(
    signals: Signals, tokens: TokenizedText, known_word_count: int, calibration: Calibration
) -> Prediction:
    """For a post with at most one image. `signals` lacks "text" if `known_word_count` is 0."""
    return build_multi_image_prediction([signals], tokens, known_word_count, calibration)


def build_multi_image_prediction(
    signals_by_image: Sequence[Signals],
    tokens: TokenizedText,
    known_word_count: int,
    calibration: Calibration,
) -> Prediction:
    """`signals_by_image` holds the signals of the post's text with each image, and is not empty.

    Out-of-distribution images are ignored unless there is no other.
    """
    calibration = calibration.select_for_text(tokens)
    if not calibration.supports_script(tokens):
        signals_by_image = [_select_image_signals(signals) for signals in signals_by_image]
    typical = [signals for signals in signals_by_image if _has_typical_image(signals, calibration)]
    rows = typical or signals_by_image
    signals = rows[0]

    odds = calibration.compute_log_odds(*rows)
    text_note = _describe_text_abstention(signals, tokens, known_word_count, calibration)
    p_text = None if odds.text is None else to_probability(odds.text)
    p_image = None if odds.image is None else to_probability(odds.image)
    text = ModalityScore(p_text, has_lean=bool(tokens) and not text_note, is_present=bool(tokens))
    image = ModalityScore(p_image, has_lean=bool(typical), is_present=p_image is not None)
    p_fake, input_kind = to_probability(odds.combined), get_input_kind(signals)
    if calibration.label_rule == "score":
        if p_text is not None and text.has_lean and not image.has_lean:
            p_fake, input_kind = p_text, "text"
        if p_image is not None and image.has_lean and not text.has_lean:
            p_fake, input_kind = p_image, "image"
    label, reason = LABEL_RULES[calibration.label_rule](p_fake, text, image, calibration.thresholds)

    uncalibrated = {name: _pool_signal(rows, name) for name in ("fused", "text", "image")}
    p_uncalibrated = next((p for p in uncalibrated.values() if p is not None), 0.5)
    has_lean = text.has_lean or image.has_lean
    record = None
    if has_lean and len(rows) == 1:  # No held-out post has several images.
        p_shown = p_uncalibrated if calibration.own_scores else p_fake
        record = calibration.get_bin(input_kind, p_shown)
    agreement = None
    if "cosine" in signals:
        agreement = to_probability(pool_log_odds([calibration.agreement(row) for row in rows]))
    notes = [
        text_note,
        image.is_present and not image.has_lean and UNFAMILIAR_IMAGE_NOTE,
        signals.get("denial", 0.0) > 0 and DENIAL_NOTE,
        not tokens and p_image is not None and p_image < 0.5 and ORDINARY_IMAGE_NOTE,
    ]
    return Prediction(
        label=label,
        p_fake=p_fake,
        p_fake_text=p_text,
        p_fake_image=p_image,
        agreement=agreement,
        p_fake_uncalibrated=p_uncalibrated,
        p_fake_text_uncalibrated=uncalibrated["text"],
        p_fake_image_uncalibrated=uncalibrated["image"],
        has_lean=has_lean,
        has_text_lean=text.has_lean,
        has_image_lean=image.has_lean,
        record=record,
        unsure_because=reason,
        notes=[note for note in notes if note],
    )


def get_input_kind(signals: Signals) -> InputKind:
    if "fused" in signals:
        return "pair"
    return "image" if "image" in signals else "text"


def _describe_text_abstention(
    signals: Signals, tokens: TokenizedText, known_word_count: int, calibration: Calibration
) -> str | None:
    """The note on why `tokens` get no lean; None if they get one, or are empty."""
    if not tokens:
        return None
    if not calibration.supports_script(tokens):
        return UNSUPPORTED_SCRIPT_NOTE
    if "text" not in signals:
        return UNKNOWN_WORDS_NOTE
    if len(tokens) < MIN_WORD_COUNT:
        return SHORT_TEXT_NOTE
    is_mostly_unknown = 2 * known_word_count < len(tokens)
    if is_mostly_unknown or signals["text_typicality"] < calibration.text_typical_from:
        return UNFAMILIAR_TEXT_NOTE
    return None


def _select_image_signals(signals: Signals) -> Signals:
    return {name: signals[name] for name in IMAGE_SIGNALS if name in signals}


def _has_typical_image(signals: Signals, calibration: Calibration) -> bool:
    return "image" in signals and signals["image_typicality"] >= calibration.image_typical_from


def _pool_signal(signals_by_image: Sequence[Signals], name: Signal) -> float | None:
    """The probability for the pooled log odds `name`; None if the post has no such signal."""
    if name not in signals_by_image[0]:
        return None
    return to_probability(pool_log_odds([signals[name] for signals in signals_by_image]))
