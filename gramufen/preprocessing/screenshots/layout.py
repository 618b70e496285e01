"""Screenshot detection, and the location of the picture inside a screenshot.

A screenshot has text on a uniform background. Its picture is the large solid block that remains.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from gramufen.preprocessing.ocr.geometry import Box
from gramufen.preprocessing.ocr.lines import Line, compute_color_share
from gramufen.preprocessing.screenshots.paragraphs import group_lines
from gramufen.preprocessing.screenshots.selection import select_post_paragraphs
from gramufen.preprocessing.screenshots.ui_text import is_ui_text

COLOR_TOLERANCE = 5  # Of a uniform background, after recompression.
MIN_BACKGROUND_SHARE = 0.12
MIN_POST_WORD_COUNT = 3  # Of a post without UI text around it.
MIN_DETAIL_SHARE = 0.03  # Of a picture's pixels. A bar or a colored card has less.
MAX_PICTURE_ASPECT_RATIO = 7  # A wider block is a toolbar.
MIN_TV_STILL_SHARE = 0.68  # A picture that fills this much from the top is a still over a banner.
MAX_PIXELS = 5_000_000  # A larger image is subsampled.
MAX_PAGE_ASPECT_RATIO = 4  # Height over width. The picture is sought in this part of a long page.


@dataclass(frozen=True)
class Layout:
    picture: Box | None  # None for text alone; the whole image for a chart or a drawing.


def detect_layout(pixels: np.ndarray, lines: Sequence[Line]) -> Layout | None:
    """The layout of RGB `pixels` with text `lines`, or None if they are not a screenshot."""
    height, width = pixels.shape[:2]
    first_screens = pixels[: MAX_PAGE_ASPECT_RATIO * width]
    stride = math.ceil((len(first_screens) * width / MAX_PIXELS) ** 0.5)
    sample = np.ascontiguousarray(first_screens[::stride, ::stride])
    sample_lines = [
        replace(line, box=line.box.scale(1 / stride))
        for line in lines
        if line.box.y < len(first_screens)
    ]
    layout = _detect_sample_layout(sample, sample_lines)
    if layout is None or layout.picture is None:
        return layout
    if layout.picture.area == sample.shape[0] * sample.shape[1]:
        return Layout(Box(0, 0, width, height))
    left, top, right, bottom = layout.picture.scale(stride)
    return Layout(Box(left, top, min(right, width), min(bottom, height)))


def _detect_sample_layout(pixels: np.ndarray, lines: Sequence[Line]) -> Layout | None:
    image_box = Box(0, 0, pixels.shape[1], pixels.shape[0])
    horizontal_lines = [line for line in lines if line.is_horizontal]
    detail = _compute_detail_mask(pixels, horizontal_lines)
    if _is_text_on_plain_background(image_box, horizontal_lines, detail):
        return Layout(None) if _count_post_words(horizontal_lines) >= MIN_POST_WORD_COUNT else None
    background_lines = [line for line in lines if line.background]
    if not background_lines:
        return None
    content = _compute_content_mask(pixels, background_lines)
    if content.mean() > 1 - MIN_BACKGROUND_SHARE:
        return None
    line_height = median(line.box.height for line in background_lines)
    picture = _merge_blocks(_find_blocks(pixels, content, detail, line_height), line_height)
    page_lines = [
        line for line in horizontal_lines if not (picture and picture.contains_center(line.box))
    ]
    has_ui = sum(map(is_ui_text, page_lines)) >= 2
    has_post = _count_post_words(page_lines) >= (1 if has_ui else MIN_POST_WORD_COUNT)
    if picture is None:
        is_text_only = has_ui or detail.mean() < MIN_DETAIL_SHARE
        return Layout(None if is_text_only else image_box) if has_post else None
    if picture.top < line_height / 2 and picture.area > MIN_TV_STILL_SHARE * image_box.area:
        return None
    if (has_post and has_ui) or (_is_rectangle(content, picture) and (has_post or has_ui)):
        return Layout(_trim_halo(pixels, picture))
    return None


def _count_post_words(lines: Sequence[Line]) -> int:
    return sum(paragraph.word_count for paragraph in select_post_paragraphs(group_lines(lines)))


def _compute_detail_mask(pixels: np.ndarray, lines: Sequence[Line]) -> np.ndarray:
    """True where something other than text interrupts a uniform color or a gradient."""
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    gradient = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    detail = gradient > COLOR_TOLERANCE
    for line in lines:
        detail[line.box.to_slices(margin=line.box.height // 3)] = False
    return detail


def _is_text_on_plain_background(image_box: Box, lines: Sequence[Line], detail: np.ndarray) -> bool:
    is_large = sum(line.box.area for line in lines) > 0.04 * image_box.area
    return is_large and detail.mean() < 0.005


def _compute_content_mask(pixels: np.ndarray, lines: Sequence[Line]) -> np.ndarray:
    """1 where there is neither text, nor a text's background color, nor the frame's color."""
    backgrounds = Counter(line.background for line in lines if line.background)
    colors = [np.array(color) for color, _ in backgrounds.most_common(5)]
    sides = np.concatenate([pixels[:, 0], pixels[:, -1]])
    if compute_color_share(frame_color := np.median(sides, axis=0), sides) > 0.6:
        colors.append(frame_color)
    non_text = np.full(pixels.shape[:2], 255, np.uint8)
    for line in lines:
        non_text[line.box.to_slices()] = 0
    content = non_text & 1
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    has_ui = sum(map(is_ui_text, lines)) >= 4
    for color in colors:
        mask = cv2.inRange(pixels, color - COLOR_TOLERANCE, color + COLOR_TOLERANCE)
        mask = cv2.bitwise_and(mask, non_text)
        histogram = cv2.calcHist([gray], [0], mask, [256], [0, 256])
        # A photograph's gray levels are spread evenly. A screen's have one peak, or a few after
        # repeated recompression.
        if histogram.max() > max((0.2 if has_ui else 0.5) * histogram.sum(), 0.004 * content.size):
            content[mask > 0] = 0
    return content


def _find_blocks(
    pixels: np.ndarray, content: np.ndarray, detail: np.ndarray, line_height: float
) -> list[Box]:
    """The solid components of `content` that could be a picture, the most detailed first."""
    kernel = np.ones((2 * round(line_height / 4) + 1,) * 2, np.uint8)  # Thicker than a divider.
    eroded = cv2.erode(content, kernel)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(eroded, kernel))
    detail_counts = np.bincount(labels[(eroded > 0) & detail].astype(np.intp), minlength=len(stats))
    blocks = []
    for label in np.argsort(-detail_counts)[:30]:
        left, top, width, height, area = stats[label].tolist()
        box = Box(left, top, left + width, top + height)
        is_featureless = detail_counts[label] <= MIN_DETAIL_SHARE * area
        if is_featureless or box.aspect_ratio > MAX_PICTURE_ASPECT_RATIO:
            continue
        sample = pixels[::4, ::4][labels[::4, ::4] == label]
        has_holes = width == pixels.shape[1] and area < 0.9 * box.area
        is_wallpaper = has_holes and sample.size and sample.std(axis=0).max() < 15
        if not is_wallpaper:
            blocks.append(box)
    return blocks


def _merge_blocks(blocks: list[Box], line_height: float) -> Box | None:
    """The first of `blocks`, joined with those that overlap it or adjoin it in a grid."""
    if not blocks:
        return None
    picture = blocks[0]
    for block in blocks[1:]:
        horizontal_gap = max(block.left - picture.right, picture.left - block.right)
        vertical_gap = max(block.top - picture.bottom, picture.top - block.bottom)
        gap = max(horizontal_gap, vertical_gap)
        is_tile = min(block.width, block.height) > 3 * line_height and gap < line_height / 2
        if is_tile or gap < 0:
            picture = picture.union(block)
    if min(picture.width, picture.height) < 3 * line_height or picture.area < 25 * line_height**2:
        return None  # An avatar or an icon.
    return picture


def _is_rectangle(content: np.ndarray, box: Box) -> bool:
    """A picture fills the edges of `box`. An object on a plain background only touches them."""
    interior = content[box.to_slices(margin=-min(box.width, box.height) // 50)]
    edges = interior[0], interior[-1], interior[:, 0], interior[:, -1]
    return sorted(edge.mean() for edge in edges)[1] > 0.7


def _trim_halo(pixels: np.ndarray, box: Box) -> Box:
    """Move each edge of `box` inward to the sharpest step, past JPEG's ringing."""
    max_inset = 10
    padded = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), mode="edge")
    rows = padded[box.top : box.bottom + 2, box.left : box.right + 2].astype(np.int16)
    columns = rows.swapaxes(0, 1)

    def compute_inset(side: np.ndarray) -> int:
        steps = np.abs(np.diff(side[: max_inset + 1], axis=0)).mean(axis=(1, 2))
        return int(steps.argmax()) if steps.max() > 3 * np.median(steps) + COLOR_TOLERANCE else 0

    return Box(
        box.left + compute_inset(columns),
        box.top + compute_inset(rows),
        box.right - compute_inset(columns[::-1]),
        box.bottom - compute_inset(rows[::-1]),
    )
