"""A text line with its position and visual style."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from gramufen.preprocessing.ocr.geometry import Box, Region, group_rows
from gramufen.preprocessing.ocr.words import is_right_to_left

LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Line:
    box: Box
    text: str | None  # None if it was not recognized.
    is_horizontal: bool
    background: tuple[int, ...] | None  # RGB, if the line is horizontal on a uniform color.
    contrast: float  # Between most of the text and the background, 0 to 255.
    is_colored: bool  # As links and hashtags are.
    has_faint_end: bool  # As a name followed by a handle has.
    stroke_width: float  # In pixels. It grows with font size and weight.


def measure_line(region: Region, crop: np.ndarray, text: str | None) -> Line:
    """The line with `text`, and the style of `crop`, which holds the pixels of `region`."""
    border = np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]])
    background = np.median(border, axis=0).astype(np.int16)
    is_horizontal = region.angle == 0
    # With tight line spacing the border crosses the adjacent lines.
    is_uniform = (
        compute_color_share(background, border) > 0.7
        or compute_color_share(background, crop) > 0.55
    )
    # Medians over square patches ignore an emoji or one bold word.
    patches = np.array_split(crop - background, max(1, crop.shape[1] // crop.shape[0]), axis=1)
    contrasts, saturations, stroke_widths = zip(*map(_measure_patch, patches), strict=True)
    first_half, last_quarter = (
        contrasts[: len(contrasts) // 2 + 1],
        contrasts[-len(contrasts) // 4 :],
    )
    return Line(
        box=region.box,
        text=text,
        is_horizontal=is_horizontal,
        background=tuple(background.tolist()) if is_horizontal and is_uniform else None,
        contrast=median(contrasts),
        is_colored=median(saturations) > 50,
        has_faint_end=max(last_quarter) < 0.8 * max(first_half),
        stroke_width=median(stroke_widths),
    )


def compute_color_share(color: np.ndarray | tuple[int, ...], pixels: np.ndarray) -> float:
    """The fraction of `pixels` within 10 levels of `color` in every channel."""
    return float((np.abs(pixels - np.array(color, np.int16)).max(axis=-1) <= 10).mean())


def merge_fragments(
    lines: Iterable[Line], gutters: Iterable[Box], pixels: np.ndarray
) -> list[Line]:
    """Rejoin the lines that the detector split at an emoji, except across `gutters`.

    The result is ordered by row, and from the left within a row.
    """
    gutters = list(gutters)
    merged = []
    for row in group_rows(lines):
        merged.append(row[0])
        for line in row[1:]:
            previous = merged[-1]
            box = previous.box.union(line.box)
            is_one_column = not any(map(box.contains_center, gutters))
            if previous.text and line.text and is_one_column and _is_split(previous, line, pixels):
                text = f"{previous.text} {line.text}"
                merged[-1] = replace(
                    max(previous, line, key=lambda fragment: fragment.box.width),
                    box=box,
                    text=f"{line.text} {previous.text}" if is_right_to_left(text) else text,
                    has_faint_end=line.has_faint_end or line.contrast < 0.8 * previous.contrast,
                )
            else:
                merged.append(line)
    return merged


def _measure_patch(foreground: np.ndarray) -> tuple[float, float, float]:
    """Contrast, saturation and stroke width, from pixels with their background subtracted."""
    magnitude = np.abs(foreground).max(axis=2)
    text_color = foreground[magnitude >= _select_quantile(magnitude, 0.96)].mean(axis=0)
    luma = np.abs(foreground @ LUMA_WEIGHTS)  # JPEG blurs chroma and keeps luma sharp.
    coverage = np.minimum(luma / max(1, _select_quantile(luma, 0.98)), 1)
    perimeter = np.hypot(*np.gradient(coverage)).sum()
    stroke_width = 2 * coverage.sum() / max(perimeter, 1)
    return float(np.abs(text_color).max()), float(np.ptp(text_color)), float(stroke_width)


def _select_quantile(values: np.ndarray, quantile: float) -> float:
    """Without interpolation, which takes most of `np.quantile`'s time on a small array."""
    index = math.ceil(quantile * (values.size - 1))
    return np.partition(values, index, axis=None)[index]


def _is_split(left: Line, right: Line, pixels: np.ndarray) -> bool:
    """Whether the gap between `left` and `right` is a space or holds emoji."""
    height = min(left.box.height, right.box.height)
    gap = pixels[left.box.top : left.box.bottom, left.box.right : right.box.left]
    if gap.shape[1] < 0.7 * height:
        return True
    if left.background is None:
        return gap.shape[1] < 1.2 * height
    return gap.shape[1] < 4 * height and compute_color_share(left.background, gap) < 0.7
