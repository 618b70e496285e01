"""The SQLite file of checked images and claims."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Any

from gramufen.archive.claims.claim import compute_digest
from gramufen.archive.schema import FORMAT, create_tables, get_format_version
from gramufen.archive.specs import IMAGE_INDEX, ImageIndexSpec
from gramufen.errors import CheckpointError
from gramufen.migrations.archive import migrate_archive, open_archive_view
from gramufen.model.config import Backbone
from gramufen.storage import SHIPPED_DIRECTORY, get_user_archive_path, translate_write_errors

SHIPPED_ARCHIVE = SHIPPED_DIRECTORY / "archive.sqlite"
BUSY_TIMEOUT_SECONDS = 30
SQLITE_ERROR_CAUSES = {
    "SQLITE_FULL": "the disk is full",
    "SQLITE_IOERR_WRITE": "a write failed, possibly at a disk quota or a file size limit",
    "SQLITE_READONLY": "the file is read-only",
    "SQLITE_READONLY_DIRECTORY": "its directory is read-only",
    "SQLITE_BUSY": "another program is writing to it",
    "SQLITE_NOTADB": "it is not a gramufen archive",
    "SQLITE_CORRUPT": "the file is damaged or truncated",
}


class Archive:
    """Holds no open connection, so threads and forked workers can share it.

    With `validate=False`, an unusable file raises CheckpointError on use, not on construction.
    """

    def __init__(self, path: Path, *, validate: bool = True) -> None:
        self.path = path
        self._cache: dict[Callable[..., Any], tuple[object, Any]] = {}
        self._cache_lock = RLock()
        if validate:
            self.get_cached(_read_image_index)

    @property
    def image_index(self) -> ImageIndexSpec:
        return self.get_cached(_read_image_index)

    @cached_property
    def encoder(self) -> Backbone:
        """The frozen image encoder, so that retraining a model does not affect the archive."""
        return self.image_index.encoder

    @classmethod
    def create(cls, path: Path, encoder: Backbone = IMAGE_INDEX.encoder) -> "Archive":
        """Open the archive at `path`, creating an empty one if there is none."""
        with translate_write_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        if not _is_initialized(path):
            with _translate_errors(path), closing(_open_connection(path, "rwc")) as db, db:
                db.execute("BEGIN IMMEDIATE")
                if get_format_version(db) == 0:  # Another process may have initialized it.
                    create_tables(db)
                    spec = ImageIndexSpec(encoder=encoder).model_dump_json()
                    db.execute("INSERT INTO indexes (kind, spec) VALUES ('images', ?)", [spec])
        return cls(path)

    @contextmanager
    def connect(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Run one transaction. An older format is read through views, and migrated by a write."""
        with _translate_errors(self.path), closing(_open_connection(self.path, "rw")) as db, db:
            db.execute("PRAGMA secure_delete = ON" if write else "PRAGMA query_only = ON")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            version = get_format_version(db)
            self._check_version(version)
            if version == FORMAT:
                yield db
            elif write:
                migrate_archive(db, version, create_tables, compute_digest)
                yield db
            else:
                with closing(open_archive_view(self.path, version, create_tables)) as view:
                    view.execute("PRAGMA query_only = ON")
                    yield view

    def get_cached[T](self, read: Callable[[sqlite3.Connection], T]) -> T:
        """Return the result of `read`, such as an index, cached until the file changes."""
        with self._cache_lock:
            try:
                status = self.path.stat()
            except OSError:
                raise CheckpointError(f"There is no archive at {self.path}.", self.path) from None
            stamp = status.st_ino, status.st_mtime_ns, status.st_size
            if read not in self._cache or self._cache[read][0] != stamp:
                with self.connect() as db, self._translate_decode_errors():
                    self._cache[read] = stamp, read(db)
            return self._cache[read][1]

    @contextmanager
    def _translate_decode_errors(self) -> Iterator[None]:
        """SQLite has no checksums, so a corrupt value fails only when it is decoded."""
        try:
            yield
        except (ValueError, TypeError, LookupError) as error:
            message = f"The archive {self.path} cannot be used: one of its indexes is damaged."
            raise CheckpointError(message, self.path) from error

    def _check_version(self, version: int) -> None:
        if version < 1:
            raise CheckpointError(f"{self.path} is not a gramufen archive.", self.path)
        if version > FORMAT:
            raise CheckpointError(
                f"{self.path} is in archive format version {version} and this release reads up to "
                f"{FORMAT}. Upgrade gramufen.",
                self.path,
            )


class DefaultArchives:
    """The user's archive and the shipped one: those that exist at each iteration.

    A damaged archive is yielded too, and fails on use, so that it does not hide the other.
    """

    def __init__(self) -> None:
        paths = dict.fromkeys(path.resolve() for path in (get_user_archive_path(), SHIPPED_ARCHIVE))
        self._archives = [Archive(path, validate=False) for path in paths]

    def __iter__(self) -> Iterator[Archive]:
        return (archive for archive in self._archives if _is_initialized(archive.path))


def open_archives(path: str | os.PathLike[str] | bool | None) -> Iterable[Archive]:
    """Return the archive at `path`, none for False, or else the user's and the shipped one."""
    if isinstance(path, str | os.PathLike):
        return [Archive(Path(path))]
    return [] if path is False else DefaultArchives()


def _read_image_index(db: sqlite3.Connection) -> ImageIndexSpec:
    (spec,) = db.execute("SELECT spec FROM indexes WHERE kind = 'images'").fetchone()
    return ImageIndexSpec.model_validate_json(spec)


def _is_initialized(path: Path) -> bool:
    """A new file is empty until its first transaction commits."""
    return os.path.isfile(path) and path.stat().st_size > 0


def _open_connection(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None)


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        cause = _describe_cause(path, error)
        raise CheckpointError(f"The archive {path} cannot be used: {cause}.", path) from error


def _describe_cause(path: Path, error: sqlite3.Error) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_CANTOPEN":  # SQLite does not report the errno.
        if path.is_dir():
            return "it is a directory"
        if path.exists() and not os.access(path, os.R_OK):
            return "you have no permission to read it"
        if not os.access(path.parent, os.W_OK):
            return "its directory is read-only"
    return SQLITE_ERROR_CAUSES.get(name, str(error))
