"""Likely text lines, found by morphology: horizontal bands of thin vertical strokes."""

import cv2
import numpy as np

from gramufen.preprocessing.ocr.geometry import Box

STROKE_CONTRAST = 70
SMALL_TEXT_PIXELS = 3_000_000  # The resolution that resolves the smallest text on a 4K screen.


def find_stroke_bands(gray: np.ndarray, contrast: int = STROKE_CONTRAST) -> list[Box]:
    kernel = np.ones((1, 7), np.uint8)  # Wider than a stroke.
    light = cv2.morphologyEx(gray, cv2.MORPH_TOPHAT, kernel)
    dark = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, kernel)
    strokes = (cv2.max(light, dark) > contrast).astype(np.uint8)
    closed = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, np.ones((1, 11), np.uint8))
    bands = cv2.morphologyEx(closed, cv2.MORPH_OPEN, np.ones((3, 21), np.uint8))
    return [
        Box(left, top, left + width, top + height)
        for left, top, width, height, area in cv2.connectedComponentsWithStats(bands)[2][
            1:
        ].tolist()
        if width >= 4 * height and area > 0.55 * width * height
    ]


def downscale_image(pixels: np.ndarray, max_pixel_count: float) -> np.ndarray:
    height, width = pixels.shape[:2]
    scale = min(1, (max_pixel_count / (width * height)) ** 0.5)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
