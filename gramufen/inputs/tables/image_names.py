"""Resolution of an image cell to a file. No URL is fetched and no file is guessed."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PureWindowsPath

from gramufen.errors import InputError

ImageFinder = Callable[[str], Path]
MAX_PATH_LENGTH = 4096


def create_directory_finder(directory: Path) -> ImageFinder:
    """Resolve paths relative to `directory`, in any letter case and with either slash.

    An absolute path from another computer resolves by its longest suffix that exists in
    `directory`. A relative path may begin with the last parts of `directory`, as in Meta's exports.
    """
    directory_parts = directory.absolute().parts
    listings: dict[Path, dict[str, list[Path]]] = {}  # Ray cannot pickle functools.cache.

    def list_directory(path: Path) -> dict[str, list[Path]]:
        if path not in listings:
            listings[path] = _group_by_name(path.iterdir() if os.path.isdir(path) else [])
        return listings[path]

    def resolve_parts(parts: Iterable[str]) -> Path | None:
        path = directory
        for part in parts:
            if os.path.exists(path / part):
                path = path / part
            elif len(similar := list_directory(path).get(_fold_name(part), [])) == 1:
                path = similar[0]
            else:
                return None
        return path if os.path.isfile(path) else None

    def find_image(cell: str) -> Path:
        name = _parse_path(cell)
        if os.path.isfile(exact_path := directory / name.as_posix()):
            return exact_path
        starts = list(range(1, len(name.parts)))
        if not name.anchor:
            starts = [0, *(n for n in starts if name.parts[:n] == directory_parts[-n:])]
        try:
            for start in starts:
                if path := resolve_parts(name.parts[start:]):
                    return path
        except PermissionError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
        raise InputError(f"There is no image {cell[:200]!r} in {directory}.")

    return find_image


def create_upload_finder(files: Mapping[str, Path], cells: Iterable[str | bytes]) -> ImageFinder:
    """Resolve names to `files` only, whose keys are their names on the client.

    `cells` are all of the table's image sources, to detect two paths with one file name.
    """
    uploads = {_fold_name(name): path for name, path in files.items()}
    paths_by_name: dict[str, set[PureWindowsPath]] = {}
    for cell in cells:
        if isinstance(cell, str):
            path = PureWindowsPath(cell.strip('"'))
            paths_by_name.setdefault(_fold_name(path.name), set()).add(path)

    def find_image(cell: str) -> Path:
        name = _parse_path(cell).name
        if _fold_name(name) not in uploads:
            raise InputError(f"No photo called {name[:200]!r} was uploaded with the table.")
        if len(paths_by_name.get(_fold_name(name), ())) > 1:
            raise InputError(f"Several photos are called {name!r}. Give each its own name.")
        return uploads[_fold_name(name)]

    return find_image


def _parse_path(cell: str) -> PureWindowsPath:
    if re.match(r"[a-z]{2,}://|data:", cell, re.IGNORECASE):
        raise InputError("Addresses are not fetched. Save the image and give its file name.")
    if len(cell) > MAX_PATH_LENGTH:
        raise InputError(f"The image's file name has over {MAX_PATH_LENGTH:,} characters.")
    return PureWindowsPath(cell.strip('"'))


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _group_by_name(paths: Iterable[Path]) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path in paths:
        groups.setdefault(_fold_name(path.name), []).append(path)
    return groups
