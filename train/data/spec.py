"""A corpus as data: a TOML file that says where it comes from and how to read it."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from gramufen.errors import InputError
from gramufen.model.config import Settings
from gramufen.pinned_files import PinnedFile

DIRECTORY = Path(__file__).parents[1] / "corpora"
Column = str | PositiveInt  # Its name in the header, or its index counted from 1.


class Repository(Settings):
    name: str  # On GitHub, as owner/name.
    commit: str
    folder: str = ""  # The paths of the files start here.


class File(PinnedFile, frozen=True):
    split: Literal["train", "validation", "test"] = "train"
    # Values for every post of the file.
    label: Literal["fake", "real"] | None = None
    event: str | None = None
    language: str | None = None


class Columns(Settings):
    text: Column = "text"
    label: Column | None = None
    id: Column | None = None
    event: Column | None = None
    image: Column | None = None  # A path relative to the table's directory.


class Labels(Settings):
    """The label column's values, in any letter case. Rows with any other are left out."""

    fake: tuple[str, ...] = ()
    real: tuple[str, ...] = ()


class Spec(Settings):
    id: str  # Its name in recipes: the spec's file name.
    name: str  # Its name in metrics. By default, its id.
    credit: str = ""
    terms: str = ""
    language: str = ""
    family: str | None = None  # Corpora that overlap share one, and are left out together.
    development: bool = False  # Scored whole, so it gets no test split.
    on_request: bool = False  # `evaluate` reads it only when it is named.

    repository: Repository | None = None  # None: it cannot be downloaded.
    folders: tuple[str, ...] = ()  # Further directories to search under --data.
    files: tuple[File, ...] = Field(min_length=1)
    image_files: tuple[File, ...] = ()  # Downloaded with the posts. A .zip is unpacked.
    expected: dict[str, dict[str, int]] = {}  # Usable posts by split and label.

    reader: Literal["table", "mediaeval", "weibo"] = "table"
    photos: bool = True
    header: bool = True
    columns: Columns = Columns()
    labels: Labels = Labels()
    only: dict[str, tuple[str, ...]] = {}  # Rows are kept if each column has one of its values.
    replace: tuple[tuple[re.Pattern[str], str], ...] = ()  # Artifacts that users' posts lack.


def list_spec_ids() -> list[str]:
    return sorted(path.stem for path in DIRECTORY.glob("*.toml"))


def load_spec(name: str) -> Spec:
    """By id, or from a TOML file."""
    path = get_spec_path(name)
    try:
        return Spec.model_validate({"name": path.stem, **_read_values(path), "id": path.stem})
    except ValueError as error:
        raise InputError(f"{path} is not a usable corpus spec: {error}") from error


def get_spec_path(name: str) -> Path:
    path = DIRECTORY / f"{name}.toml" if name in list_spec_ids() else Path(name)
    if not path.is_file():
        raise InputError(
            f"No corpus is called {name!r}. Give a table, a spec's file, or one of "
            f"{', '.join(list_spec_ids())}."
        )
    return path


def _read_values(path: Path) -> dict[str, Any]:
    """A spec that is `based_on` another has that one's values wherever it gives none."""
    values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if base := values.pop("based_on", None):
        return _read_values(get_spec_path(base)) | values
    return values
