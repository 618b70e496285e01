"""Text detection: the regions of an image that hold one line each."""

from collections.abc import Iterator
from statistics import median

import cv2
import numpy as np

from gramufen.preprocessing.ocr.geometry import Box, Region
from gramufen.preprocessing.ocr.network import OcrNetwork
from gramufen.preprocessing.ocr.strokes import SMALL_TEXT_PIXELS, downscale_image, find_stroke_bands

MIN_INPUT_PIXELS = 250_000
MAX_INPUT_PIXELS = 4_000_000
MIN_LINE_HEIGHT = 12  # In input pixels. Smaller lines are detected again at RETRY_LINE_HEIGHT.
RETRY_LINE_HEIGHT = 17
MAX_TILE_ASPECT_RATIO = 3  # Height over width. A taller image is a full-page screenshot.
# The network misses sparse text on a large page, so stroke bands without a region get a second
# pass: from MIN_PAGE_WIDTH if no line was found, and from MIN_LARGE_SCREEN_WIDTH always.
MIN_PAGE_WIDTH = 1200
MIN_LARGE_SCREEN_WIDTH = 2400
MAX_WINDOW_COUNT = 4
BLANK_TOLERANCE = 8
STRIDE = 32  # The network's input sides are multiples of it.


class TextDetector:
    def __init__(self, network: OcrNetwork) -> None:
        self.network = network

    def detect(self, pixels: np.ndarray) -> list[Region]:
        """The lines in RGB `pixels`."""
        regions = self._detect_at_best_scale(pixels)
        boxes = [region.box for region in regions if region.aspect_ratio > 3]
        if pixels.shape[1] < (MIN_LARGE_SCREEN_WIDTH if boxes else MIN_PAGE_WIDTH):
            return regions
        for window in _find_missed_windows(pixels, boxes)[:MAX_WINDOW_COUNT]:
            for region in self._detect_at_best_scale(pixels[window.to_slices()]):
                region = region.translate(window.left, window.top)
                is_new = not any(box.contains_center(region.box) for box in boxes)
                if is_new and region.aspect_ratio > 3:
                    regions = [r for r in regions if not region.box.contains_center(r.box)]
                    regions.append(region)
                    boxes.append(region.box)
        return regions

    def _detect_at_best_scale(self, pixels: np.ndarray) -> list[Region]:
        """Detect at the lowest scale that resolves most lines."""
        height, width = pixels.shape[:2]
        min_scale = (MIN_INPUT_PIXELS / (width * height)) ** 0.5
        max_scale = min(2, (MAX_INPUT_PIXELS / (width * height)) ** 0.5)
        desktop_scale = min(0.6, 1536 / width) if width > height else 0  # Its text is small.
        scale = min(max_scale, max(min_scale, 340 / width, desktop_scale))
        regions = self.detect_at_scale(pixels, scale)
        line_height = median(region.height for region in regions) if regions else 0
        if line_height * scale < MIN_LINE_HEIGHT:
            retry_scale = min(max_scale, RETRY_LINE_HEIGHT / line_height if regions else 1)
            if retry_scale > 1.2 * scale:
                return self.detect_at_scale(pixels, retry_scale)
        return regions

    def detect_at_scale(self, pixels: np.ndarray, scale: float) -> list[Region]:
        """The lines in a copy of `pixels` resized by `scale`, in the coordinates of `pixels`."""
        height, width = pixels.shape[:2]
        resized = cv2.resize(
            pixels,
            (max(1, round(width * scale)), max(1, round(height * scale))),
            interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC,
        )
        content, offset = _trim_blank_margins(resized)
        bottom_padding, right_padding = -content.shape[0] % STRIDE, -content.shape[1] % STRIDE
        padded = cv2.copyMakeBorder(
            content, 0, bottom_padding, 0, right_padding, cv2.BORDER_REPLICATE
        )
        probabilities = self.network.run(padded)[0]  # High along the center of each line.
        mask = (probabilities > 0.3).astype(np.uint8)
        regions = []
        for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(contour)
            window = np.s_[top : top + height, left : left + width]
            if min(width, height) >= 2 and probabilities[window][mask[window] > 0].mean() > 0.6:
                regions.append(_fit_region(contour + offset, scale))
        return regions


def split_into_tiles(pixels: np.ndarray) -> Iterator[slice]:
    """The row ranges of a tall image's tiles, from the top. Each cut is made between lines."""
    height, width = pixels.shape[:2]
    tile_height = max(1000, min(2 * width, MAX_INPUT_PIXELS // width))
    top = 0
    while height > MAX_TILE_ASPECT_RATIO * width and height - top > 1.25 * tile_height:
        first_candidate = top + 3 * tile_height // 4
        rows = pixels[first_candidate : top + tile_height, :, 1].astype(np.int16)
        edge_energy = np.abs(np.diff(rows, axis=1)).sum(axis=1)
        bottom = first_candidate + 8 + int(np.convolve(edge_energy, np.ones(16), "valid").argmin())
        yield slice(top, bottom)
        top = bottom
    yield slice(top, height)


def _find_missed_windows(pixels: np.ndarray, line_boxes: list[Box]) -> list[Box]:
    """The surroundings of the long stroke bands outside `line_boxes`, the largest first."""
    gray = downscale_image(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), SMALL_TEXT_PIXELS)
    scale = pixels.shape[1] / gray.shape[1]
    mask = np.zeros_like(gray)
    for band in find_stroke_bands(gray):
        is_covered = any(box.contains_center(band.scale(scale)) for box in line_boxes)
        if band.aspect_ratio > 10 and not is_covered:
            rows, columns = band.to_slices(margin=6 * band.height)[0], band.to_slices(margin=200)[1]
            mask[rows, columns] = 1
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    windows = [
        Box(x, y, x + w, y + h).scale(scale) for x, y, w, h in map(cv2.boundingRect, contours)
    ]
    return sorted(windows, key=lambda window: -window.area)


def _trim_blank_margins(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The content of `pixels` and its (x, y) offset."""
    corner = pixels[-1, -1].astype(int)
    is_blank = cv2.inRange(pixels, corner - BLANK_TOLERANCE, corner + BLANK_TOLERANCE)
    left, top, width, height = cv2.boundingRect(cv2.bitwise_not(is_blank))
    x, y = max(0, left - STRIDE), max(0, top - STRIDE)
    return pixels[y : top + height + STRIDE, x : left + width + STRIDE], np.array([x, y], np.int32)


def _fit_region(contour: np.ndarray, scale: float) -> Region:
    (x, y), (width, height), angle = cv2.minAreaRect(contour)
    quarter_turns = round(angle / 90)
    angle -= 90 * quarter_turns
    if quarter_turns % 2:
        width, height = height, width
    if abs(width * np.sin(np.radians(angle))) < height / 2:  # Horizontal, with a noisy contour.
        left, top, width, height = cv2.boundingRect(contour)
        x, y, angle = left + width / 2, top + height / 2, 0
    # The network was trained on boxes that were shrunk by a margin of this form.
    margin = 1.6 * width * height / (width + height)
    return Region(x / scale, y / scale, (width + margin) / scale, (height + margin) / scale, angle)
