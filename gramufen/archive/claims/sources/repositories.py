"""The pinned repositories that the shipped fact checks come from."""

import logging
import tomllib
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from gramufen.pinned_files import PinnedFile, download_pinned_files, is_intact

log = logging.getLogger(__name__)


class Repository(BaseModel, frozen=True, extra="forbid"):
    name: str  # On GitHub, as "owner/name".
    commit: str
    credit: str
    terms: str
    files: tuple[PinnedFile, ...]


@cache
def load_repositories() -> dict[str, Repository]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {key: Repository.model_validate(table) for key, table in tables.items()}


def fetch_files(key: str, data_directory: Path | None) -> list[Path]:
    """Return the paths of a repository's files, from `data_directory` or else downloaded."""
    repository = load_repositories()[key]
    directory = _find_clone(repository, data_directory) or download_pinned_files(
        repository.name, repository.commit, repository.files
    )
    for file in repository.files:
        if not is_intact(file, directory / file.path):
            log.warning("Warning: %s differs from the pinned file.", directory / file.path)
    return [directory / file.path for file in repository.files]


def _find_clone(repository: Repository, data_directory: Path | None) -> Path | None:
    """A clone is `data_directory` itself, or has the repository's name one or two levels down."""
    if data_directory is None:
        return None
    name = repository.name.partition("/")[2]
    candidates = [data_directory, data_directory / name, *sorted(data_directory.glob(f"*/{name}"))]
    for candidate in candidates:
        if all((candidate / file.path).is_file() for file in repository.files):
            return candidate
    return None
