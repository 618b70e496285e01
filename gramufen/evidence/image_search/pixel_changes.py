"""The pixels in which an image differs from its archived version.

Resampling, blur, compression, tone curves and uneven lighting are not differences.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gramufen.archive.images.geometry import normalize_image
from gramufen.archive.images.keypoints import GrayImage, Mask, Transform
from gramufen.evidence.image_search.verification import (
    Alignment,
    create_pixel_transform,
    warp_image,
)

FloatImage = NDArray[np.float32]

MIN_PIXEL_DIFFERENCE = 14  # In gray levels.
MIN_CHANGE_DENSITY = 0.35  # Of the pixels in a 9x9 window.
STROKE_DIFFERENCE_RANGE = 20, 50  # Of the threshold, which adapts to the noise at edges.
EDGE_WIDTH = 4  # In pixels. Resampling and rounded corners change the edge of the overlap.
SATURATED_LEVELS = 5, 250
KERNEL = np.ones((3, 3), np.uint8)
BLUR_SIGMAS = 0.7, 1.1, 1.6, 2.4


@dataclass(frozen=True)
class AlignedPair:
    """Two images in the stored one's coordinates, at the lower of their resolutions."""

    stored_pixels: GrayImage
    query_pixels: GrayImage
    is_visible: Mask  # Where both have content.

    @classmethod
    def from_alignment(
        cls,
        stored_image: Image.Image,
        query_image: Image.Image,
        alignment: Alignment,
        max_area: int,
    ) -> "AlignedPair":
        query_area = query_image.width * query_image.height * alignment.relative_area
        area = min(stored_image.width * stored_image.height, query_area, max_area)
        stored = normalize_image(stored_image, area)
        query = normalize_image(query_image, area / alignment.relative_area)
        size = stored.shape[1], stored.shape[0]
        transform = (
            create_pixel_transform(query.shape[::-1])
            @ alignment.unit_transform
            @ np.linalg.inv(create_pixel_transform(size))
        )
        transform = transform @ _refine_alignment(stored, warp_image(query, transform, size))
        visible = warp_image(np.ones_like(query), transform, size, cv2.BORDER_CONSTANT)
        kernel = np.ones((2 * EDGE_WIDTH + 1,) * 2, np.uint8)
        is_visible = cv2.erode(visible, kernel, borderValue=(0,)) > 0
        return cls(stored, warp_image(query, transform, size), is_visible)

    def find_changed_pixels(self) -> Mask:
        """Mark dense differences, tolerating a misalignment of one pixel."""
        stored, query = self._equalized
        residual = np.maximum(_measure_excess(stored, query), _measure_excess(query, stored))
        if not self.is_visible.any():
            return self.is_visible
        noise = float(np.percentile(residual[self.is_visible][::7], 80))
        is_changed = self.is_visible & (residual > max(MIN_PIXEL_DIFFERENCE, 3 * noise))
        is_dense = cv2.blur(is_changed.astype(np.float32), (9, 9)) > MIN_CHANGE_DENSITY
        kernel = np.ones((9, 9), np.uint8)  # Joins the parts of one edit.
        closed = cv2.morphologyEx(is_dense.view(np.uint8), cv2.MORPH_CLOSE, kernel)
        return self.is_visible & (closed > 0)

    def correlate_gradients(self, region: Mask) -> float:
        """Return the correlation of the two images' gradients in and around `region`."""
        is_included = cv2.dilate(region.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        stored, query = (each[is_included & self.is_visible].ravel() for each in self._gradients)
        return float(stored @ query / (np.linalg.norm(stored) * np.linalg.norm(query) + 1e-6))

    def has_changed_strokes(self) -> bool:
        """Whether as little as one character of a page differs, outside any full-width banner."""
        stored, query = self._equalized
        difference = np.abs(stored - query) * self.is_visible
        is_banner_row = (difference > 10).sum(axis=1) > 0.75 * self.is_visible.sum(axis=1)
        difference[np.convolve(is_banner_row, np.ones(9), "same") > 0] = 0
        edge_differences = difference[cv2.morphologyEx(stored, cv2.MORPH_GRADIENT, KERNEL) > 30]
        if not edge_differences.size:
            return True
        threshold = np.clip(3 * np.percentile(edge_differences, 90), *STROKE_DIFFERENCE_RANGE)
        return bool((difference > threshold).sum() >= 3)

    @cached_property
    def _equalized(self) -> tuple[FloatImage, FloatImage]:
        """Both images, with equal tone and sharpness."""
        toned = _match_tone(self.stored_pixels, self.query_pixels, self.is_visible)
        return _match_sharpness(toned, self.query_pixels.astype(np.float32), self.is_visible)

    @cached_property
    def _gradients(self) -> list[FloatImage]:
        return [
            np.dstack([cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)])
            for image in self._equalized
        ]


def _measure_excess(image: FloatImage, other: FloatImage) -> FloatImage:
    """Return how far each pixel of `image` lies outside the range of its neighbors in `other`."""
    return np.maximum(image - cv2.dilate(other, KERNEL), cv2.erode(other, KERNEL) - image)


def _refine_alignment(stored: GrayImage, warped: GrayImage) -> Transform:
    """Return the subpixel homography from `stored` to `warped`, by Lucas-Kanade tracking."""
    corners = cv2.goodFeaturesToTrack(stored, 200, 0.01, max(stored.shape) / 40)
    if corners is None or len(corners) < 12:
        return np.eye(3)
    first, second = (_normalize_contrast(image) for image in (stored, warped))
    tracked, _, _ = cv2.calcOpticalFlowPyrLK(
        first, second, corners, corners.copy(), winSize=(17, 17), maxLevel=2
    )
    homography, inliers = cv2.findHomography(corners, tracked, cv2.RANSAC, 1.0)
    if homography is None or inliers.sum() < max(12, len(corners) / 5):
        return np.eye(3)
    return np.asarray(homography, np.float64)


def _normalize_contrast(image: GrayImage) -> GrayImage:
    """Tracking assumes constant brightness, so remove the local mean and gain."""
    detail = image - cv2.blur(image.astype(np.float32), (15, 15))
    gain = cv2.blur(np.abs(detail), (15, 15)) + 4
    return (128 + 40 * detail / gain).clip(0, 255).astype(np.uint8)


def _match_tone(stored: GrayImage, query: GrayImage, is_visible: Mask) -> FloatImage:
    """Map `stored` to the tones of `query`: a quadratic curve and smooth lighting, fit robustly."""
    height, width = stored.shape
    x = np.linspace(-1, 1, width, dtype=np.float32)[None]
    y = np.linspace(-1, 1, height, dtype=np.float32)[:, None]

    def create_terms(level: FloatImage, x: FloatImage, y: FloatImage) -> list[FloatImage]:
        radius = x * x + y * y
        return [level**0, level, level * level, level * x, level * y, level * radius]

    step = max(1, round((stored.size / 4000) ** 0.5))
    sampled_stored, sampled_query = (
        cv2.blur(image, (5, 5))[::step, ::step] for image in (stored, query)
    )
    low, high = SATURATED_LEVELS
    is_fitted = is_visible[::step, ::step]
    terms = create_terms(sampled_stored / np.float32(255), x[:, ::step], y[::step])
    design = np.stack([term[is_fitted] for term in terms], axis=1).astype(np.float64)
    target = sampled_query[is_fitted].astype(np.float64)
    identity = np.array([0, 255, 0, 0, 0, 0])
    ridge = np.diag([1e-3, 1e-3, 0.3, 0.3, 0.3, 0.3])
    weights = np.ones(len(target))
    for _ in range(8):  # Iteratively reweighted least squares, with Cauchy weights.
        weighted = design.T * weights
        coefficients = np.linalg.solve(
            weighted @ design + ridge, weighted @ target + ridge @ identity
        )
        errors = (design @ coefficients).clip(0, 255) - target
        is_clipped = ((target <= low) | (target >= high)) & (np.abs(errors) < 10)
        weights = np.where(is_clipped, 0.05, 1) / (1 + (errors / 5) ** 2)
    terms = create_terms(np.asarray(stored / np.float32(255), np.float32), x, y)
    toned = sum(np.float32(c) * term for c, term in zip(coefficients, terms, strict=True))
    return np.asarray(np.clip(toned, 0, 255), np.float32)


def _match_sharpness(
    stored: FloatImage, query: FloatImage, is_visible: Mask
) -> tuple[FloatImage, FloatImage]:
    """Blur both images, the sharper one by more, so that they differ least."""
    stored_versions, query_versions = (
        [np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32) for sigma in BLUR_SIGMAS]
        for image in (stored, query)
    )
    pairs = [(version, query_versions[0]) for version in stored_versions]
    pairs += [(stored_versions[0], version) for version in query_versions[1:]]
    mask = is_visible.view(np.uint8)
    return min(pairs, key=lambda pair: cv2.mean(np.minimum(cv2.absdiff(*pair), 20), mask)[0])
