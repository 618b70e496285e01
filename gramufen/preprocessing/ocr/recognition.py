"""Text recognition for Latin scripts, Chinese and Japanese, with CTC decoding."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import regex

from gramufen.preprocessing.ocr.counting import count_letters
from gramufen.preprocessing.ocr.network import OcrNetwork

INPUT_HEIGHT = 48
STEP_WIDTH = 8  # Input columns per output step.
STEPS_PER_TEXT_HEIGHT = 3.9  # Gives a Latin letter two steps. Time grows with the step count.
MIN_STEPS_PER_LETTER = 1.75  # With fewer, double letters merge, so the line is decoded again.
RETRY_STEPS_PER_LETTER = 2.2
PREDICTED_STEPS_PER_LETTER = 2.05
MIN_PREDICTIVE_LETTER_COUNT = 25
MIN_CONFIDENCE = 0.9  # Letters of an unsupported script have probabilities of 0.4 to 0.8.
# Text that the recognizer misreads with confidence, because its alphabet has only some letters.
MISRECOGNIZED_SCRIPT = regex.compile(
    r"""
      \p{Greek}{2} | \p{Latin}{2}\p{Greek} | \p{Greek}\p{Latin}{3}
    | (?i: [ơư] | đ[àáâãêôă] | [àáìíêô]nh\b | [àâêôòù]ng\b )  # Vietnamese.
    | ^ (?: [\W\d]* [ABCEHKMOPTXY] ){14,} [\W\d]* $  # Cyrillic capitals, as their homoglyphs.
    """,
    regex.VERBOSE,
)
# What a word in Cyrillic or Greek letters can be recognized as.
HOMOGLYPHS = regex.compile(r"[\W\dABCEHKMNOPTXYZacekmnoprtuvxy]+")


@dataclass(frozen=True)
class Recognition:
    """The decoded characters of one line, from the left."""

    characters: str
    probabilities: np.ndarray
    positions: np.ndarray  # Of each character's center, in line heights from the left edge.
    aspect_ratio: float  # Of the line.

    @cached_property
    def text(self) -> str | None:
        """None for an unsupported script, which gives improbable letters or too few of them."""
        is_letter = np.array([character.isalnum() for character in self.characters], bool)
        if not is_letter.any() or self.probabilities[is_letter].mean() < MIN_CONFIDENCE:
            return None
        if count_letters(self.characters) < 0.9 * (self.aspect_ratio - 1):
            return None
        text = " ".join(self.characters.split())
        return None if MISRECOGNIZED_SCRIPT.search(text) else text


class TextRecognizer:
    def __init__(self, network: OcrNetwork) -> None:
        self.network = network

    def recognize_lines(self, crops: Iterable[np.ndarray]) -> Iterator[Recognition]:
        """Decode an image's lines in order. Each long line predicts the next one's step count.

        Lines are not batched: on a CPU the network's time per column is the same in a batch.
        """
        previous_height, letters_per_column = 0, 0.0
        for crop in crops:
            height, width = crop.shape[:2]
            is_same_font = abs(height - previous_height) <= 0.2 * height
            recognition = self.recognize(crop, letters_per_column * width if is_same_font else 0)
            if len(recognition.characters) >= MIN_PREDICTIVE_LETTER_COUNT:
                previous_height, letters_per_column = height, len(recognition.characters) / width
            yield recognition

    def recognize(self, crop: np.ndarray, expected_letter_count: float = 0) -> Recognition:
        """Decode `crop`, the RGB pixels of one horizontal line."""
        height, width = crop.shape[:2]
        row_edges = np.abs(np.diff(crop.astype(np.int16), axis=1)).sum(axis=(1, 2))
        is_text_row = row_edges > row_edges.min() + 0.04 * np.ptp(row_edges)
        text_height = max(height / 2, np.count_nonzero(is_text_row))
        step_count = max(4, round(STEPS_PER_TEXT_HEIGHT * width / text_height))
        if step_count < MIN_STEPS_PER_LETTER * expected_letter_count:  # It would be decoded twice.
            step_count = round(PREDICTED_STEPS_PER_LETTER * expected_letter_count)
        recognition = self._decode(crop, step_count)
        character_count = len(recognition.characters)
        if step_count < MIN_STEPS_PER_LETTER * character_count:
            return self._decode(crop, round(RETRY_STEPS_PER_LETTER * character_count))
        return recognition

    @cached_property
    def _alphabet(self) -> list[str]:
        return ["", *self.network.get_metadata("character").splitlines(), " "]  # 0 is CTC's blank.

    def _decode(self, crop: np.ndarray, step_count: int) -> Recognition:
        height, width = crop.shape[:2]
        interpolation = cv2.INTER_AREA if height > INPUT_HEIGHT else cv2.INTER_CUBIC
        size = step_count * STEP_WIDTH, INPUT_HEIGHT
        probabilities = self.network.run(cv2.resize(crop, size, interpolation=interpolation))
        labels = probabilities.argmax(axis=1)
        steps = np.flatnonzero((labels != 0) & (labels != np.r_[0, labels[:-1]]))
        return Recognition(
            characters="".join(self._alphabet[label] for label in labels[steps]),
            probabilities=probabilities[steps, labels[steps]],
            positions=(steps + 0.5) / step_count * width / height,
            aspect_ratio=width / height,
        )
