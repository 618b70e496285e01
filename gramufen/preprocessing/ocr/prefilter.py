"""A fast test for text, which rejects most photos in a few milliseconds."""

import cv2
import numpy as np
from PIL import Image

from gramufen.preprocessing.ocr.detection import TextDetector
from gramufen.preprocessing.ocr.strokes import (
    SMALL_TEXT_PIXELS,
    STROKE_CONTRAST,
    downscale_image,
    find_stroke_bands,
)

STROKE_TEST_PIXELS = 230_000
DETECTION_PIXELS = 80_000
FAINT_STROKE_CONTRAST = 20  # Of small text on a large screen, after downscaling.
MIN_TEXT_LENGTH = 0.2  # Of all lines together, in image widths.
MIN_SMALL_TEXT_LENGTH = 0.03
# Fractions of the pixels that have the most common gray level, which is low in a photograph.
MIN_WINDOW_FLAT_SHARE = 0.05  # One window on a desktop's wallpaper.
MIN_SCREEN_FLAT_SHARE = 0.12
MIN_BLANK_FLAT_SHARE = 0.5


class TextPrefilter:
    def __init__(self, detector: TextDetector) -> None:
        self.detector = detector

    def may_contain_text(self, thumbnail: Image.Image) -> bool:
        gray = _to_gray(thumbnail, STROKE_TEST_PIXELS)
        if min(gray.shape) < 12:
            return False
        flat_share = _compute_flat_share(gray)
        if (
            flat_share > MIN_BLANK_FLAT_SHARE
            and _measure_stroke_bands(gray, FAINT_STROKE_CONTRAST) > MIN_TEXT_LENGTH / 4
        ):
            return True
        pyramid = [
            gray,
            downscale_image(gray, gray.size / 5),
            downscale_image(gray, gray.size / 25),
        ]
        if all(_measure_stroke_bands(level) < MIN_TEXT_LENGTH for level in pyramid):
            return False
        if flat_share > MIN_SCREEN_FLAT_SHARE:
            return True  # A screen's text can be too small to detect at DETECTION_PIXELS.
        scale = min(1, (DETECTION_PIXELS / (thumbnail.width * thumbnail.height)) ** 0.5)
        regions = self.detector.detect_at_scale(np.asarray(thumbnail), scale)
        text_length = sum(region.width for region in regions if region.aspect_ratio > 2)
        return text_length >= MIN_TEXT_LENGTH * thumbnail.width


def may_be_screen(thumbnail: Image.Image) -> bool:
    return _compute_flat_share(_to_gray(thumbnail, STROKE_TEST_PIXELS)) > MIN_WINDOW_FLAT_SHARE


def may_contain_small_text(image: Image.Image) -> bool:
    """The stroke test at a high resolution, for text that a thumbnail does not resolve."""
    return _measure_stroke_bands(_to_gray(image, SMALL_TEXT_PIXELS)) > MIN_SMALL_TEXT_LENGTH


def _measure_stroke_bands(gray: np.ndarray, contrast: int = STROKE_CONTRAST) -> float:
    """The total length of the stroke bands, in image widths."""
    return sum(band.width for band in find_stroke_bands(gray, contrast)) / gray.shape[1]


def _compute_flat_share(gray: np.ndarray) -> float:
    return np.bincount(gray.ravel()).max() / gray.size


def _to_gray(image: Image.Image, pixels_per_screen: int) -> np.ndarray:
    screen_count = max(1, image.height / (3 * image.width))  # Of a full-page screenshot.
    gray = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2GRAY)
    return downscale_image(gray, pixels_per_screen * screen_count)
