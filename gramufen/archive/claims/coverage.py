"""Which publishers' checks the archives hold, and up to which date."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from gramufen.archive.claims.review import Origin
from gramufen.archive.database import Archive
from gramufen.errors import CheckpointError

MAX_NAMED_PUBLISHERS = 3
FEED_CREDIT = "Data Commons' ClaimReview feed, CC BY"


@dataclass(frozen=True)
class Collection:
    """The checks of one origin in one archive."""

    origin: Origin
    check_count: int
    publishers: tuple[str, ...]  # By descending number of checks.
    latest_date: str | None

    @property
    def summary(self) -> str:
        summary = f"{self.check_count:,} fact check{'s' if self.check_count > 1 else ''}"
        names = list(self.publishers)
        if len(names) > MAX_NAMED_PUBLISHERS + 1:
            names[MAX_NAMED_PUBLISHERS:] = [f"{len(names) - MAX_NAMED_PUBLISHERS:,} others"]
        if names:
            summary += " by " + " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        if self.origin == "feed":
            summary += f" (from {FEED_CREDIT})"
        return f"{summary}, up to {self.latest_date}" if self.latest_date else summary


@dataclass(frozen=True)
class Coverage:
    """Collections are listed apart, so that one recent check does not make the rest look recent."""

    collections: tuple[Collection, ...]  # The largest first.

    @property
    def summary(self) -> str:
        return "; ".join(collection.summary for collection in self.collections) + "."


def compute_coverage(archives: Iterable[Archive]) -> Coverage | None:
    """Return None if no readable archive holds a fact check."""
    collections: list[Collection] = []
    for archive in archives:
        with suppress(CheckpointError):  # Each result reports a damaged archive.
            collections += archive.get_cached(_read_collections)
    shipped_count = sum(item.check_count for item in collections if item.origin == "shipped")
    if shipped_count >= sum(item.check_count for item in collections if item.origin == "sources"):
        collections = [item for item in collections if item.origin != "sources"]  # Duplicates.
    collections.sort(key=lambda collection: -collection.check_count)
    return Coverage(tuple(collections)) if collections else None


def _read_collections(db: sqlite3.Connection) -> list[Collection]:
    """A date in the future is a typing error, and is ignored."""
    query = """SELECT origin, publisher, count(*),
            max(date) FILTER (WHERE date <= date('now', '+1 day'))
        FROM claims GROUP BY 1, 2 ORDER BY count(*) DESC"""
    rows_by_origin = defaultdict(list)
    for origin, *row in db.execute(query):
        rows_by_origin[origin].append(row)
    collections = []
    for origin, rows in rows_by_origin.items():
        publishers, counts, dates = zip(*rows, strict=True)
        names, latest_date = tuple(filter(None, publishers)), max(filter(None, dates), default=None)
        collections.append(Collection(origin, sum(counts), names, latest_date))
    return collections
