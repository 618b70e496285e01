"""Reviewers' decisions on posts. A post's text and files are stored only as hashes."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from gramufen.archive.claims.review import StoredReview
from gramufen.archive.claims.store import select_reviews

RATING_PREFIX = "rating:"  # Followed by the number of the claim that holds the rating.


@dataclass(frozen=True)
class Decision:
    subject: str  # The hash of a text, of a file or of a whole post.
    finding: str  # The hash of a check or an image match, or a rating's key.
    is_confirmed: bool
    reviewer: str | None
    note: str | None
    date: str


@dataclass(frozen=True)
class Decisions:
    by_subject: dict[str, list[Decision]]
    ratings: dict[str, StoredReview]  # By `Decision.finding`.


def hash_key(*parts: str | None) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:24]


def save_decisions(db: sqlite3.Connection, decisions: Iterable[Decision]) -> None:
    """A decision replaces the earlier one on its finding. A subject has at most one rating."""
    for decision in decisions:
        if decision.finding.startswith(RATING_PREFIX):
            statement = "DELETE FROM decisions WHERE subject = ? AND finding LIKE ? || '%'"
            db.execute(statement, [decision.subject, RATING_PREFIX])
        db.execute("REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?)", astuple(decision))


def delete_ratings(
    db: sqlite3.Connection, claim_number: int, subjects: Iterable[str | None] = (None,)
) -> None:
    """Detach a claim's rating from `subjects`, or by default from every post."""
    statement = "DELETE FROM decisions WHERE finding = ? AND subject = coalesce(?, subject)"
    db.executemany(statement, [(f"{RATING_PREFIX}{claim_number}", item) for item in subjects])


def read_decisions(db: sqlite3.Connection) -> Decisions:
    by_subject = defaultdict(list)
    for row in db.execute("SELECT * FROM decisions"):
        by_subject[row[0]].append(Decision(*row))
    condition = "? || number IN (SELECT finding FROM decisions)"
    reviews = select_reviews(db, condition, [RATING_PREFIX]) if by_subject else []
    ratings = {f"{RATING_PREFIX}{review.number}": review for review in reviews}
    return Decisions(dict(by_subject), ratings)
