"""Approximate nearest neighbors by an inverted file: a vector is compared only within its cells."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

NEIGHBOR_COUNT = 4
MAX_EXACT_SEARCH_SIZE = 4096
CELLS_PER_VECTOR = 4
KMEANS_ITERATION_COUNT = 4
KMEANS_SAMPLES_PER_CELL = 24
MAX_BLOCK_ELEMENTS = 2**23  # Of one block of the similarity matrix.


def find_neighbor_pairs(vectors: Vectors, min_similarity: float) -> NDArray[np.int64]:
    """Return distinct index pairs (pairs, 2) whose inner product is at least `min_similarity`.

    Each vector contributes its NEIGHBOR_COUNT nearest neighbors in each of its cells.
    """
    pairs = [np.empty((0, 2), np.int64)]
    for members in _partition(vectors):
        cell = vectors[members]
        for start, similarities in _multiply_in_blocks(cell, cell):
            np.fill_diagonal(similarities[:, start:], -np.inf)
            rows = np.flatnonzero(similarities.max(axis=1) >= min_similarity)
            nearest = _select_top_columns(similarities[rows], NEIGHBOR_COUNT)
            indices, ranks = np.nonzero(similarities[rows[:, None], nearest] >= min_similarity)
            pairs.append(members[np.column_stack([start + rows[indices], nearest[indices, ranks]])])
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)


def _partition(vectors: Vectors) -> list[NDArray[np.int64]]:
    """Return the members of about 2 * sqrt(n) overlapping cells, found by spherical k-means."""
    if len(vectors) <= MAX_EXACT_SEARCH_SIZE:
        return [np.arange(len(vectors))]
    centered = vectors - vectors.mean(axis=0)  # Sentence embeddings share a common direction.
    centroids = _fit_centroids(centered, 2 * math.isqrt(len(vectors)))
    cells = _assign_cells(centered, centroids, CELLS_PER_VECTOR).ravel()
    members = np.argsort(cells, kind="stable") // CELLS_PER_VECTOR
    return np.split(members, np.cumsum(np.bincount(cells))[:-1])


def _fit_centroids(vectors: Vectors, cell_count: int) -> Vectors:
    indices = np.random.default_rng(0).permutation(len(vectors))
    sample = vectors[indices[: cell_count * KMEANS_SAMPLES_PER_CELL]]
    centroids = normalize_rows(sample[:cell_count])
    for _ in range(KMEANS_ITERATION_COUNT):
        np.add.at(centroids, _assign_cells(sample, centroids, 1)[:, 0], sample)
        centroids = normalize_rows(centroids)
    return centroids


def normalize_rows(vectors: Vectors) -> Vectors:
    """Scale each row to unit length. A row of zeros stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _assign_cells(vectors: Vectors, centroids: Vectors, count: int) -> NDArray[np.int64]:
    blocks = _multiply_in_blocks(vectors, centroids)
    return np.concatenate([_select_top_columns(block, count) for _, block in blocks])


def _multiply_in_blocks(left: Vectors, right: Vectors) -> Iterator[tuple[int, Vectors]]:
    """Yield the first row index and the rows of each block of `left @ right.T`."""
    block_size = max(1, MAX_BLOCK_ELEMENTS // max(1, len(right)))
    for start in range(0, len(left), block_size):
        yield start, left[start : start + block_size] @ right.T


def _select_top_columns(matrix: Vectors, count: int) -> NDArray[np.int64]:
    count = min(count, matrix.shape[1])
    return np.argpartition(matrix, -count, axis=1)[:, -count:].copy()
