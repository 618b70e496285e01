"""Reading the stored images of an archive."""

import sqlite3
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramufen.archive.database import Archive
from gramufen.archive.images.geometry import Geometry
from gramufen.archive.images.reference import Reference
from gramufen.archive.images.shingles import BIT_COUNT
from gramufen.errors import CheckpointError

BATCH_SIZE = 16


@dataclass(frozen=True)
class ImageEntry:
    """One row of `photos`: an image, or one keyframe of a video."""

    number: int
    root_number: int  # The row that has the appearances: for a video, its first keyframe.
    timestamp: float | None
    has_picture: bool
    word_bits: NDArray[np.uint64] | None
    geometry: Geometry

    @classmethod
    def from_row(cls, row: tuple[Any, ...]) -> "ImageEntry":
        number, root_number, timestamp, has_picture, word_blob, *geometry_blobs = row
        word_bits = None if word_blob is None else np.frombuffer(word_blob, np.uint64)
        if word_bits is not None and word_bits.size * 64 != BIT_COUNT:
            raise ValueError(f"word_bits has {word_bits.size * 64} bits, expected {BIT_COUNT}")
        geometry = Geometry.from_blobs(*geometry_blobs)
        return cls(number, root_number, timestamp, bool(has_picture), word_bits, geometry)


def iter_entries(archive: Archive, numbers: Iterable[int]) -> Iterator[ImageEntry]:
    """Yield the rows that still exist, in order. No transaction is open between items."""
    statement = """SELECT number, coalesce(parent, number), timestamp, has_picture, word_bits,
        keypoints, pattern FROM photos WHERE number = ?"""
    for batch in batched(numbers, BATCH_SIZE):
        with archive.connect() as db, translate_decode_errors(archive):
            rows = [row for number in batch for row in db.execute(statement, [number])]
            entries = list(map(ImageEntry.from_row, rows))
        yield from entries


def load_reference(archive: Archive, number: int) -> Reference | None:
    statement = "SELECT reference, text FROM photos WHERE number = ? AND reference NOT NULL"
    with archive.connect() as db, translate_decode_errors(archive):
        row = db.execute(statement, [number]).fetchone()
        return Reference.from_columns(*row) if row else None


def has_entry_without_pattern(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM photos WHERE pattern IS NULL LIMIT 1").fetchone() is not None


@contextmanager
def translate_decode_errors(archive: Archive) -> Iterator[None]:
    """Raise `CheckpointError` for a malformed value in an intact SQLite file."""
    try:
        yield
    except CheckpointError:
        raise
    except (ValueError, TypeError, OSError, struct.error) as error:
        message = f"The archive {archive.path} has a damaged image fingerprint."
        raise CheckpointError(message, archive.path) from error
