"""Adding, correcting, listing and removing the appearances of images in an archive."""

import sqlite3
from collections.abc import Container
from dataclasses import asdict, astuple, dataclass, replace

from gramufen.archive.database import Archive
from gramufen.archive.images.appearance import Appearance
from gramufen.archive.images.corrections import (
    find_closest_appearance,
    is_correction,
    is_duplicate,
)
from gramufen.archive.images.fingerprint import ImageFingerprint
from gramufen.errors import InputError

COLUMNS = "id, label, event, date, source, url, rating"  # The fields of an Appearance.
DISPLAY_COLUMNS = COLUMNS.replace("source", "coalesce(source, url, table_name)")


@dataclass(frozen=True)
class Saved:
    number: int  # The appearance's primary key.
    before: Appearance | None  # None if it is new.
    after: Appearance
    others: int  # The number of other appearances with its id.


def add_appearance(
    archive: Archive,
    appearance: Appearance,
    fingerprint: ImageFingerprint,
    table_name: str | None = None,
    sibling_numbers: Container[int] = (),
) -> Saved:
    """Insert `appearance`, or update the stored one that it corrects, in one transaction.

    An empty field keeps its stored value. `sibling_numbers` are the appearances saved from earlier
    rows of the same table, which this row never corrects.
    """
    with archive.connect(write=True) as db:
        photo_number = _save_fingerprint(db, appearance.id, fingerprint)
        statement = f"SELECT number, table_name, {COLUMNS} FROM appearances WHERE id = ?"
        rows, candidates = db.execute(statement, [appearance.id]).fetchall(), {}
        for number, stored_table_name, *values in rows:
            stored, is_same_table = Appearance(*values), stored_table_name == table_name
            if number in sibling_numbers:
                is_candidate = is_duplicate(appearance, stored)
            else:
                is_candidate = is_correction(appearance, stored, is_same_table=is_same_table)
            if is_candidate:
                candidates[number] = stored
        if not candidates:
            (number,) = db.execute(
                f"INSERT INTO appearances (photo, table_name, {COLUMNS}) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
                (photo_number, table_name, *astuple(appearance)),
            ).fetchone()
            return Saved(number, None, appearance, len(rows))
        number = find_closest_appearance(appearance, candidates)
        updates = {name: value for name, value in asdict(appearance).items() if value}
        updated = replace(candidates[number], **updates)
        db.execute(
            f"UPDATE appearances SET ({COLUMNS}) = (?, ?, ?, ?, ?, ?, ?) WHERE number = ?",
            (*astuple(updated), number),
        )
        return Saved(number, candidates[number], updated, len(rows) - 1)


def list_appearances(archive: Archive) -> list[Appearance]:
    with archive.connect() as db:
        rows = db.execute(f"SELECT {DISPLAY_COLUMNS} FROM appearances ORDER BY id, date")
        return [Appearance(*row) for row in rows]


def get_appearances(db: sqlite3.Connection, photo_number: int) -> list[Appearance]:
    """Return an image's appearances, earliest first."""
    statement = f"""SELECT {DISPLAY_COLUMNS} FROM appearances WHERE photo = ?
        ORDER BY date NULLS LAST, id"""
    return [Appearance(*row) for row in db.execute(statement, [photo_number])]


def remove_appearances(
    db: sqlite3.Connection, entry_id: str, *, date: str | None = None, url: str | None = None
) -> int:
    """Delete the appearances that match the arguments, and each image left without one.

    Return the number of deleted appearances.
    """
    photo_numbers = db.execute(
        """DELETE FROM appearances WHERE id = :id
        AND (:date IS NULL OR date = :date) AND (:url IS NULL OR url = :url) RETURNING photo""",
        {"id": entry_id, "date": date, "url": url},
    ).fetchall()
    db.executemany(
        """DELETE FROM photos WHERE (number = :number OR parent = :number)
        AND NOT EXISTS (SELECT 1 FROM appearances WHERE photo = :number)""",
        [{"number": number} for (number,) in photo_numbers],
    )
    return len(photo_numbers)


def _save_fingerprint(db: sqlite3.Connection, entry_id: str, fingerprint: ImageFingerprint) -> int:
    """Return the image's number. A stored image's row is replaced, which fills empty columns."""
    row_by_id = db.execute(
        "SELECT photo, digest FROM appearances JOIN photos ON photo = photos.number WHERE id = ?",
        [entry_id],
    ).fetchone()
    if row_by_id and row_by_id[1] != fingerprint.digest:
        raise InputError(
            f"The archive has a different photo under the id {entry_id!r}. Give this one another "
            "id in an 'id' column, or remove that entry."
        )
    statement = "SELECT number FROM photos WHERE digest = ? AND parent IS NULL"
    number, *_ = row_by_id or db.execute(statement, [fingerprint.digest]).fetchone() or [None]
    number = _write_row(db, fingerprint, number=number)
    db.execute("DELETE FROM photos WHERE parent = ?", [number])
    for keyframe in fingerprint.later_keyframes:
        _write_row(db, replace(keyframe, digest=fingerprint.digest), parent=number)
    return number


def _write_row(
    db: sqlite3.Connection,
    fingerprint: ImageFingerprint,
    *,
    number: int | None = None,
    parent: int | None = None,
) -> int:
    """Replace the row `number` of `photos`, or insert a new one. Return its number."""
    reference, text = fingerprint.reference.to_columns() if fingerprint.reference else (None, None)
    center_signs, word_bits = fingerprint.center_signs, fingerprint.word_bits
    keypoints, pattern = fingerprint.geometry.to_blobs()
    values = {
        "number": number,
        "digest": fingerprint.digest,
        "signs": fingerprint.signs.tobytes(),
        "centre_signs": None if center_signs is None else center_signs.tobytes(),
        "word_bits": None if word_bits is None else word_bits.tobytes(),
        "has_picture": fingerprint.has_picture,
        "keypoints": keypoints,
        "pattern": pattern,
        "thumbnail": fingerprint.thumbnail,
        "text": text,
        "reference": reference,
        "timestamp": fingerprint.timestamp,
        "parent": parent,
    }
    columns, placeholders = ", ".join(values), ", ".join("?" * len(values))
    statement = f"REPLACE INTO photos ({columns}) VALUES ({placeholders}) RETURNING number"
    return db.execute(statement, list(values.values())).fetchone()[0]
