"""Average-linkage clustering over nearest-neighbor pairs.

The inner product of two clusters' mean vectors is the mean cosine between their members, so a
chain of pairwise similar posts does not join unrelated claims.
"""

import heapq

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from gramufen.batch.triage.neighbors import Vectors, find_neighbor_pairs


def cluster_vectors(
    vectors: Vectors, min_similarity: float, classes: NDArray[np.int64] | None = None
) -> NDArray[np.int64]:
    """Return for each unit vector the index of one member of its cluster.

    Vectors with different nonzero `classes` never share a cluster.
    """
    clusters = _Clusters(vectors, classes)
    candidates = np.arange(len(vectors))
    # Near-duplicates fill each other's neighbor lists, so the search repeats on the clusters.
    while len(candidates) > 1:
        pairs = candidates[find_neighbor_pairs(clusters.means[candidates], min_similarity)]
        if not clusters.merge_pairs(pairs, min_similarity):
            break
        # Merging cannot raise a mean cosine, so a cluster without a neighbor is final.
        candidates = np.unique([clusters.sets[index] for index in np.unique(pairs).tolist()])
    return np.array([clusters.sets[index] for index in range(len(vectors))], np.int64)


class _Clusters:
    def __init__(self, vectors: Vectors, classes: NDArray[np.int64] | None) -> None:
        self.sets = DisjointSet(range(len(vectors)))
        # Both are indexed by a cluster's root.
        self.means = vectors.copy()
        self.classes = [0] * len(vectors) if classes is None else classes.tolist()

    def merge_pairs(self, pairs: NDArray[np.int64], min_similarity: float) -> bool:
        """Merge the most similar clusters first, and return whether any were merged."""
        cluster_count = self.sets.n_subsets
        heap = [(-self._compare(first, second), first, second) for first, second in pairs.tolist()]
        heapq.heapify(heap)
        while heap:
            negated_similarity, first, second = heapq.heappop(heap)
            first, second = self.sets[first], self.sets[second]
            if first == second or len({self.classes[first], self.classes[second]} - {0}) > 1:
                continue
            similarity = self._compare(first, second)
            if similarity < min_similarity:
                continue
            if similarity < -negated_similarity:  # A merge has made the entry stale.
                heapq.heappush(heap, (-similarity, first, second))
            else:
                self._merge(first, second)
        return self.sets.n_subsets < cluster_count

    def _compare(self, first: int, second: int) -> float:
        # Rounding spares the heap from reordering near-duplicates after each merge.
        return round(float(self.means[first] @ self.means[second]), 2)

    def _merge(self, first: int, second: int) -> None:
        first_size, second_size = self.sets.subset_size(first), self.sets.subset_size(second)
        total = first_size * self.means[first] + second_size * self.means[second]
        self.sets.merge(first, second)
        root = self.sets[first]
        self.means[root] = total / (first_size + second_size)
        self.classes[root] = self.classes[first] or self.classes[second]
