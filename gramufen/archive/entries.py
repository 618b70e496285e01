"""Listing, annotating and removing entries, which are claims and appearances of images."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations

from gramufen.archive.claims.claim import canonicalize_url
from gramufen.archive.claims.store import describe_correction, get_annotations, merge_extra
from gramufen.archive.database import Archive
from gramufen.archive.decisions import delete_ratings
from gramufen.archive.images.store import remove_appearances
from gramufen.errors import InputError

SELECT_APPEARANCES = """SELECT id, label, event, date, coalesce(source, url, table_name), url,
    rating, NULL, note, reviewer, extra, table_name, number, TRUE FROM appearances"""
SELECT_CLAIMS = """SELECT id, rating, NULL, date, publisher, url,
    rating, claim, note, reviewer, extra, table_name, number, FALSE FROM claims"""
MAX_LISTED_ENTRIES = 10


@dataclass(frozen=True)
class Entry:
    id: str
    label: str | None
    event: str | None
    date: str | None
    source: str | None
    url: str | None
    rating: str | None
    claim: str | None
    note: str | None
    reviewer: str | None
    extra: str | None  # A JSON object.
    table_name: str | None
    number: int
    is_image: bool

    def to_cells(self) -> list[str | None]:
        """Return the eight standard fields, and then "name=value" for each other one."""
        annotations = get_annotations(vars(self)).items()
        standard_cells = [getattr(self, entry_field.name) for entry_field in fields(self)[:8]]
        return [*standard_cells, *(f"{name}={value}" for name, value in annotations)]


@dataclass(frozen=True)
class EntrySelector:
    """Narrows the entries that share an id."""

    date: str | None = None
    url: str | None = None
    claim: str | None = None  # A substring.
    is_image_only: bool = False
    allows_several: bool = False

    def matches(self, entry: Entry) -> bool:
        return (
            self.date in (None, entry.date)
            and (not self.url or canonicalize_url(self.url) == canonicalize_url(entry.url))
            and (self.claim or "").casefold() in (entry.claim or "").casefold()
            and (entry.is_image or not self.is_image_only)
        )


def list_entries(archive: Archive) -> list[Entry]:
    with archive.connect() as db:
        rows = db.execute(f"{SELECT_APPEARANCES} ORDER BY id, date").fetchall()
        rows += db.execute(f"{SELECT_CLAIMS} ORDER BY number")
    return [Entry(*row) for row in rows]


def annotate_appearance(
    archive: Archive,
    number: int,
    note: str | None,
    reviewer: str | None,
    extra: Sequence[tuple[str, str]] = (),
) -> str | None:
    """Return a message if a value was overwritten. An empty argument keeps the stored value."""
    if not (note or reviewer or extra):
        return None
    with archive.connect(write=True) as db:
        before = Entry(*db.execute(f"{SELECT_APPEARANCES} WHERE number = ?", [number]).fetchone())
        after = replace(
            before,
            note=note or before.note,
            reviewer=reviewer or before.reviewer,
            extra=merge_extra(before.extra, extra),
        )
        statement = "UPDATE appearances SET (note, reviewer, extra) = (?, ?, ?) WHERE number = ?"
        db.execute(statement, [after.note, after.reviewer, after.extra, number])
    return describe_correction(
        before.id, get_annotations(vars(before)), get_annotations(vars(after))
    )


def remove_entries(archive: Archive, entry_ids: Sequence[str], selector: EntrySelector) -> int:
    """Remove the selected entries of each id and return their number, or raise and remove none."""
    removed_count = 0
    with archive.connect(write=True) as db:
        for entry_id in dict.fromkeys(entry_ids):
            query = f"{SELECT_APPEARANCES} WHERE id = :id UNION ALL {SELECT_CLAIMS} WHERE id = :id"
            entries = [Entry(*row) for row in db.execute(query, {"id": entry_id})]
            selected = list(filter(selector.matches, entries))
            if not selected:
                suffix = " that fits these options" if entries else ""
                raise InputError(
                    f"{archive.path} has no entry {entry_id!r}{suffix}; nothing was removed."
                )
            if not selector.allows_several:
                _check_related(selected)
            removed_count += sum(_delete_entry(db, entry) for entry in selected)
    return removed_count


def _check_related(entries: Sequence[Entry]) -> None:
    if all(_are_related(first, second) for first, second in combinations(entries, 2)):
        return
    lines = [
        f"  {'An image' if entry.is_image else repr((entry.claim or '')[:80])}: "
        + ", ".join(repr(value) for value in (entry.rating, entry.date, entry.url) if value)
        for entry in entries[:MAX_LISTED_ENTRIES]
    ]
    raise InputError(
        f"{len(entries):,} entries have the id {entries[0].id!r}; nothing was removed.\n"
        + "\n".join(lines)
        + "\nPick one with --claim WORDS, --date DATE, --url LINK or --image, or give --all."
    )


def _are_related(first: Entry, second: Entry) -> bool:
    """Whether they are appearances of one image, or the image and the claim of one table."""
    if first.is_image == second.is_image:
        return first.is_image
    if first.table_name and second.table_name:
        return first.table_name == second.table_name
    return (first.url, first.date, first.rating) == (second.url, second.date, second.rating)


def _delete_entry(db: sqlite3.Connection, entry: Entry) -> int:
    """Return the number of deleted rows."""
    if entry.is_image:
        return remove_appearances(db, entry.id, date=entry.date, url=entry.url)
    delete_ratings(db, entry.number)
    return db.execute("DELETE FROM claims WHERE number = ?", [entry.number]).rowcount
