"""A hash of each cell of an image, which locates where two aligned images agree.

The hash is a SimHash (Charikar 2002) of the cell's gradients. The gradients themselves would
reveal the picture, which the shipped archive must not contain.
"""

import hashlib

import cv2
import numpy as np
from numpy.typing import NDArray

from gramufen.archive.images.keypoints import GrayImage

Pattern = NDArray[np.void]  # (rows, columns) of CELL_DTYPE

CELL_SIZE = 24  # In pixels.
SAMPLE_SIZE = 3  # In pixels.
SAMPLE_COUNT = (CELL_SIZE // SAMPLE_SIZE) ** 2  # Per cell.
MIN_GRADIENT = 1.0  # In gray levels per sample. A smaller gradient is noise.
HASH_BIT_COUNT = 64
MIN_DETAIL_VARIANCE = 0.15  # Of a cell's gradient signs. Below it the cell is blank.
# `shade` is the mean gray level, quantized to 0..7.
CELL_DTYPE = np.dtype([("bits", "<u8"), ("has_detail", "?"), ("shade", "i1")])
# Part of the archive format, so it must not depend on a random generator's implementation.
PROJECTION = np.frombuffer(
    hashlib.shake_128(b"pattern").digest(SAMPLE_COUNT * HASH_BIT_COUNT), np.int8
).reshape(SAMPLE_COUNT, HASH_BIT_COUNT)


def compute_pattern(image: GrayImage) -> Pattern:
    gradients = _split_into_cells(_compute_gradient_signs(image), CELL_SIZE // SAMPLE_SIZE)
    centered = gradients - gradients.mean(axis=2, keepdims=True)
    pattern = np.zeros(gradients.shape[:2], CELL_DTYPE)
    pattern["bits"] = np.packbits(centered @ PROJECTION > 0, axis=2).view("<u8")[..., 0]
    pattern["has_detail"] = gradients.var(axis=2) > MIN_DETAIL_VARIANCE
    pattern["shade"] = compute_block_means(image) // 32
    return pattern


def estimate_correlations(first: Pattern, second: Pattern) -> NDArray[np.float64]:
    """Estimate the correlation of each cell's gradients from the Hamming distance of its hashes."""
    return np.cos(np.pi * np.bitwise_count(first["bits"] ^ second["bits"]) / HASH_BIT_COUNT)


def compute_block_means(
    values: NDArray[np.generic], block_size: int = CELL_SIZE
) -> NDArray[np.float32]:
    row_count, column_count = values.shape[0] // block_size, values.shape[1] // block_size
    truncated = values[: row_count * block_size, : column_count * block_size].astype(np.float32)
    means = cv2.resize(truncated, (column_count, row_count), interpolation=cv2.INTER_AREA)
    return np.asarray(means, np.float32)


def _compute_gradient_signs(image: GrayImage) -> NDArray[np.float32]:
    """Return -1, 0 or 1 for each sample's horizontal gradient.

    Vertical gradients are omitted, because any two lines of text or two bars share them.
    """
    samples = compute_block_means(image, SAMPLE_SIZE)
    gradients = np.gradient(cv2.GaussianBlur(samples, (0, 0), 0.7), axis=1)
    return np.sign(gradients) * (np.abs(gradients) > MIN_GRADIENT)


def _split_into_cells(values: NDArray[np.float32], size: int) -> NDArray[np.float32]:
    """Reshape (height, width) to (rows, columns, size * size), dropping the remainders."""
    row_count, column_count = values.shape[0] // size, values.shape[1] // size
    truncated = values[: row_count * size, : column_count * size]
    grid = truncated.reshape(row_count, size, column_count, size)
    return grid.swapaxes(1, 2).reshape(row_count, column_count, size * size)
