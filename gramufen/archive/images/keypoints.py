"""ORB keypoints, and the transforms that align those of two images."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

GrayImage = NDArray[np.uint8]  # (height, width)
Keypoints = NDArray[np.void]  # (count,) of KEYPOINT_DTYPE
Points = NDArray[np.float32]  # (count, 2)
Transform = NDArray[np.float64]  # (3, 3), in homogeneous coordinates
Mask = NDArray[np.bool_]

KEYPOINT_DTYPE = np.dtype([("xy", np.uint16, 2), ("descriptor", np.uint8, 32)])
BORDER_WIDTH = 16  # In pixels. No keypoint is detected in the border.
BUCKET_SIZE = 90  # In pixels. Without buckets, a banner's sharp letters take every keypoint.
MAX_CORNER_COUNT = 5000
MIN_INLIER_COUNT = 7  # Low, because each transform is only a hypothesis to verify.
MIN_HOMOGRAPHY_PAIR_COUNT = 20  # Unrelated images rarely have more, and the fit is slow.
MAX_DISTANCE_RATIO = 0.8  # Lowe's ratio test.
MAX_HAMMING_DISTANCE = 60
MAX_POSITION_ERROR = 6  # In pixels.


def detect_keypoints(image: GrayImage, max_count: int) -> Keypoints:
    """Select up to `max_count` corners, round-robin over the buckets in order of response."""
    orb = _create_orb(MAX_CORNER_COUNT)
    bucket_counts: Counter[tuple[float, float]] = Counter()
    ranks = {}
    for corner in sorted(orb.detect(image), key=lambda corner: -corner.response):
        x, y = corner.pt
        bucket = x // BUCKET_SIZE, y // BUCKET_SIZE
        ranks[corner] = bucket_counts[bucket]
        bucket_counts[bucket] += 1
    corners, descriptors = orb.compute(image, sorted(ranks, key=ranks.__getitem__)[:max_count])
    keypoints = np.zeros(len(corners), KEYPOINT_DTYPE)
    if corners:
        keypoints["xy"] = np.rint(cv2.KeyPoint.convert(corners))
        keypoints["descriptor"] = descriptors
    return keypoints


def estimate_transforms(stored: Keypoints, query: Keypoints) -> Iterator[Transform]:
    """Yield hypotheses that map `stored` to `query`, the most constrained model first."""
    if min(len(stored), len(query)) < MIN_INLIER_COUNT:
        return
    source, target = _match_keypoints(stored, query)
    similarity, is_inlier = _fit_transform(cv2.estimateAffinePartial2D, source, target)
    if similarity is not None:
        yield similarity
    affine, _ = _fit_transform(cv2.estimateAffine2D, source, target)
    if affine is not None:
        yield affine
    if affine is not None or len(source) >= MIN_HOMOGRAPHY_PAIR_COUNT:
        homography, _ = _fit_transform(_estimate_homography, source, target)
        if homography is not None:
            yield homography
    # A shared frame and the picture inside it can have different transforms.
    if similarity is not None:
        outliers = source[~is_inlier], target[~is_inlier]
        secondary, _ = _fit_transform(cv2.estimateAffinePartial2D, *outliers)
        if secondary is not None:
            yield secondary


def find_repeated_keypoints(stored: Keypoints, aligned: GrayImage) -> Mask:
    """Mark each of `stored` for which `aligned` has a similar descriptor at the same position."""
    corners, descriptors = _create_orb(4 * len(stored)).detectAndCompute(aligned, None)
    is_repeated = np.zeros(len(stored), bool)
    if corners:
        matcher = cv2.BFMatcher(cv2.NORM_HAMMING)
        neighbors = matcher.radiusMatch(_get_descriptors(stored), descriptors, MAX_HAMMING_DISTANCE)
        for pair in chain.from_iterable(neighbors):
            error = math.dist(stored["xy"][pair.queryIdx], corners[pair.trainIdx].pt)
            is_repeated[pair.queryIdx] |= error <= MAX_POSITION_ERROR
    return is_repeated


def compute_jacobian(transform: Transform, point: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return the linear approximation (2, 2) of `transform` at `point`."""
    x, y, w = transform[:, :2] @ point + transform[:, 2]
    return (transform[:2, :2] - np.outer([x / w, y / w], transform[2, :2])) / w


def _match_keypoints(stored: Keypoints, query: Keypoints) -> tuple[Points, Points]:
    """Return the positions, in each image, of the pairs that pass the ratio test."""
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING)
    neighbors = matcher.knnMatch(_get_descriptors(stored), _get_descriptors(query), 2)
    pairs = {
        first.trainIdx: first.queryIdx
        for first, second in neighbors
        if first.distance < MAX_DISTANCE_RATIO * second.distance
    }
    source, target = stored["xy"][list(pairs.values())], query["xy"][list(pairs)]
    return source.astype(np.float32), target.astype(np.float32)


def _fit_transform(
    estimate: Callable[..., Any], source: Points, target: Points
) -> tuple[Transform | None, Mask]:
    """Return the transform of the RANSAC estimator `estimate`, or None, and its inlier mask."""
    if len(source) >= MIN_INLIER_COUNT:
        matrix, inliers = estimate(source, target, ransacReprojThreshold=3)
        if matrix is not None and inliers.sum() >= MIN_INLIER_COUNT:
            transform = np.eye(3)
            transform[: len(matrix)] = matrix
            if _is_plausible(transform, source.mean(axis=0)):
                return transform, inliers.ravel() > 0
    return None, np.zeros(len(source), bool)


def _create_orb(max_count: int) -> cv2.ORB:
    return cv2.ORB.create(max_count, edgeThreshold=BORDER_WIDTH, fastThreshold=8)


def _estimate_homography(source: Points, target: Points, **options: Any) -> Any:
    return cv2.findHomography(source, target, cv2.USAC_MAGSAC, maxIters=1000, **options)


def _is_plausible(transform: Transform, center: Points) -> bool:
    """Reject degenerate transforms: a copy is scaled and stretched only within limits."""
    max_scale, min_scale = np.linalg.svd(compute_jacobian(transform, center), compute_uv=False)
    return bool(max_scale < 2 * min_scale and min_scale > 0.15 and max_scale < 6)


def _get_descriptors(keypoints: Keypoints) -> NDArray[np.uint8]:
    return np.ascontiguousarray(keypoints["descriptor"])
