"""Downloads files from a pinned commit of a GitHub repository into the cache, verifying hashes."""

import hashlib
import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pooch
from filelock import FileLock
from pydantic import BaseModel
from tqdm import tqdm

from gramufen.errors import InputError
from gramufen.storage import get_cache_directory

RETRY_COUNT = 2


class DownloadError(InputError):
    """A pinned file could not be downloaded, or its hash differs from the pinned one."""


class PinnedFile(BaseModel, frozen=True, extra="forbid"):
    path: str  # Relative to the repository's `subdirectory`.
    sha256: str | None = None
    git_blob: str | None = None  # The Git object ID, for a file whose SHA-256 is unknown.
    commit: str | None = None  # Overrides the repository's commit.


def download_pinned_files(
    repository: str, commit: str, files: Sequence[PinnedFile], subdirectory: str = ""
) -> Path:
    """Return the cache directory that holds `files`, downloading the missing or corrupt ones.

    `repository` is "owner/name". Raises DownloadError; completed downloads stay in the cache.
    """
    directory = get_cache_directory() / "corpora" / repository / commit
    host = os.environ.get("GRAMUFEN_GITHUB", "https://github.com")
    pooch.get_logger().setLevel(logging.ERROR)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / ".lock"):  # Concurrent processes wait for one download.
            for file in tqdm(files, f"Downloading {repository}", delay=2):
                url_path = Path(repository, "raw", file.commit or commit, subdirectory, file.path)
                _download_file(file, f"{host}/{quote(url_path.as_posix())}", directory)
    except (OSError, ValueError) as error:
        raise DownloadError(f"{repository} could not be downloaded ({error}).") from error
    return directory


def is_intact(file: PinnedFile, path: Path) -> bool:
    """Whether the content at `path` has the hash that `file` pins, if it pins one."""
    content = path.read_bytes()
    if file.git_blob:
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == file.git_blob
    return file.sha256 in (None, hashlib.sha256(content).hexdigest())


def _download_file(file: PinnedFile, url: str, directory: Path) -> None:
    path = directory / file.path
    if path.exists() and not is_intact(file, path):
        path.unlink()
    cache = pooch.Pooch(
        directory, "", {file.path: file.sha256}, {file.path: url}, retry_if_failed=RETRY_COUNT
    )
    cache.fetch(file.path, downloader=partial(_download_and_verify, file))


def _download_and_verify(file: PinnedFile, url: str, target: str, cache: pooch.Pooch) -> None:
    """Pooch cannot verify a Git object ID itself, and retries on ValueError."""
    pooch.HTTPDownloader()(url, target, cache)
    if not is_intact(file, Path(target)):
        raise ValueError(f"{file.path} has the wrong hash")
