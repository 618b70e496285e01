"""Locates a model's files in a directory, in the local cache or on the Hugging Face Hub."""

import atexit
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from gramufen.errors import CheckpointError
from gramufen.process import progress_logger
from gramufen.storage import get_cache_directory

logger = logging.getLogger(__name__)
_download_lock = Lock()


class _TerminalProgressBar(tqdm):
    """A download's byte count, shown on a terminal and omitted from logs."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.pop("name", None)  # An argument of the Hub client's subclass only.
        super().__init__(*args, **options | {"disable": None, "leave": False})


def download_files(name: str, revision: str, files: Sequence[str]) -> Path:
    """Return the directory that holds `files`. A cached commit needs no network."""
    if Path(name).is_dir():
        missing_files = [file for file in files if not Path(name, file).is_file()]
        if missing_files:
            message = f"The directory {name} has no {' or '.join(missing_files)}."
            raise CheckpointError(message, Path(name))
        return Path(name)
    try:
        with _disable_telemetry():
            paths = _download_from_hub(name, revision, files)
    except Exception as error:  # The client's exceptions share no narrower base class.
        raise CheckpointError(
            f"{name} is not in the local cache and could not be downloaded from the Hugging Face "
            f"Hub ({type(error).__name__}). On a machine with a network (after `hf auth login` if "
            f"it is private), run\n\n    hf download {name} {' '.join(files)} --revision {revision}"
            "\n\nthen copy its cache (~/.cache/huggingface, or HF_HOME) to this one."
        ) from error
    return Path(paths[0]).parents[files[0].count("/")]


def choose_asset_directory(name: str) -> Path:
    """Return the directory for derived files called `name`, beside the downloaded models.

    If that cache is read-only, the result is in `get_fallback_cache()`. It may not exist yet.
    """
    directory = get_asset_directory(name)
    return directory if is_writable(directory) else get_fallback_cache() / "assets" / name


def get_asset_directory(name: str) -> Path:
    """Return the path of `name` in Hugging Face's asset cache, which may be read-only."""
    return Path(constants.HF_ASSETS_CACHE, "gramufen", name)


def get_fallback_cache() -> Path:
    """Return the project's cache or, if that is read-only too, a temporary directory."""
    directory = get_cache_directory()
    return directory if is_writable(directory) else _create_temporary_cache()


def is_writable(directory: Path) -> bool:
    """Whether files can be created in `directory`, after creating it if necessary."""
    existing = next(path for path in (directory, *directory.parents) if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)


@cache
def _create_temporary_cache() -> Path:
    directory = Path(tempfile.mkdtemp(prefix="gramufen-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    logger.warning("No cache is writable, so each start repeats its downloads. Set GRAMUFEN_CACHE.")
    return directory


def _download_from_hub(name: str, revision: str, files: Sequence[str]) -> list[str]:
    hub_cache = Path(constants.HF_HUB_CACHE)
    repository_directory = f"models--{name.replace('/', '--')}"
    if not all(is_writable(hub_cache / entry) for entry in (".locks", repository_directory)):
        cached_paths = _find_cached_files(name, revision, files, hub_cache)
        if len(cached_paths) == len(files):
            return list(cached_paths.values())
        hub_cache = get_fallback_cache() / "hub"
        os.environ.setdefault("HF_XET_CACHE", str(hub_cache.with_name("xet")))
    cached_paths = _find_cached_files(name, revision, files, hub_cache)
    if missing_files := [file for file in files if file not in cached_paths]:
        progress_logger.info("Downloading %s (%s), once.", name, ", ".join(missing_files))
    options: dict[str, Any] = {"cache_dir": hub_cache, "tqdm_class": _TerminalProgressBar}
    return [hf_hub_download(name, file, revision=revision, **options) for file in files]


def _find_cached_files(
    name: str, revision: str, files: Sequence[str], hub_cache: Path
) -> dict[str, str]:
    paths = {
        file: try_to_load_from_cache(name, file, cache_dir=hub_cache, revision=revision)
        for file in files
    }
    return {file: path for file, path in paths.items() if isinstance(path, str)}


@contextmanager
def _disable_telemetry() -> Iterator[None]:
    """The client's switch is process-wide, so the host program's value is restored."""
    with _download_lock:
        previous_value = constants.HF_HUB_DISABLE_TELEMETRY
        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            yield
        finally:
            constants.HF_HUB_DISABLE_TELEMETRY = previous_value
