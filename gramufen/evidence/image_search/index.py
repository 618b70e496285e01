"""In-memory indexes of an archive's images, by feature signs and by text shingles."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gramufen.archive.images.shingles import compute_jaccard_similarities

Similarities = dict[int, float]  # By `photos.number`, in descending order of similarity.


@dataclass(frozen=True)
class BitIndex:
    numbers: list[int]  # The `photos.number` of each column. A number may repeat.
    columns: NDArray[np.uint64]  # (bits / 64, entries). Summing over the first axis is faster.

    @classmethod
    def from_query(cls, db: sqlite3.Connection, statement: str) -> "BitIndex":
        """`statement` selects rows of (number, bit string)."""
        rows = db.execute(statement).fetchall()
        if len(lengths := {len(blob) for _, blob in rows}) > 1:
            raise ValueError(f"the bit strings have different lengths: {sorted(lengths)}")
        bits = np.frombuffer(b"".join(blob for _, blob in rows), np.uint64)
        columns = bits.reshape(len(rows), -1 if rows else 0).T.copy()
        return cls([number for number, _ in rows], columns)

    def search_by_cosine(
        self, queries: Sequence[NDArray[np.uint64]], bit_count: int, threshold: float
    ) -> Similarities:
        """Estimate cosines from Hamming distances, and keep the best over `queries`."""
        distances = [
            np.bitwise_count(self.columns ^ query[:, None]).sum(axis=0, dtype=np.uint16)
            for query in queries
        ]
        return self._rank_entries(np.cos(np.pi * np.min(distances, axis=0) / bit_count), threshold)

    def search_by_jaccard(self, query: NDArray[np.uint64], threshold: float) -> Similarities:
        if not self.numbers:
            return {}
        return self._rank_entries(compute_jaccard_similarities(query, self.columns), threshold)

    def _rank_entries(self, similarities: NDArray[np.floating], threshold: float) -> Similarities:
        (indices,) = np.nonzero(similarities >= threshold)
        ranked: Similarities = {}
        for index in indices[np.argsort(-similarities[indices], kind="stable")]:
            ranked.setdefault(self.numbers[index], float(similarities[index]))
        return ranked


def load_feature_index(db: sqlite3.Connection) -> BitIndex:
    statement = """SELECT number, signs FROM photos
        UNION ALL SELECT number, centre_signs FROM photos WHERE centre_signs IS NOT NULL"""
    return BitIndex.from_query(db, statement)


def load_text_index(db: sqlite3.Connection) -> BitIndex:
    return BitIndex.from_query(db, "SELECT number, word_bits FROM photos WHERE word_bits NOT NULL")


def load_text_only_index(db: sqlite3.Connection) -> BitIndex:
    """Index the text of the entries without a picture."""
    statement = "SELECT number, word_bits FROM photos WHERE has_picture = 0 AND word_bits NOT NULL"
    return BitIndex.from_query(db, statement)
