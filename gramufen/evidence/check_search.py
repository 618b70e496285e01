"""Searches the archives' fact checks by keyword or by meaning."""

import calendar
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, get_args

import numpy as np

from gramufen.archive.claims.review import Review, StoredReview
from gramufen.archive.claims.store import select_reviews
from gramufen.archive.claims.terms import hash_term, split_words
from gramufen.archive.database import Archive
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import CheckpointError, InputError
from gramufen.evidence.fact_checks.index import ClaimIndex, read_indexes
from gramufen.evidence.fact_checks.retrieval import Retriever
from gramufen.inputs.ratings import get_rating_polarity
from gramufen.preprocessing.segments import normalize_text

SearchMode = Literal["hybrid", "keyword", "meaning"]
ReviewKey = tuple[str, str | None, str | None, str | None]

MAX_QUERY_LENGTH = 1000
MAX_RESULT_COUNT = 1000
# A search by meaning keeps the cosines down to this far below the index's `stance_threshold`.
COSINE_MARGIN = 0.05
BM25_WEIGHT = 0.005
ALL_TERMS_BONUS = 0.1
PARTIAL_DATE = re.compile(r"([1-9]\d{3})(?:-(0[1-9]|1[0-2])(?:-(\d\d))?)?", re.ASCII)


@dataclass(frozen=True)
class SearchFilters:
    publisher: str | None = None  # A substring.
    since: str | None = None  # YYYY, YYYY-MM or YYYY-MM-DD, inclusive.
    until: str | None = None
    rating: str | None = None  # "false" and "true" select a polarity; other text a whole rating.

    def __post_init__(self) -> None:
        for bound in filter(None, (self.since, self.until)):
            match = PARTIAL_DATE.fullmatch(bound)
            year, month, day = (int(part or 1) for part in match.groups()) if match else (1, 1, 0)
            if not 1 <= day <= calendar.monthrange(year, month)[1]:
                raise InputError(f"The date {bound[:40]!r} must be YYYY, YYYY-MM or YYYY-MM-DD.")

    def matches(self, review: Review) -> bool:
        date, rating = review.date or "", (self.rating or "").strip().casefold()
        return (
            (self.publisher or "").strip().casefold() in (review.publisher or "").casefold()
            and (not self.since or date >= self.since)
            and (not self.until or "" < date[: len(self.until)] <= self.until)
            and rating in ("", get_rating_polarity(review.rating), (review.rating or "").casefold())
        )


@dataclass(frozen=True)
class SearchResult(Review):
    statement: str | None  # The catalog's model-written summary.
    note: str | None  # Of the desk's own check, like `reviewer`.
    reviewer: str | None
    score: float  # It orders the results, and is no probability.


def search_checks(
    archives: Iterable[Archive],
    encoders: EncoderPool,
    query: str,
    filters: SearchFilters | None = None,
    *,
    mode: SearchMode = "hybrid",
    limit: int = 20,
    on_error: Callable[[CheckpointError], None] | None = None,
) -> list[SearchResult]:
    """Return the best checks that pass `filters`, or for an empty `query` the newest.

    "keyword" requires every word of `query`, "meaning" a near embedding, and "hybrid" either.
    An archive that fails raises CheckpointError, or is passed to `on_error` and skipped.
    """
    _check_arguments(query, mode, limit)
    filters, retriever = filters or SearchFilters(), Retriever(encoders)
    indexes: list[ClaimIndex] = []
    user_reviews: dict[ReviewKey, StoredReview] = {}
    for archive in archives:
        try:
            indexes += archive.get_cached(read_indexes)
            user_reviews |= archive.get_cached(_read_user_reviews)
        except CheckpointError as error:
            if on_error is None:
                raise
            on_error(error)
    hits = [
        (score, review)
        for index in indexes
        for score, review in _score_reviews(index, retriever, query, mode)
        if filters.matches(review)
    ]
    hits.sort(key=lambda hit: (hit[0], hit[1].date or ""), reverse=True)
    best_hits: dict[ReviewKey, tuple[float, Review]] = {}
    for score, review in hits:  # A check may be in two archives, and under a catalog statement.
        best_hits.setdefault(_get_key(review), (score, review))
    return _create_results(dict(islice(best_hits.items(), limit)), indexes, user_reviews)


def _check_arguments(query: str, mode: str, limit: int) -> None:
    if len(query) > MAX_QUERY_LENGTH:
        raise InputError(f"The query is over the limit of {MAX_QUERY_LENGTH:,} characters.")
    if mode not in get_args(SearchMode):
        raise InputError(f"The mode must be one of {', '.join(get_args(SearchMode))}.")
    if not 1 <= limit <= MAX_RESULT_COUNT:
        raise InputError(f"The limit must be from 1 to {MAX_RESULT_COUNT:,}, not {limit}.")


def _score_reviews(
    index: ClaimIndex, retriever: Retriever, query: str, mode: SearchMode
) -> Iterator[tuple[float, Review]]:
    scores, is_hit = np.zeros(len(index.entries)), np.full(len(index.entries), not query.strip())
    query = normalize_text(query)
    terms = set(map(hash_term, split_words(query)))
    if terms and mode != "meaning":
        has_all_terms = np.ones_like(is_hit)
        for term in terms:
            bm25 = index.compute_bm25({term: np.inf})  # With the archive's own IDF.
            scores += BM25_WEIGHT * bm25
            has_all_terms &= bm25 > 0
        scores += ALL_TERMS_BONUS * has_all_terms
        is_hit |= has_all_terms
    if terms and mode != "keyword":
        (cosines,) = index.compute_cosines(retriever.embed([query], index.spec.encoders))
        margins = cosines - index.spec.stance_threshold  # Comparable between indexes.
        scores += margins
        is_hit |= margins >= -COSINE_MARGIN
    for row in np.flatnonzero(is_hit).tolist():
        for review in index.entries[row].reviews:
            yield round(float(scores[row]), 4), review


def _create_results(
    hits: dict[ReviewKey, tuple[float, Review]],
    indexes: Sequence[ClaimIndex],
    user_reviews: dict[ReviewKey, StoredReview],
) -> list[SearchResult]:
    """Complete each hit with the wording and the statement that any index has for it."""
    claim_texts: dict[ReviewKey, str | None] = {}
    statements: dict[ReviewKey, str | None] = {}
    for entry in (entry for index in indexes for entry in index.entries if entry.text):
        for key in map(_get_key, entry.reviews):
            if key in hits:
                (statements if entry.origin == "catalog" else claim_texts)[key] = entry.text
    results = []
    for key, (score, review) in hits.items():
        user_review = user_reviews.get(key)
        note, reviewer = (user_review.note, user_review.reviewer) if user_review else (None, None)
        values = vars(replace(review, claim=review.claim or claim_texts.get(key)))
        statement = statements.get(key)
        results.append(
            SearchResult(**values, statement=statement, note=note, reviewer=reviewer, score=score)
        )
    return results


def _get_key(review: Review) -> ReviewKey:
    """Without a link, an id is not unique, so the wording stands in for the link."""
    return review.id, review.url or review.claim, review.rating, review.date


def _read_user_reviews(db: sqlite3.Connection) -> dict[ReviewKey, StoredReview]:
    return {_get_key(review): review for review in select_reviews(db, "origin = 'own'")}
