"""An archive's claims in memory, and a text's dense and BM25 similarity to each."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gramufen.archive.claims.claim import canonicalize_url
from gramufen.archive.claims.fingerprint import TERM, dequantize
from gramufen.archive.claims.review import Review
from gramufen.archive.claims.store import Origin
from gramufen.archive.schema import read_claim_indexes
from gramufen.archive.specs import ClaimIndexSpec
from gramufen.errors import CheckpointError

K1, B = 1.2, 0.75  # BM25's usual constants.
# A small archive is scored as a sample of a large one, so that one threshold serves both.
MEAN_TERM_COUNT, MIN_CLAIM_COUNT = 25, 10_000


@dataclass(frozen=True, slots=True)
class Entry:
    """A checked claim, or a catalog statement with the checks that rate it."""

    text: str | None  # None for a claim that is stored without its wording.
    reviews: tuple[Review, ...]
    origin: Origin | Literal["catalog"]
    statement: str | None = None  # The catalog's summary: `text` itself, or one of this claim.
    time_sensitive: bool = False  # As the catalog marks it.


class Row(NamedTuple):
    vector: bytes
    terms: bytes
    entry: Entry


class ClaimIndex:
    def __init__(self, spec: ClaimIndexSpec, rows: Sequence[Row]) -> None:
        self.spec = spec
        self.entries = [row.entry for row in rows]
        packed = np.frombuffer(b"".join(row.vector for row in rows), np.uint8)
        self.vectors = torch.from_numpy(dequantize(packed.reshape(len(rows), -1)))

        lengths = np.array([len(row.terms) // TERM.itemsize for row in rows])
        terms = np.frombuffer(b"".join(row.terms for row in rows), TERM)
        self._terms, term_rows = np.unique(terms, return_inverse=True)
        claims = np.repeat(np.arange(len(rows)), lengths)
        shape = len(self._terms), len(rows)
        counts = csr_array((np.ones(len(terms), np.float32), (term_rows, claims)), shape)
        damping = K1 * (1 - B + B * lengths / MEAN_TERM_COUNT)
        counts.data *= (K1 + 1) / (counts.data + damping[counts.indices])
        self._saturated_counts = counts  # (terms, claims)
        self._idf = np.log(max(len(rows), MIN_CLAIM_COUNT) / np.diff(counts.indptr))

    @cached_property
    def corrections(self) -> dict[str, list[Entry]]:
        """The desk's and the feed's entries by canonical URL. They override the shipped ones."""
        entries = defaultdict(list)
        for entry in self.entries:
            if entry.origin in ("own", "feed") and (url := canonicalize_url(entry.reviews[0].url)):
                entries[url].append(entry)
        return dict(entries)

    def compute_cosines(self, vectors: torch.Tensor) -> NDArray[np.float32]:
        """Unit vectors (texts, size) to (texts, claims)."""
        cosines = self.vectors @ vectors.T  # Three times as fast as the other way round.
        return cosines.T.contiguous().numpy()

    def compute_bm25(self, idfs: Mapping[int, float]) -> NDArray[np.float32]:
        """A text's terms to (claims,). A term's IDF is the lower of the archive's and `idfs`'."""
        terms = np.fromiter(idfs, TERM)
        rows = np.searchsorted(self._terms, terms).clip(max=len(self._terms) - 1)
        is_known = self._terms[rows] == terms
        weights = np.minimum(self._idf[rows], list(idfs.values())).astype(np.float32)
        return weights[is_known] @ self._saturated_counts[rows[is_known]]


def read_indexes(db: sqlite3.Connection) -> list[ClaimIndex]:
    """The archive's claims and statements, grouped by the encoders that indexed them."""
    query = "SELECT index_number, vector, terms, statement, time_sensitive, urls FROM statements"
    statements = db.execute(query).fetchall()
    statement_by_url = {url: row[3] for row in statements[::-1] for url in row[5].split()}
    rows: dict[int, list[Row]] = defaultdict(list)
    review_by_url: dict[str | None, Review] = {}
    query = """SELECT index_number, vector, terms, origin, id, claim, rating, publisher, date, url
        FROM claims ORDER BY number"""
    for index_number, vector, terms, origin, *fields in db.execute(query):
        review = Review(*fields)
        review_by_url[review.url] = review
        entry = Entry(review.claim, (review,), origin, statement_by_url.get(review.url))
        rows[index_number].append(Row(vector, terms, entry))
    for index_number, vector, terms, statement, time_sensitive, urls in statements:
        # A statement has no rating of its own, so it is dropped with the last of its checks.
        if reviews := tuple(filter(None, map(review_by_url.get, urls.split()))):
            entry = Entry(statement, reviews, "catalog", statement, bool(time_sensitive))
            rows[index_number].append(Row(vector, terms, entry))
    try:
        specs = read_claim_indexes(db)
        return [ClaimIndex(specs[number], index_rows) for number, index_rows in rows.items()]
    except (ValueError, TypeError, KeyError) as error:
        raise CheckpointError("The index of the archive's claims is damaged.") from error
