"""The keypoints and cell pattern against which a candidate copy is verified."""

import struct
from dataclasses import dataclass

import numpy as np
from PIL import Image

from gramufen.archive.images.keypoints import (
    KEYPOINT_DTYPE,
    GrayImage,
    Keypoints,
    detect_keypoints,
)
from gramufen.archive.images.patterns import CELL_DTYPE, CELL_SIZE, Pattern, compute_pattern

SIZE_HEADER = struct.Struct("<HH")
NORMALIZED_AREA = 200_000  # In pixels.
MIN_SIDE, MAX_SIDE = 64, 4000
STORED_KEYPOINT_COUNT = 300


@dataclass(frozen=True)
class Geometry:
    """Coordinates are in pixels of the image that `normalize_image` returns."""

    keypoints: Keypoints
    size: tuple[int, int]  # Width and height.
    pattern: Pattern | None

    def __post_init__(self) -> None:
        if not all(CELL_SIZE <= side <= MAX_SIDE + CELL_SIZE for side in self.size):
            raise ValueError(f"size {self.size} is outside {CELL_SIZE}..{MAX_SIDE}")

    @classmethod
    def from_image(cls, image: Image.Image, area: int = NORMALIZED_AREA) -> "Geometry":
        gray = normalize_image(image, area)
        height, width = gray.shape
        keypoints = detect_keypoints(gray, STORED_KEYPOINT_COUNT)
        return cls(keypoints, (width, height), compute_pattern(gray))

    @classmethod
    def from_blobs(cls, keypoints_blob: bytes, pattern_blob: bytes | None) -> "Geometry":
        """Without `pattern_blob`, `size` is the extent of the keypoints."""
        keypoints = np.frombuffer(keypoints_blob, KEYPOINT_DTYPE)
        if pattern_blob is None:
            right, bottom = keypoints["xy"].max(axis=0, initial=0).tolist()
            return cls(keypoints, (right + CELL_SIZE, bottom + CELL_SIZE), None)
        width, height = SIZE_HEADER.unpack_from(pattern_blob)
        cells = np.frombuffer(pattern_blob, CELL_DTYPE, offset=SIZE_HEADER.size)
        pattern = cells.reshape(height // CELL_SIZE, width // CELL_SIZE)
        return cls(keypoints, (width, height), pattern)

    def to_blobs(self) -> tuple[bytes, bytes | None]:
        """Return the arguments of `from_blobs`."""
        if self.pattern is None:
            return self.keypoints.tobytes(), None
        return self.keypoints.tobytes(), SIZE_HEADER.pack(*self.size) + self.pattern.tobytes()


def normalize_image(image: Image.Image, area: float = NORMALIZED_AREA) -> GrayImage:
    """Convert `image` to grayscale, and resize it to about `area` pixels."""
    scale = (area / (image.width * image.height)) ** 0.5
    width, height = (min(MAX_SIDE, max(MIN_SIDE, round(side * scale))) for side in image.size)
    return np.asarray(image.convert("L").resize((width, height), Image.Resampling.BILINEAR))
