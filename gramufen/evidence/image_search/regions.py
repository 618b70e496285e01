"""The regions of a picture that were edited, as distinct from captions, logos and watermarks."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gramufen.archive.images.keypoints import Mask, Transform
from gramufen.archive.images.patterns import (
    CELL_SIZE,
    Pattern,
    estimate_correlations,
)
from gramufen.evidence.image_search.pixel_changes import AlignedPair
from gramufen.evidence.image_search.verification import Alignment
from gramufen.preprocessing.media import RelativeBox, detect_text_boxes
from gramufen.preprocessing.ocr.geometry import Box

MIN_REGION_AREA = 0.0015  # Fractions are of the area or side that both images show.
MAX_GRADIENT_CORRELATION = 0.6  # Glare and color filters change a region's tone, but not its edges.
MARGIN = 0.12  # Logos and credits lie within it, or within `CORNER` of two edges.
CORNER = 0.18
MAX_SMALL_LINE_HEIGHT = 0.15
MAX_LINE_HEIGHT = 0.25
MIN_LINE_ASPECT_RATIO = 3
MIN_CAPTION_WIDTH = 0.3
MIN_BANNER_LENGTH = 0.7
MAX_CELL_CORRELATION = 0.35
MIN_CELL_COUNT = 4
MIN_RESHADED_FRACTION = 0.3  # Compression changes the hashes of smooth cells, but not their shade.


@dataclass(frozen=True)
class Region:
    """A rectangle, in fractions of the width and height of the post's upright image."""

    left: float
    top: float
    right: float
    bottom: float


def find_edited_boxes(pair: AlignedPair) -> list[RelativeBox]:
    """Return the edited regions, in fractions of the stored picture."""
    bounds = _get_bounds(pair.is_visible)
    min_area = MIN_REGION_AREA * bounds.area
    is_changed = pair.find_changed_pixels()
    components = [
        component
        for component in _iter_components(is_changed, min_area)
        if not _is_peripheral(_get_bounds(component), bounds)
        and pair.correlate_gradients(component) < MAX_GRADIENT_CORRELATION
    ]
    if not components:
        return []
    stored_lines, query_lines = (
        detect_text_boxes(np.dstack([image] * 3))
        for image in (pair.stored_pixels, pair.query_pixels)
    )
    is_overlay = _mask_overlays(is_changed, stored_lines, query_lines, bounds)
    boxes = []
    for component in components:
        box, is_edited = _get_bounds(component), component & ~is_overlay
        has_text = any(box.contains_center(line) for line in stored_lines + query_lines)
        is_in_text = any(line.contains_center(box) for line in stored_lines)
        is_banner = has_text and _is_banner(box, bounds)
        is_undetected_line = _is_line_shaped(box, bounds) and not is_in_text
        is_large = is_edited.sum() >= max(min_area, component.sum() / 4)
        if is_large and not (is_banner or is_undetected_line):
            boxes.append(_get_bounds(is_edited))
    return [_to_fractions(box, pair.is_visible.shape[::-1]) for box in boxes]


def find_differing_cells(stored: Pattern, alignment: Alignment) -> list[RelativeBox]:
    """A coarse `find_edited_boxes` for an entry without pixels. It cannot recognize text."""
    query, bounds = alignment.pattern, _get_bounds(alignment.visible_cells)
    is_different = estimate_correlations(stored, query) < MAX_CELL_CORRELATION
    is_different &= alignment.visible_cells & (stored["has_detail"] | query["has_detail"])
    is_reshaded = stored["shade"] != query["shade"]
    boxes = [
        _get_bounds(component)
        for component in _iter_components(is_different, MIN_CELL_COUNT)
        if is_reshaded[component].mean() >= MIN_RESHADED_FRACTION
    ]
    return [
        _to_fractions(box.scale(CELL_SIZE), alignment.stored_size)
        for box in boxes
        if not (
            _is_peripheral(box, bounds) or _is_banner(box, bounds) or _is_line_shaped(box, bounds)
        )
    ]


def project_box(box: RelativeBox, transform: Transform, crop_box: RelativeBox) -> Region:
    """Map `box` by `transform` to the post's picture, and by `crop_box` to its whole image."""
    corners = np.array([[[x, y] for x in box[::2] for y in box[1::2]]], np.float64)
    projected = cv2.perspectiveTransform(corners, transform)[0].clip(0, 1)
    origin, end = np.reshape(crop_box, (2, 2))
    points = origin + projected * (end - origin)
    return Region(*np.concatenate([points.min(axis=0), points.max(axis=0)]).round(3).tolist())


def _mask_overlays(
    is_changed: Mask, stored_lines: list[Box], query_lines: list[Box], bounds: Box
) -> Mask:
    """Mark the text that was added, removed, or replaced over a caption's width.

    A smaller change to text that both images have is an edit, as on a sign or in a chart.
    """
    is_overlay = np.zeros_like(is_changed)
    for lines, other_lines in (stored_lines, query_lines), (query_lines, stored_lines):
        for line in lines:
            if any(_is_same_line(line, other) for other in other_lines):
                min_width = MIN_CAPTION_WIDTH * bounds.width
            elif line.height <= MAX_SMALL_LINE_HEIGHT * bounds.height:
                min_width = line.width / 4
            else:  # The detector also mistakes objects for large text.
                min_width = max(0.6 * line.width, 1.5 * line.height)
            if is_changed[line.to_slices()].any(axis=0).sum() >= min_width:
                # The detector misses the ends of a translucent line.
                rows, _ = line.to_slices(margin=line.height * 2 // 3)
                _, columns = line.to_slices(margin=line.height * 3 // 2)
                is_overlay[rows, columns] = True
    return is_overlay


def _is_same_line(first: Box, second: Box) -> bool:
    smaller, larger = sorted((first.height, second.height))
    is_overlapping = first.contains_center(second) or second.contains_center(first)
    return is_overlapping and larger < 1.3 * smaller and abs(first.y - second.y) < smaller / 4


def _is_peripheral(box: Box, bounds: Box) -> bool:
    """Whether `box` lies within one margin or one corner of `bounds`."""
    horizontal = min(box.right - bounds.left, bounds.right - box.left) / bounds.width
    vertical = min(box.bottom - bounds.top, bounds.bottom - box.top) / bounds.height
    return min(horizontal, vertical) <= MARGIN or max(horizontal, vertical) <= CORNER


def _is_line_shaped(box: Box, bounds: Box) -> bool:
    is_low = box.height <= MAX_LINE_HEIGHT * bounds.height
    return is_low and box.aspect_ratio >= MIN_LINE_ASPECT_RATIO


def _is_banner(box: Box, bounds: Box) -> bool:
    return max(box.width / bounds.width, box.height / bounds.height) >= MIN_BANNER_LENGTH


def _iter_components(mask: Mask, min_area: float) -> Iterator[Mask]:
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for label in range(1, count):
        if statistics[label, cv2.CC_STAT_AREA] >= min_area:
            yield labels == label


def _get_bounds(mask: Mask) -> Box:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(left, top, left + width, top + height)


def _to_fractions(box: Box, size: tuple[int, ...]) -> RelativeBox:
    width, height = size
    return box.left / width, box.top / height, box.right / width, box.bottom / height
