"""Turns a whole table's results into clusters, each with a representative and a rank."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from gramufen.batch.triage.clustering import cluster_vectors
from gramufen.batch.triage.neighbors import Vectors, normalize_rows

MIN_TEXT_SIMILARITY = 0.75  # The best pairwise F1 on benchmarks/queues/tuning.tsv.
MIN_IMAGE_SIMILARITY = 0.7  # 85% of the hash's bits agree.
# A hoax and its debunk have similar embeddings, so these assessments keep texts apart.
CLAIM_CLASSES = {"false claim": 1, "true claim": 2, "debunk": 3}
CHECKED_ASSESSMENTS = {*CLAIM_CLASSES, "false image", "altered image"}


def triage_posts(results: pa.Table, min_text_similarity: float = MIN_TEXT_SIMILARITY) -> pa.Table:
    """Return cluster_id, cluster_size, is_representative, is_checked and triage_score by row.

    `results` has the columns of FEATURE_SCHEMA, `assessment` and `checked_claim`. A failed row is
    null in all of them, and is a cluster by itself.
    """
    assessments = results["assessment"].to_pylist()
    text_rows, embeddings = _decode_embeddings(results["claim_embedding"].to_pylist())
    classes = np.array([CLAIM_CLASSES.get(assessments[row], 0) for row in text_rows], np.int64)
    text_clusters = cluster_vectors(embeddings, min_text_similarity, classes)

    links: list[tuple[int, Hashable]] = [
        (row, ("text", cluster)) for row, cluster in zip(text_rows, text_clusters, strict=True)
    ]
    links += [*_link_images(results), *_link_checked_claims(results)]
    links += _flatten_column(results["group_keys"])
    clusters = _find_components(len(results), links)

    sizes = np.bincount(clusters)
    worthiness = results["check_worthiness"].fill_null(0).to_numpy()
    is_row_checked = np.array([value in CHECKED_ASSESSMENTS for value in assessments], bool)
    centrality = np.zeros(len(results))
    centrality[text_rows] = _compute_centrality(embeddings, clusters[text_rows])
    # A checked row comes first, so that the representative shows why its cluster is checked.
    order = np.lexsort((-(centrality * worthiness).round(4), ~is_row_checked, clusters))
    is_representative = np.zeros(len(results), bool)
    is_representative[order[np.cumsum(sizes) - sizes]] = True
    scores = np.bincount(clusters, worthiness) / sizes * (1 + np.log(sizes))
    return pa.table(
        {
            "cluster_id": clusters + 1,
            "cluster_size": sizes[clusters],
            "is_representative": is_representative,
            "is_checked": np.bincount(clusters, is_row_checked)[clusters] > 0,
            "triage_score": scores[clusters],
        }
    )


def _decode_embeddings(column: Sequence[bytes | None]) -> tuple[list[int], Vectors]:
    """Return the rows that have an embedding, and their unit vectors."""
    rows = [row for row, embedding in enumerate(column) if embedding]
    return rows, normalize_rows(_stack_bytes(list(filter(None, column))).view(np.int8).astype("f4"))


def _link_images(results: pa.Table) -> Iterator[tuple[int, Hashable]]:
    row_hashes = _flatten_column(results["image_hashes"])
    hashes = list(dict.fromkeys(image_hash for _, image_hash in row_hashes))
    signs = normalize_rows(np.unpackbits(_stack_bytes(hashes), axis=1).astype("f4") * 2 - 1)
    clusters = dict(zip(hashes, cluster_vectors(signs, MIN_IMAGE_SIMILARITY), strict=True))
    return ((row, ("image", clusters[image_hash])) for row, image_hash in row_hashes)


def _link_checked_claims(results: pa.Table) -> Iterator[tuple[int, Hashable]]:
    pairs = zip(
        results["assessment"].to_pylist(), results["checked_claim"].to_pylist(), strict=True
    )
    for row, (assessment, claim) in enumerate(pairs):
        if assessment in CLAIM_CLASSES and claim:
            yield row, (assessment, claim)


def _find_components(row_count: int, links: Sequence[tuple[int, Hashable]]) -> NDArray[np.int64]:
    """Join the rows that share a key. Components are numbered from 0 by their first row."""
    sets = DisjointSet(range(row_count))
    first_rows: dict[Hashable, int] = {}
    for row, key in links:
        sets.merge(first_rows.setdefault(key, row), row)
    numbers: dict[int, int] = {}
    return np.array(
        [numbers.setdefault(sets[row], len(numbers)) for row in range(row_count)], np.int64
    )


def _compute_centrality(embeddings: Vectors, clusters: NDArray[np.int64]) -> Vectors:
    """Return each embedding's cosine with the mean of its cluster."""
    numbers, indices = np.unique(clusters, return_inverse=True)
    sums = np.zeros((len(numbers), embeddings.shape[1]), np.float32)
    np.add.at(sums, indices, embeddings)
    return np.einsum("rd,rd->r", embeddings, normalize_rows(sums)[indices])


def _flatten_column(column: pa.ChunkedArray) -> list[tuple[int, bytes]]:
    return [(row, value) for row, values in enumerate(column.to_pylist()) for value in values or ()]


def _stack_bytes(values: Sequence[bytes]) -> NDArray[np.uint8]:
    width = len(values[0]) if values else 0
    return np.frombuffer(b"".join(values), np.uint8).reshape(len(values), width)
