"""A line after the first recognition pass, with its evidence of another script.

Lengths are in line heights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import regex

from gramufen.preprocessing.ocr.foreground import extract_foreground
from gramufen.preprocessing.ocr.geometry import Region
from gramufen.preprocessing.ocr.recognition import HOMOGLYPHS, Recognition
from gramufen.preprocessing.ocr.scripts import CYRILLIC, GREEK, SCRIPTS, VIETNAMESE, Script

VERTICAL_PADDING = 0.15  # The detector's boxes cut off stacked diacritics.
SAMPLE_LENGTH = 9
MAX_CHARACTER_DISTANCE = 0.65  # Text farther than this from each recognized character is missing.
MIN_MISSING_LENGTH = 0.7  # An icon is shorter.
MIN_BLURRED_CONFIDENCE = 0.78
VIETNAMESE_SYLLABLE = regex.compile(r"\W*\p{Ll}{1,7}\W*")


@dataclass(eq=False)
class Candidate:
    pixels: np.ndarray  # Of the entire image.
    region: Region
    recognition: Recognition

    @cached_property
    def crop(self) -> np.ndarray:
        height = self.region.height * (1 + 2 * VERTICAL_PADDING)
        return replace(self.region, height=height).crop(self.pixels)

    @cached_property
    def foreground(self) -> np.ndarray:
        return extract_foreground(self.crop)

    @cached_property
    def missing_length(self) -> float:
        """The longest run of text that the first pass skipped, as it does unknown letters."""
        is_visible = [not character.isspace() for character in self.recognition.characters]
        positions = self.recognition.positions[is_visible]
        edges = np.r_[0, positions, self.region.aspect_ratio]
        if np.diff(edges).max() < 2 * MAX_CHARACTER_DISTANCE + MIN_MISSING_LENGTH:
            return 0
        middle_rows = self.foreground[len(self.crop) // 3 : 2 * len(self.crop) // 3 + 1]
        columns = np.flatnonzero(middle_rows.max(axis=0) > 0.5) / self.region.height
        distances = np.abs(columns[:, None] - positions).min(axis=1, initial=np.inf)
        gap_indices = np.searchsorted(positions, columns[distances > MAX_CHARACTER_DISTANCE])
        return int(np.bincount(gap_indices, minlength=1).max()) / self.region.height

    @property
    def is_incomplete(self) -> bool:
        return self.recognition.text is None or self.missing_length > MIN_MISSING_LENGTH

    @property
    def is_ambiguous(self) -> bool:
        """Whether the recognized text could be in another script, given other lines that are."""
        text = self.recognition.characters
        is_syllabic = all(map(VIETNAMESE_SYLLABLE.fullmatch, text.split()))
        has_rare_letters = regex.search(r"(?V1)[\p{L}--\p{ASCII}]", text)
        is_homoglyphs = regex.search(r"\p{L}{2}", text) and HOMOGLYPHS.fullmatch(text)
        return bool(self.is_incomplete or is_syllabic or has_rare_letters or is_homoglyphs)

    @cached_property
    def possible_scripts(self) -> Sequence[Script]:
        """The scripts that the line is evidence of, the likeliest first."""
        characters = self.recognition.characters
        if self.is_incomplete and not self._is_blurred_latin:
            return sorted(SCRIPTS, key=lambda script: -len(script.letter.findall(characters)))
        capitals = regex.findall(r"\p{Lu}", characters)
        homoglyph_count = sum(map(bool, map(HOMOGLYPHS.fullmatch, capitals)))
        if characters.isupper() and homoglyph_count >= max(8, 0.8 * len(capitals)):
            return [CYRILLIC, GREEK]
        words = [word for word in characters.split() if word.islower()]
        is_syllabic = all(map(VIETNAMESE_SYLLABLE.fullmatch, words))
        accent_count = len(regex.findall(r"(?V1)[\p{Latin}--\p{ASCII}]", characters))
        return [VIETNAMESE] if is_syllabic and accent_count >= 2 else []

    @property
    def _is_blurred_latin(self) -> bool:
        """Whether it has ASCII words throughout, whose confidence is just too low."""
        text = self.recognition.characters
        if not text.isascii() or len(text) < 1.5 * self.region.aspect_ratio:
            return False
        is_probable = self.recognition.probabilities.mean() > MIN_BLURRED_CONFIDENCE
        has_latin_word = any(not HOMOGLYPHS.fullmatch(word) for word in text.split())
        return is_probable and has_latin_word and self.missing_length < MIN_MISSING_LENGTH

    def is_adjacent(self, other: "Candidate") -> bool:
        """Whether `other` is the previous or the next line of a paragraph."""
        is_near = abs(self.region.y - other.region.y) < 1.4 * other.region.height
        return is_near and self.region.box.overlaps_horizontally(other.region.box)

    @cached_property
    def sample(self) -> np.ndarray:
        """The part of the foreground in which the first pass recognized the fewest letters."""
        recognition = self.recognition
        is_letter = np.array([character.isalnum() for character in recognition.characters], bool)
        positions = recognition.positions[is_letter & (recognition.probabilities > 0.9)]
        starts = np.arange(max(1, recognition.aspect_ratio - SAMPLE_LENGTH))
        first_indices, last_indices = np.searchsorted(positions, [starts, starts + SAMPLE_LENGTH])
        start = starts[np.argmin(last_indices - first_indices)]
        left, right = (round(edge * self.region.height) for edge in (start, start + SAMPLE_LENGTH))
        return self.foreground[:, left:right]
