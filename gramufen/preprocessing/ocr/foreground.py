"""Separation of a line's text from its background and emoji."""

import cv2
import numpy as np

from gramufen.preprocessing.ocr.lines import compute_color_share

MIN_EMOJI_CHROMA = 50
MIN_EMOJI_THICKNESS = 0.15  # In line heights. Colored text is thinner.
MIN_CAPTION_LEVEL = 190  # Of the darkest channel of white text on a picture.


def extract_foreground(crop: np.ndarray) -> np.ndarray:
    """For each of a line's RGB pixels, the fraction that text covers, from 0 to 1."""
    gray = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    background = np.median(crop[::2, ::2].reshape(-1, 3), axis=0)
    background_level = float(np.median(gray[::2, ::2]))
    if compute_color_share(background, crop) > 0.4:
        gray[:, _find_emoji_columns(crop, background)] = background_level
    elif (caption := _extract_white_caption(crop)) is not None:
        return caption
    darkest, lightest = np.percentile(gray, [1, 99]) - background_level
    contrast = max(darkest, lightest, key=abs) or 1
    return _remove_adjacent_lines(np.clip((gray - background_level) / contrast, 0, 1))


def _remove_adjacent_lines(foreground: np.ndarray) -> np.ndarray:
    """Erase the low shapes at the top and bottom edges."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((foreground > 0.25).astype(np.uint8))
    tops, heights = stats[:, cv2.CC_STAT_TOP], stats[:, cv2.CC_STAT_HEIGHT]
    touches_edge = (tops == 0) | (tops + heights == len(foreground))
    is_in_margin = (tops + heights < 0.12 * len(foreground)) | (tops > 0.88 * len(foreground))
    is_low = heights < 0.25 * len(foreground)
    is_adjacent = (is_in_margin | (touches_edge & is_low))[labels.astype(np.intp)]
    return foreground * (cv2.dilate(is_adjacent.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0)


def _find_emoji_columns(crop: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Whether each column crosses a thick, saturated shape."""
    is_colored = (np.ptp(crop - background, axis=2) > MIN_EMOJI_CHROMA).astype(np.uint8)
    kernel = np.ones((max(2, round(MIN_EMOJI_THICKNESS * len(crop))),) * 2, np.uint8)
    is_thick = cv2.erode(is_colored, kernel, borderValue=0).any(axis=0)
    has_color = is_colored.any(axis=0)
    run_indices = np.cumsum(~has_color)
    is_emoji = (has_color & np.isin(run_indices, run_indices[is_thick])).astype(np.uint8)
    outline_kernel = np.ones((1, 2 * (len(crop) // 10) + 1), np.uint8)  # Outlines are often gray.
    return cv2.dilate(is_emoji[None], outline_kernel)[0] > 0


def _extract_white_caption(crop: np.ndarray) -> np.ndarray | None:
    """The thin white shapes that stay clear of the top and bottom, if there are enough."""
    whiteness = crop.min(axis=2)
    _, labels = cv2.connectedComponents((whiteness > MIN_CAPTION_LEVEL).astype(np.uint8))
    is_caption = ~np.isin(labels, np.r_[0, labels[0], labels[-1]])
    if is_caption.mean() < 0.06:
        return None
    return cv2.GaussianBlur(is_caption.astype(np.float32), (3, 3), 0)
