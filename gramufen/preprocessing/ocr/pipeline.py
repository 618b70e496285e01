"""Pixels to text lines: detection, column correction, recognition and style measurement."""

from dataclasses import dataclass

import numpy as np

from gramufen.preprocessing.ocr.candidate import Candidate
from gramufen.preprocessing.ocr.columns import find_gutters, merge_justified_lines, split_at_gutters
from gramufen.preprocessing.ocr.detection import TextDetector, split_into_tiles
from gramufen.preprocessing.ocr.geometry import Region
from gramufen.preprocessing.ocr.lines import Line, measure_line, merge_fragments
from gramufen.preprocessing.ocr.multilingual import MultilingualRecognizer
from gramufen.preprocessing.ocr.recognition import TextRecognizer

# Lengths are in line heights.
MAX_TOTAL_LENGTH = 2_500  # About 6,000 letters.
MAX_LINE_LENGTH = 150  # Recognition time is quadratic in a line's length.
MIN_LINE_LENGTH = 1.2  # A shorter region is an icon or vertical text.
MIN_UNREAD_LENGTH = 3  # A shorter region that is not recognized is not text.
MIN_VERTICAL_LENGTH = 7
MAX_MISSING_LENGTH = 1.2  # Of the text in a line that no recognizer read.
MAX_TILE_COUNT = 12


@dataclass(frozen=True)
class Transcript:
    lines: list[Line]  # By row, and from the left within a row.
    has_skipped_text: bool  # Vertical text, part of a line, or text over a limit.


class OcrPipeline:
    def __init__(
        self,
        detector: TextDetector,
        recognizer: TextRecognizer,
        multilingual_recognizer: MultilingualRecognizer,
        max_total_length: float = MAX_TOTAL_LENGTH,
    ) -> None:
        self.detector = detector
        self.recognizer = recognizer
        self.multilingual_recognizer = multilingual_recognizer
        self.max_total_length = max_total_length

    def transcribe(self, pixels: np.ndarray) -> Transcript:
        """The lines in RGB `pixels`, from the top until `max_total_length` is reached."""
        regions, has_skipped_text = self._detect_regions(pixels)
        gutters = find_gutters(regions, pixels)
        regions = list(merge_justified_lines(list(split_at_gutters(regions, gutters)), gutters))
        has_skipped_text |= any(r.aspect_ratio < 1 / MIN_VERTICAL_LENGTH for r in regions)
        regions = [r for r in regions if r.aspect_ratio >= MIN_LINE_LENGTH and r.height >= 4]
        selected_regions = self._apply_length_limits(regions)
        has_skipped_text |= len(selected_regions) < len(regions)

        crops = [region.crop(pixels) for region in selected_regions]
        recognitions = self.recognizer.recognize_lines(crops)
        candidates = [
            Candidate(pixels, region, recognition)
            for region, recognition in zip(selected_regions, recognitions, strict=True)
        ]
        texts = self.multilingual_recognizer.recognize_lines(candidates)
        lines = []
        for candidate, crop, text in zip(candidates, crops, texts, strict=True):
            region = candidate.region
            is_first_pass = text is not None and text == candidate.recognition.text
            has_skipped_text |= is_first_pass and candidate.missing_length > MAX_MISSING_LENGTH
            if region.aspect_ratio > MIN_UNREAD_LENGTH or not _is_shape(text, region, pixels):
                lines.append(measure_line(region, crop, text))
        return Transcript(merge_fragments(lines, gutters, pixels), has_skipped_text)

    def _apply_length_limits(self, regions: list[Region]) -> list[Region]:
        regions = sorted(regions, key=lambda region: region.y)
        regions = [region for region in regions if region.aspect_ratio < MAX_LINE_LENGTH]
        total_lengths = np.cumsum([region.aspect_ratio for region in regions])
        return regions[: np.searchsorted(total_lengths, self.max_total_length)]

    def _detect_regions(self, pixels: np.ndarray) -> tuple[list[Region], bool]:
        """The regions of each tile until a limit is reached, and whether any tile was skipped."""
        regions: list[Region] = []
        for index, rows in enumerate(split_into_tiles(pixels)):
            total_length = sum(region.aspect_ratio for region in regions)
            if index == MAX_TILE_COUNT or total_length > self.max_total_length:
                return regions, True
            tile_regions = self.detector.detect(pixels[rows])
            regions += [region.translate(0, rows.start) for region in tile_regions]
        return regions, False


def _is_shape(text: str | None, region: Region, pixels: np.ndarray) -> bool:
    """Whether `text` is a misrecognized object: a cup and saucer can be read as a large "8"."""
    return len(text or "") < (4 if region.height > 0.2 * min(pixels.shape[:2]) else 2)
