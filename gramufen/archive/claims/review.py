"""A fact check as an archive stores it."""

from dataclasses import dataclass
from typing import Literal

# Where a check came from, in ascending precedence: one never overwrites a check of a later origin.
# "sources" are the shipped checks with their wording, which `archive update` downloads.
Origin = Literal["shipped", "sources", "feed", "own"]


@dataclass(frozen=True)
class Review:
    id: str
    claim: str | None  # None in the shipped archive, which holds no wording.
    rating: str | None  # Verbatim.
    publisher: str | None
    date: str | None  # YYYY-MM-DD
    url: str | None


@dataclass(frozen=True)
class StoredReview(Review):
    """A review with the fields that a post's result does not show."""

    number: int  # The primary key.
    origin: Origin
    title: str | None
    note: str | None
    reviewer: str | None
    table_name: str | None
    extra: str | None  # A JSON object of the other fields.
