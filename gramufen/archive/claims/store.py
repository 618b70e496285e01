"""Adding, correcting and listing the claims of an archive."""

import json
import sqlite3
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import count
from typing import Any, get_args

from gramufen.archive.claims.claim import Claim, canonicalize_url
from gramufen.archive.claims.fingerprint import Fingerprint, compute_fingerprints
from gramufen.archive.claims.review import Origin as Origin
from gramufen.archive.claims.review import StoredReview
from gramufen.archive.database import Archive
from gramufen.archive.schema import register_claim_index
from gramufen.archive.specs import CLAIM_INDEX
from gramufen.encoders.pool import EncoderPool

Row = dict[str, Any]

ORIGINS: tuple[Origin, ...] = get_args(Origin)
REVIEW_COLUMNS = [review_field.name for review_field in fields(StoredReview)]
FINGERPRINT_COLUMNS = ["vector", "terms", "index_number"]
COLUMNS = [*REVIEW_COLUMNS, "digest", *FINGERPRINT_COLUMNS]
REPLACE_ROW = f"REPLACE INTO claims ({', '.join(COLUMNS)}) VALUES (:{', :'.join(COLUMNS)})"
REPORTED_COLUMNS = ("id", "rating", "date", "publisher", "url", "title")


@dataclass
class ClaimChanges:
    """What one import did. Its claims never overwrite each other, even across several calls."""

    added_count: int = 0
    corrected_count: int = 0
    unchanged_count: int = 0
    skipped_count: int = 0  # Reviews without a claim.
    messages: list[str] = field(default_factory=list, compare=False)  # On each overwritten value.
    saved_numbers: set[int] = field(default_factory=set, compare=False, repr=False)

    @property
    def summary(self) -> str:
        skipped = f", {self.skipped_count:,} without a claim" if self.skipped_count else ""
        return (
            f"{self.added_count:,} added, {self.corrected_count:,} corrected, "
            f"{self.unchanged_count:,} already there{skipped}."
        )


def add_claims(
    archive: Archive,
    claims: Iterable[Claim],
    encoders: EncoderPool,
    *,
    origin: Origin = "own",
    table_name: str | None = None,
    changes: ClaimChanges | None = None,
    show_progress: bool = False,
) -> ClaimChanges:
    """Fingerprint and save `claims`, all or none. Pass `changes` to continue an import."""
    claims = list(claims)
    fingerprints = dict(
        compute_fingerprints(select_unindexed(archive, claims), encoders, show_progress)
    )
    return save_claims(archive, claims, fingerprints, origin, table_name, changes)


def select_unindexed(archive: Archive, claims: Iterable[Claim]) -> list[Claim]:
    """Return the claims that need a fingerprint: the new ones, and those with a new title."""
    with archive.connect() as db:
        pairs = [(claim, _select_row(claim, _read_rows(db, claim))) for claim in claims]
    return [claim for claim, row in pairs if row is None or claim.title not in (None, row["title"])]


def save_claims(
    archive: Archive,
    claims: Sequence[Claim],
    fingerprints: Mapping[Claim, Fingerprint],
    origin: Origin,
    table_name: str | None = None,
    changes: ClaimChanges | None = None,
) -> ClaimChanges:
    """Insert or correct `claims` in one transaction. A missing field keeps its stored value.

    The fingerprints are computed beforehand, so that searches are not blocked meanwhile.
    """
    changes = changes or ClaimChanges()
    with archive.connect(write=True) as db:
        index_number = register_claim_index(db, CLAIM_INDEX)
        for claim in claims:
            rows = _read_rows(db, claim)
            values = _to_values(claim, origin)
            if fingerprint := fingerprints.get(claim):
                values |= fingerprint._asdict() | {"index_number": index_number}
            if stored := _select_row(claim, rows, changes.saved_numbers):
                _update_row(db, stored, values, changes)
            elif fingerprint or rows:  # Otherwise another process has just removed it.
                # A further rating of a known wording may come without a fingerprint.
                defaults = {name: rows[0][name] for name in FINGERPRINT_COLUMNS} if rows else {}
                defaults |= {"id": _generate_id(claim, rows), "table_name": table_name}
                cursor = db.execute(REPLACE_ROW, dict.fromkeys(COLUMNS) | defaults | values)
                changes.saved_numbers.add(cursor.lastrowid or 0)
                changes.added_count += 1
    return changes


def list_claims(archive: Archive) -> list[StoredReview]:
    with archive.connect() as db:
        return select_reviews(db)


def select_reviews(
    db: sqlite3.Connection, condition: str = "TRUE", parameters: Sequence[object] = ()
) -> list[StoredReview]:
    """Return the claims that meet the SQL `condition`, in the order in which they were added."""
    query = f"SELECT {', '.join(REVIEW_COLUMNS)} FROM claims WHERE {condition} ORDER BY number"
    return [StoredReview(*row) for row in db.execute(query, parameters)]


def merge_extra(stored: str | None, new: Iterable[tuple[str, str]]) -> str | None:
    """Return the JSON object `stored` updated with `new`, or None if that is empty."""
    extra = json.loads(stored or "{}") | dict(new)
    return json.dumps(extra, ensure_ascii=False) if extra else None


def get_annotations(row: Mapping[str, Any]) -> dict[str, str]:
    """Return the row's note, reviewer and extra fields by name, without the empty ones."""
    annotations = {name: row[name] for name in ("note", "reviewer") if row.get(name)}
    for name, value in json.loads(row.get("extra") or "{}").items():
        annotations[f"extra {name}" if name in annotations else name] = value
    return annotations


def describe_correction(
    entry_id: str, before: Mapping[str, Any], after: Mapping[str, Any]
) -> str | None:
    """Name each value of `before` that `after` overwrites."""
    differences = [
        f"the {name} from {value!r} to {after[name]!r}"
        for name, value in before.items()
        if value not in (None, after.get(name, value))
    ]
    return f"Corrected {entry_id!r}: {' and '.join(differences)}." if differences else None


def _to_values(claim: Claim, origin: Origin) -> Row:
    """Return the columns that `claim` sets. A shipped claim sets no text."""
    values: Row = {name: getattr(claim, name) for name in ("id", "rating", "publisher", "date")}
    values |= {"url": claim.url, "origin": origin, "digest": claim.digest}
    if origin != "shipped":
        values |= {"claim": claim.text, "title": claim.title, "note": claim.note}
        values |= {"reviewer": claim.reviewer, "extra": merge_extra(None, claim.extra)}
    return {name: value for name, value in values.items() if value is not None}


def _update_row(db: sqlite3.Connection, stored: Row, values: Row, changes: ClaimChanges) -> None:
    changes.saved_numbers.add(stored["number"])
    row = stored | values
    row["extra"] = merge_extra(stored["extra"], json.loads(values.get("extra", "{}")).items())
    if row == stored or _has_precedence(stored, row):
        changes.unchanged_count += 1
        return
    db.execute(REPLACE_ROW, row)
    changes.corrected_count += 1
    before, after = (
        get_annotations(version) | {name: version[name] for name in REPORTED_COLUMNS}
        for version in (stored, row)
    )
    if message := describe_correction(row["id"], before, after):
        changes.messages.append(message)


def _has_precedence(stored: Row, new: Row) -> bool:
    """A download never overwrites a higher origin, nor a correction with the older rating."""
    if ORIGINS.index(stored["origin"]) > ORIGINS.index(new["origin"]):
        return True
    is_older = (new["date"] or "") < (stored["date"] or "")
    return new["origin"] != "own" and is_older and new["rating"] != stored["rating"]


def _generate_id(claim: Claim, rows: Sequence[Row]) -> str:
    """Return `claim.key`, with a suffix if another rating of the wording has it."""
    ids = {row["id"] for row in rows}
    candidates = (f"{claim.key}-{number}" if number > 1 else claim.key for number in count(1))
    return next(candidate for candidate in candidates if candidate not in ids)


def _read_rows(db: sqlite3.Connection, claim: Claim) -> list[Row]:
    """Return the rows with the claim's wording. An id is no key: two tables may both use id 1."""
    rows = db.execute(f"SELECT {', '.join(COLUMNS)} FROM claims WHERE digest = ?", [claim.digest])
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


def _select_row(
    claim: Claim, rows: Sequence[Row], sibling_numbers: Container[int] = ()
) -> Row | None:
    """Return the row that `claim` repeats or corrects: the closest, and then the newest."""
    candidates = []
    for row in rows:
        conflicts = _find_conflicts(claim, row)
        overwrite_count = _count_overwritten_annotations(claim, row)
        if row["number"] in sibling_numbers:
            is_candidate = not conflicts and not overwrite_count
        else:
            is_candidate = _is_correction(claim, row, conflicts)
        if is_candidate:
            rank = -len(conflicts), -overwrite_count, row["id"] == claim.key, row["date"] or ""
            candidates.append((rank, row))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _find_conflicts(claim: Claim, row: Row) -> set[str]:
    """Return the identifying fields that both have, with different values."""
    pairs = {name: (getattr(claim, name), row[name]) for name in ("id", "rating", "publisher")}
    pairs["date"] = claim.date, row["date"]
    pairs["url"] = canonicalize_url(claim.url), canonicalize_url(row["url"])
    return {name for name, (new, stored) in pairs.items() if new and stored and new != stored}


def _count_overwritten_annotations(claim: Claim, row: Row) -> int:
    stored, new = get_annotations(row), get_annotations(_to_values(claim, "own"))
    return sum(stored.get(name, value) != value for name, value in new.items())


def _is_correction(claim: Claim, row: Row, conflicts: set[str]) -> bool:
    if claim.url and row["url"] and "url" not in conflicts:
        return True
    if {"rating", "date"} <= conflicts:  # The claim was checked again.
        return False
    return "id" not in conflicts if claim.id else not conflicts & {"url", "publisher"}
