"""Selection of the distinct frames that represent a video.

Selection depends on the frames' content and not on their positions, so a trimmed or re-encoded
copy has keyframes close to the original's.
"""

from threading import BoundedSemaphore
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gramufen.inputs.video import Frame, VideoSource, sample_frames

THUMBNAIL_SIDE = 256
COMPARISON_SIDE = 96  # A changed caption still changes several cells.
NOISE_LEVEL = 20  # Smaller luma differences are attributed to compression.
MAX_DUPLICATE_DISTANCE = 0.002  # The fraction of cells in which duplicate frames may differ.
MIN_GAIN = 0.003  # Distance times seconds: about that of one caption shown for a second.
MIN_PICTURE_FILL = 0.6  # Text or a logo on a plain background fills less of its bounding box.

_decode_semaphore = BoundedSemaphore(2)  # One video's sampled frames can take 300 MB.


class Keyframe(NamedTuple):
    timestamp: float  # In seconds.
    image: Image.Image  # Upright, without letterboxing.


def extract_keyframes(source: VideoSource, max_count: int) -> list[Keyframe]:
    """Return 1 to `max_count` distinct frames of `source`, in order of time."""
    with _decode_semaphore:
        frames = sample_frames(source)
        thumbnails = np.stack([frame.to_thumbnail(THUMBNAIL_SIDE) for frame in frames])
        left, top, right, bottom = box = _find_picture_box(thumbnails)
        pictures = thumbnails[:, top:bottom, left:right]
        keyframes = []
        for index in _select_distinct_frames(pictures, _compute_durations(frames), max_count):
            image = frames[index].to_image()
            keyframes.append(Keyframe(frames[index].timestamp, _crop_image(image, box)))
    return keyframes


def _find_picture_box(thumbnails: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    """Return (left, top, right, bottom) without the borders of one colour in every frame."""
    border_level = int(np.median(thumbnails[:, 0, 0]))
    is_active = thumbnails.max(axis=0) > border_level + NOISE_LEVEL
    is_active |= thumbnails.min(axis=0) < border_level - NOISE_LEVEL
    left, top, width, height = cv2.boundingRect(is_active.astype(np.uint8))
    right, bottom = left + width, top + height
    is_picture = min(width, height) >= THUMBNAIL_SIDE // 8
    if not is_picture or is_active[top:bottom, left:right].mean() < MIN_PICTURE_FILL:
        return 0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE
    # The cells next to a border are partly border.
    return (
        left + (left > 0),
        top + (top > 0),
        right - (right < THUMBNAIL_SIDE),
        bottom - (bottom < THUMBNAIL_SIDE),
    )


def _crop_image(image: Image.Image, box: tuple[int, int, int, int]) -> Image.Image:
    left, top, right, bottom = (np.multiply(box, image.size * 2) // THUMBNAIL_SIDE).tolist()
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


def _compute_durations(frames: list[Frame]) -> NDArray[np.float64]:
    """Return the seconds from each frame to the next. The last gets the median."""
    intervals = np.abs(np.diff([frame.timestamp for frame in frames]))
    return np.append(intervals, np.median(intervals) if intervals.size else 1.0)


def _select_distinct_frames(
    thumbnails: NDArray[np.uint8], durations: NDArray[np.float64], max_count: int
) -> list[int]:
    """Greedy k-medoids: add the frame that most reduces the distances to the nearest keyframe.

    Distances are weighted by `durations`. A medoid is typical of its shot, so blurred frames and
    transitions are selected last. Blank frames are excluded unless all are blank.
    """
    size = COMPARISON_SIDE, COMPARISON_SIDE
    cells = np.stack([cv2.resize(t, size, interpolation=cv2.INTER_AREA) for t in thumbnails])
    candidates = np.flatnonzero(np.ptp(cells, axis=(1, 2)) > NOISE_LEVEL)
    if not candidates.size:
        return [0]
    levels = cells[candidates].reshape(len(candidates), -1).astype(np.int16)
    distances = np.stack([(np.abs(levels - row) > NOISE_LEVEL).mean(axis=1) for row in levels])
    nearest_distances = np.ones(len(candidates))
    selected: list[int] = []
    while len(selected) < max_count:
        gains = np.maximum(nearest_distances - distances, 0) @ durations[candidates]
        gains[nearest_distances <= MAX_DUPLICATE_DISTANCE] = 0
        best = gains.argmax()
        if selected and gains[best] < MIN_GAIN:
            break
        nearest_distances = np.minimum(nearest_distances, distances[best])
        selected.append(int(candidates[best]))
    return sorted(selected)
