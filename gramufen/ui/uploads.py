"""The temporary directory of users' files, and references to the files in it."""

import base64
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gramufen.errors import InputError

DIRECTORY_PREFIX = "gramufen-"
UPLOAD_ONLY_MESSAGE = "Upload the file itself: this server fetches no address and reads no path."

FileReference = dict[str, Any]  # Gradio's FileData as JSON, with `path` and `orig_name`.


class ExpiredUpload(InputError):
    """A file that the server no longer has. API clients see the class name."""


@contextmanager
def create_upload_directory() -> Iterator[Path]:
    """Create a private directory for everything that Gradio stores, and delete it on exit."""
    with tempfile.TemporaryDirectory(prefix=DIRECTORY_PREFIX) as name:
        directory = Path(name).resolve()
        os.environ["GRADIO_TEMP_DIR"] = str(directory)
        yield directory


def start_cleanup_thread(directory: Path, max_idle_seconds: float) -> None:
    """Delete files unused for `max_idle_seconds`, except the examples, which exist already.

    Gradio's `delete_cache` stops permanently if a file arrives during one of its passes.
    """
    example_paths = set(directory.rglob("*"))

    def delete_idle_files() -> None:
        while True:
            time.sleep(min(60, max_idle_seconds / 2))
            for parent, directory_names, file_names in directory.walk(top_down=False):
                for path in {
                    parent / name for name in file_names + directory_names
                } - example_paths:
                    with suppress(OSError):  # Already deleted, or a directory that is not empty.
                        if time.time() - path.stat().st_mtime > max_idle_seconds:
                            path.rmdir() if path.is_dir() else path.unlink()

    threading.Thread(target=delete_idle_files, daemon=True).start()


def confine_path(name: str, directory: Path) -> Path:
    """Map `name` into `directory`. A path from elsewhere becomes one that does not exist."""
    path = Path(os.path.abspath(name))
    if not name.isprintable() or not path.match(f"{DIRECTORY_PREFIX}*/*/*"):
        return directory / "rejected"
    return directory / path.parent.name / path.name


def resolve_upload(reference: Any, directory: Path) -> Path:
    """Return the uploaded file that a path or a file reference names, and mark it as used."""
    name = _get_location(reference)
    path = confine_path(name, directory)
    if path.parent == directory:
        raise InputError(UPLOAD_ONLY_MESSAGE)
    if not os.path.isfile(path):
        raise ExpiredUpload(
            "That upload has expired, or the server was restarted since. Add the file again."
        )
    os.utime(path)
    return path


def resolve_media(value: Any, directory: Path) -> list[Path | bytes]:
    """Resolve None, one item or a list. An item is an upload's reference or a data URI."""
    references = [] if value is None else value if isinstance(value, list) else [value]
    return [
        _decode_data_uri(name) if name.startswith("data:") else resolve_upload(name, directory)
        for name in map(_get_location, references)
    ]


def get_original_name(reference: FileReference) -> str:
    """The file's name on the user's computer."""
    return reference.get("orig_name") or Path(reference["path"]).name


def _get_location(reference: Any) -> str:
    if isinstance(reference, dict):
        reference = reference.get("path") or reference.get("url")
    if not isinstance(reference, str):
        raise InputError(UPLOAD_ONLY_MESSAGE)
    return reference


def _decode_data_uri(data_uri: str) -> bytes:
    try:
        return base64.b64decode(data_uri.partition(";base64,")[2])
    except ValueError:
        raise InputError("The inline file is not valid base64.") from None
