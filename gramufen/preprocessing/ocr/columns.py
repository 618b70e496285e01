"""Correction of detected regions in multi-column and justified text.

The detector joins lines across a narrow gutter, and splits a justified line at its wide spaces.
All lengths are in line heights.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np

from gramufen.preprocessing.ocr.geometry import Box, Region, group_rows

MIN_GUTTER_WIDTH = 0.45
MIN_GUTTER_ROW_COUNT = 3
MIN_COLUMN_WIDTH = 6
MAX_LINE_PITCH = 2
MAX_SPACE_WIDTH = 2.5  # In a justified line.
MIN_TEXT_CONTRAST = 50


def find_gutters(regions: Sequence[Region], pixels: np.ndarray) -> list[Box]:
    """The gaps between columns, one box per row: those that are aligned over consecutive rows."""
    chains: list[list[Box]] = []
    for row in group_rows(region for region in regions if region.angle == 0):
        for gap in _find_gaps([region.box for region in row], pixels):
            chain = next((chain for chain in chains if _continues_gutter(chain[-1], gap)), None)
            if chain:
                chain.append(gap)
            else:
                chains.append([gap])
    return [gap for chain in chains if len(chain) >= MIN_GUTTER_ROW_COUNT for gap in chain]


def split_at_gutters(regions: Sequence[Region], gutters: Sequence[Box]) -> Iterator[Region]:
    for region in regions:
        box = region.box
        crossed_gutters = sorted(filter(box.contains_center, gutters)) if region.angle == 0 else []
        for gutter in crossed_gutters:
            margin = min(box.height // 4, gutter.width // 3)
            yield Region.from_box(box._replace(right=gutter.left + margin))
            box = box._replace(left=gutter.right - margin)
        yield Region.from_box(box) if crossed_gutters else region


def merge_justified_lines(regions: Sequence[Region], gutters: Sequence[Box]) -> Iterator[Region]:
    """Join a row's regions if together they have both edges of a line above or below."""
    yield from (region for region in regions if region.angle != 0)
    groups: list[list[Region]] = []
    for row in group_rows(region for region in regions if region.angle == 0):
        groups.append([row[0]])
        for left, right in pairwise(row):
            is_near = right.box.left - left.box.right < MAX_SPACE_WIDTH * left.height
            if is_near and not any(map(left.box.union(right.box).contains_center, gutters)):
                groups[-1].append(right)
            else:
                groups.append([right])
    boxes = [reduce(Box.union, (region.box for region in group)) for group in groups]
    for group, box in zip(groups, boxes, strict=True):
        if len(group) > 1 and any(_are_justified(box, other) for other in boxes):
            yield Region.from_box(box)
        else:
            yield from group


def _find_gaps(row: Sequence[Box], pixels: np.ndarray) -> Iterator[Box]:
    """The wide blank intervals in `row` that have a column's width of text on each side."""
    has_text = np.zeros(pixels.shape[1], bool)
    for box in row:
        rows, columns = box.to_slices()
        if (window := pixels[rows, columns, 1]).size:  # A vertical rule has no range either.
            has_text[columns] |= np.ptp(window, axis=0) > MIN_TEXT_CONTRAST
    text_columns = np.flatnonzero(has_text)
    top, bottom = row[0].top, row[0].bottom
    for index in np.flatnonzero(np.diff(text_columns) > MIN_GUTTER_WIDTH * (bottom - top)):
        gap = Box(int(text_columns[index]) + 1, top, int(text_columns[index + 1]), bottom)
        side_width = min(gap.left - text_columns[0], text_columns[-1] - gap.right)
        if side_width > MIN_COLUMN_WIDTH * gap.height:
            yield gap


def _continues_gutter(above: Box, below: Box) -> bool:
    height = above.height
    overlap = min(above.right, below.right) - max(above.left, below.left)
    edge_offset = min(abs(above.left - below.left), abs(above.right - below.right))
    is_next_row = 0 < below.y - above.y < 1.5 * MAX_LINE_PITCH * height
    return is_next_row and overlap > MIN_GUTTER_WIDTH * height and edge_offset < 0.15 * height


def _are_justified(line: Box, other: Box) -> bool:
    is_adjacent = 0.5 * line.height < abs(line.y - other.y) < MAX_LINE_PITCH * line.height
    edge_offset = max(abs(line.left - other.left), abs(line.right - other.right))
    return is_adjacent and edge_offset < 0.4 * line.height and line.aspect_ratio > MIN_COLUMN_WIDTH
