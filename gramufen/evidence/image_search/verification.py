"""Geometric verification: whether a query image is a copy of an archived image.

Keypoints align two images on an app's frame or a TV banner as readily as on a photo. So the
aligned images are compared cell by cell, and the cells inside the frame must agree.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gramufen.archive.images.geometry import Geometry, normalize_image
from gramufen.archive.images.keypoints import (
    GrayImage,
    Keypoints,
    Mask,
    Transform,
    compute_jacobian,
    detect_keypoints,
    estimate_transforms,
    find_repeated_keypoints,
)
from gramufen.archive.images.patterns import (
    CELL_SIZE,
    Pattern,
    compute_block_means,
    compute_pattern,
    estimate_correlations,
)

QUERY_KEYPOINT_COUNT = 1000  # More than are stored, because some lie on added content.
MIN_AGREEING_CORRELATION = 0.5
MAX_DISAGREEING_CORRELATION = 0.3
MIN_OVERLAP = 0.4
MIN_CELL_COUNT = 12
MIN_AGREEMENT = 0.5
SUFFICIENT_AGREEMENT = 0.95  # No further hypothesis is tried.
MIN_PERSPECTIVE = 0.05  # The relative change of scale across the stored image.
# Two posts in one app differ by a few words on a plain background, so pages have stricter limits.
MIN_PAGE_BACKGROUND_FRACTION = 0.65
MIN_PAGE_VISIBLE_FRACTION = 0.4  # Of the stored cells with detail.
MAX_PAGE_DISAGREEMENT = 0.02
MIN_PAGE_KEYPOINT_AGREEMENT = 0.9


@dataclass(frozen=True)
class Alignment:
    """A normalized query image, and the transform from a stored image's pixels to its own."""

    query: GrayImage
    transform: Transform
    stored_size: tuple[int, int]
    is_mirrored: bool = False  # Whether `query` was flipped horizontally.

    @cached_property
    def warped_query(self) -> GrayImage:
        return warp_image(self.query, self.transform, self.stored_size)

    @cached_property
    def visible_pixels(self) -> Mask:
        """The stored image's pixels that the query shows."""
        ones = np.ones_like(self.query)
        return warp_image(ones, self.transform, self.stored_size, cv2.BORDER_CONSTANT) > 0

    @cached_property
    def visible_cells(self) -> Mask:
        return compute_block_means(self.visible_pixels) > 0.9

    @cached_property
    def pattern(self) -> Pattern:
        return compute_pattern(self.warped_query)

    @property
    def has_perspective(self) -> bool:
        """Whether the query was photographed at an angle."""
        *slopes, offset = np.abs(self.unit_transform[2])
        return bool(sum(slopes) >= MIN_PERSPECTIVE * offset)

    @property
    def overlap(self) -> float:
        """The shared area as a fraction of the stored image or the query, whichever is larger."""
        return float(self.visible_pixels.mean() * max(1, self.relative_area))

    @property
    def relative_area(self) -> float:
        """The area that the whole stored image would take, as a fraction of the query's."""
        return float(abs(np.linalg.det(compute_jacobian(self.unit_transform, np.full(2, 0.5)))))

    @cached_property
    def unit_transform(self) -> Transform:
        """`transform` between fractions of the stored image and of the unmirrored query."""
        mirror = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]]) if self.is_mirrored else np.eye(3)
        to_query_fractions = np.linalg.inv(create_pixel_transform(self.query.shape[::-1]))
        to_stored_pixels = create_pixel_transform(self.stored_size)
        return mirror @ to_query_fractions @ self.transform @ to_stored_pixels


class ImageQuery:
    """An image to verify against archived ones. Its keypoints are detected on first use."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image

    def find_alignment(self, stored: Geometry, *, is_page: bool = False) -> Alignment | None:
        """Return the best alignment under which this image is a copy of `stored`, or None.

        `is_page` states that either image is a screenshot that includes its frame.
        """
        return self._select_alignment(stored, lambda each: _score_copy(stored, each, is_page))

    def find_page_alignment(self, stored: Geometry) -> Alignment | None:
        """Return the best alignment of two pages with one layout, even if some words differ."""
        return self._select_alignment(stored, lambda each: _score_agreement(stored, each))

    def _select_alignment(
        self, stored: Geometry, score_alignment: Callable[[Alignment], float]
    ) -> Alignment | None:
        best, best_score = None, 0.0
        for is_mirrored in False, True:
            for alignment in self._propose_alignments(stored, is_mirrored):
                if (score := score_alignment(alignment)) > best_score:
                    best, best_score = alignment, score
                if best_score >= SUFFICIENT_AGREEMENT:
                    return best
            if best_score >= MIN_AGREEMENT:
                return best
        return None

    def _propose_alignments(self, stored: Geometry, is_mirrored: bool) -> Iterator[Alignment]:
        image = self._mirrored if is_mirrored else self._upright
        if stored.pattern is not None:  # A plain resize needs no keypoints; smooth photos have few.
            scales = np.divide(image.shape[::-1], stored.size)
            yield Alignment(image, np.diag([*scales, 1]), stored.size, is_mirrored)
        keypoints = self._mirrored_keypoints if is_mirrored else self._upright_keypoints
        for transform in estimate_transforms(stored.keypoints, keypoints):
            yield Alignment(image, transform, stored.size, is_mirrored)

    @cached_property
    def _upright(self) -> GrayImage:
        return normalize_image(self._image)

    @cached_property
    def _mirrored(self) -> GrayImage:
        return self._upright[:, ::-1].copy()

    @cached_property
    def _upright_keypoints(self) -> Keypoints:
        return detect_keypoints(self._upright, QUERY_KEYPOINT_COUNT)

    @cached_property
    def _mirrored_keypoints(self) -> Keypoints:
        return detect_keypoints(self._mirrored, QUERY_KEYPOINT_COUNT)


def create_pixel_transform(size: Sequence[int]) -> Transform:
    """Map fractions of an image of `size` (width, height) to its pixel coordinates."""
    return np.array([[size[0], 0, -0.5], [0, size[1], -0.5], [0, 0, 1]])


def warp_image(
    image: GrayImage,
    transform: Transform,
    size: tuple[int, int],
    border_mode: int = cv2.BORDER_REPLICATE,
) -> GrayImage:
    """Resample `image` at `size`. `transform` maps the output's pixels to those of `image`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(image, transform, size, flags=flags, borderMode=border_mode)
    return np.asarray(warped, np.uint8)


def _score_copy(stored: Geometry, alignment: Alignment, is_page: bool) -> float:
    """Return the agreement, or 0 for a page that fails the stricter test for pages."""
    agreement = _score_agreement(stored, alignment)
    if agreement < MIN_AGREEMENT or not (is_page or _has_plain_background(alignment)):
        return agreement
    if stored.pattern is None:
        return agreement if agreement >= MIN_PAGE_KEYPOINT_AGREEMENT else 0
    return agreement if _is_same_page(stored.pattern, alignment) else 0


def _score_agreement(stored: Geometry, alignment: Alignment) -> float:
    if alignment.overlap < MIN_OVERLAP:  # Two TV stills can be aligned on their tickers alone.
        return 0
    if stored.pattern is None:
        return _score_keypoints(stored.keypoints, alignment)
    is_agreeing = (
        estimate_correlations(stored.pattern, alignment.pattern) >= MIN_AGREEING_CORRELATION
    )
    has_detail = stored.pattern["has_detail"]
    if not alignment.has_perspective:  # A camera adds moiré and noise to blank cells.
        has_detail = has_detail | alignment.pattern["has_detail"]
    return _compute_agreement(is_agreeing, alignment.visible_cells & has_detail)


def _score_keypoints(stored: Keypoints, alignment: Alignment) -> float:
    """A coarser agreement: a cell agrees if a quarter of its keypoints are repeated."""
    columns, rows = (stored["xy"] // CELL_SIZE).T
    counts, repeated_counts = np.zeros((2, *alignment.visible_cells.shape))
    is_repeated = find_repeated_keypoints(stored, alignment.warped_query)
    np.add.at(counts, (rows, columns), 1)
    np.add.at(repeated_counts, (rows, columns), is_repeated)
    is_compared = alignment.visible_cells & (counts > 0)
    return _compute_agreement(repeated_counts >= 0.25 * counts, is_compared)


def _is_same_page(stored: Pattern, alignment: Alignment) -> bool:
    query, is_visible = alignment.pattern, alignment.visible_cells
    if is_visible[stored["has_detail"]].mean() < MIN_PAGE_VISIBLE_FRACTION:
        return False  # The cropped part may be the post itself.
    # Text added in a blank area, or a banner over the page, leaves it a copy. Other text does not.
    is_uncovered = is_visible & (np.abs(stored["shade"] - query["shade"]) <= 1)
    is_text = is_uncovered & stored["has_detail"] & query["has_detail"]
    is_rewritten = is_text & (estimate_correlations(stored, query) < MAX_DISAGREEING_CORRELATION)
    return bool(is_rewritten.sum() <= MAX_PAGE_DISAGREEMENT * is_text.sum())


def _has_plain_background(alignment: Alignment) -> bool:
    """Whether most visible pixels have one gray level, as on a page and unlike in a photo."""
    pixels: NDArray[np.uint8] = alignment.warped_query[alignment.visible_pixels]
    counts = np.convolve(np.bincount(pixels, minlength=256), np.ones(5), "same")
    return bool(counts.max() >= MIN_PAGE_BACKGROUND_FRACTION * len(pixels))


def _compute_agreement(is_agreeing: Mask, is_compared: Mask) -> float:
    """The fraction of compared cells that agree, center-weighted: frames lie at the edges."""
    rows, columns = np.nonzero(is_compared)
    if len(rows) < MIN_CELL_COUNT:
        return 0.0
    row_weights = np.hanning(np.ptp(rows) + 3)[1:-1]
    column_weights = np.hanning(np.ptp(columns) + 3)[1:-1]
    weights = row_weights[rows - rows.min()] * column_weights[columns - columns.min()]
    return float(np.average(is_agreeing[is_compared], weights=weights))
