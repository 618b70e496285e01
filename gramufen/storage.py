"""Storage locations, atomic writes and output locks."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

PACKAGE_DIRECTORY = Path(__file__).parent
# A wheel carries the checkpoints inside the package; a checkout has them beside it.
SHIPPED_DIRECTORY = PACKAGE_DIRECTORY / "checkpoints"
if not SHIPPED_DIRECTORY.is_dir():
    SHIPPED_DIRECTORY = PACKAGE_DIRECTORY.parent / "checkpoints"

WRITE_ERROR_CAUSES = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "your disk quota is used up",
    errno.EFBIG: "the file is larger than this system allows",
    errno.EEXIST: "a file stands where its directory should be",
    errno.ENOTDIR: "a file stands where its directory should be",
    errno.EROFS: "its directory is read-only",
    errno.EACCES: "its directory is read-only for you, or another program has the file open",
}


class WriteError(OSError):
    """A file cannot be written. The message names the cause, and is to be shown as it is."""


def get_cache_directory() -> Path:
    """Downloaded corpora and computed features: safe to delete."""
    return Path(os.environ.get("GRAMUFEN_CACHE") or platformdirs.user_cache_path("gramufen"))


def get_user_archive_path() -> Path:
    """The user's archive of checked claims and images."""
    default = platformdirs.user_data_path("gramufen") / "archive.sqlite"
    return Path(os.environ.get("GRAMUFEN_ARCHIVE") or default)


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Name the cause if the block cannot write `path`, or a temporary file beside it."""
    try:
        yield
    except OSError as error:
        # The block may also read files elsewhere.
        failed_path = Path(os.path.abspath(str(error.filename or path)))
        directory = Path(os.path.abspath(path)).parent
        is_related = failed_path.is_relative_to(directory) or directory.is_relative_to(failed_path)
        if error.errno not in WRITE_ERROR_CAUSES or not is_related:
            raise
        raise WriteError(f"{path} cannot be written: {WRITE_ERROR_CAUSES[error.errno]}.") from error


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block succeeds."""
    temporary_path = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    with translate_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary_path
            if path.exists():
                shutil.copymode(path, temporary_path)  # A private file stays private.
            temporary_path.replace(path)
        finally:
            with suppress(OSError):
                temporary_path.unlink()


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on `path` during the block. A killed process releases it."""
    lock_path = path.with_name(f".{path.name}.lock")
    lock = FileLock(lock_path, timeout=0)
    with translate_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise WriteError(
                f"Another run is writing {path}. Wait for it, or choose another name."
            ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes it on release.
            lock_path.unlink()
        lock.release()
