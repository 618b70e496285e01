"""The rules that choose between "fake", "real" and "unsure".

Most hoaxes use a genuine image, so under both rules "real" needs the text's own score.
"""

from typing import Literal, NamedTuple

from gramufen.classifier.calibration import Thresholds

Label = Literal["fake", "real", "unsure"]
AbstentionReason = Literal["weak evidence", "conflicting evidence", "unfamiliar"]
Decision = tuple[Label, AbstentionReason | None]

CONFLICT_THRESHOLD = 0.6  # Under the "modality" rule, an image's score from here withholds "real".


class ModalityScore(NamedTuple):
    """`p_fake` is None for a modality that is absent or could not be scored."""

    p_fake: float | None
    has_lean: bool  # Whether it was scored and is in distribution.
    is_present: bool

    def is_at_least(self, threshold: float) -> bool:
        return self.p_fake is not None and self.p_fake >= threshold

    def is_at_most(self, threshold: float) -> bool:
        return self.p_fake is not None and self.p_fake <= threshold


def choose_label_by_score(
    p_fake: float, text: ModalityScore, image: ModalityScore, thresholds: Thresholds
) -> Decision:
    """Compare `p_fake`, which excludes an out-of-distribution modality, with `thresholds`."""
    if not (text.has_lean or image.has_lean):
        return "unsure", "unfamiliar"
    if p_fake >= thresholds.fake_from:
        return "fake", None
    if p_fake <= thresholds.real_up_to and text.has_lean and text.is_at_most(thresholds.real_up_to):
        return "real", None
    return "unsure", "weak evidence"


def choose_label_by_modality(
    p_fake: float, text: ModalityScore, image: ModalityScore, thresholds: Thresholds
) -> Decision:
    """Decide on the text's score first, and hold an image to `thresholds.image_threshold`."""
    meets_image_threshold = p_fake >= thresholds.image_threshold
    if not text.has_lean:
        is_image_decisive = image.has_lean and image.is_at_least(thresholds.image_threshold)
        if meets_image_threshold and is_image_decisive:
            return "fake", None
        return "unsure", "unfamiliar" if text.is_present or not image.has_lean else "weak evidence"
    if text.is_at_least(thresholds.fake_from):
        return "fake", None
    if text.is_at_most(thresholds.real_up_to):
        if image.is_at_least(CONFLICT_THRESHOLD) or p_fake >= CONFLICT_THRESHOLD:
            return "unsure", "conflicting evidence"
        if p_fake <= thresholds.real_up_to:
            return "real", None
    elif image.is_present and meets_image_threshold:
        return ("fake", None) if image.has_lean else ("unsure", "unfamiliar")
    return "unsure", "weak evidence"
