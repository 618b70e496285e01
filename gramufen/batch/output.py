"""The scored table: the user's cells, followed by the added columns."""

import csv
import hashlib
import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from gramufen.batch.results import ADDED_COLUMNS, ADDED_TYPES, Result, join_results
from gramufen.batch.writers import escape_formula, get_writer
from gramufen.errors import InputError
from gramufen.inputs.tables.cells import to_writable_text
from gramufen.inputs.tables.options import Role, TableOptions
from gramufen.inputs.tables.sheet import Row
from gramufen.inputs.tables.table import Table, deduplicate_names
from gramufen.storage import get_cache_directory, translate_write_errors, write_atomically


def get_output_columns(table: Table) -> list[str]:
    return [*deduplicate_names(table.columns, reserved=ADDED_COLUMNS), *ADDED_COLUMNS]


def write_results(table: Table, results: pa.Table, path: Path, sort: bool = False) -> list[str]:
    """Write every row of `table`, in queue order if `sort`. Returns notes on the file."""
    pairs: Iterable[tuple[Row, Result]] = join_results(table, results)
    if sort:
        pairs = sorted(pairs, key=lambda pair: pair[1]["queue_rank"] or math.inf)
    columns = get_output_columns(table)
    types = [
        *(table.sheet.column_types or [pa.string()] * len(table.columns)),
        *ADDED_TYPES.values(),
    ]
    with write_atomically(path) as temporary_path:
        rows = (_get_cells(row, result) for row, result in pairs)
        notes = get_writer(path)(temporary_path, columns, rows, types)
    for original, renamed in zip(table.columns, columns, strict=False):
        if original != renamed:
            notes.append(f"Your column {original!r} is saved as {renamed!r}, beside the new one.")
    return notes


class PartialOutput:
    """The rows scored so far, as a CSV file that people can open after an interruption."""

    def __init__(self, table: Table, path: Path, earlier_results: pa.Table) -> None:
        self.path = path
        self._rows = iter(table)
        self._write([[*get_output_columns(table), "source_row"]], "w")
        self._append_rows(iter(table), earlier_results)

    def append(self, results: pa.RecordBatch) -> None:
        """Successive batches must be in row order."""
        self._append_rows(self._rows, pa.Table.from_batches([results]))

    def _append_rows(self, rows: Iterable[Row], results: pa.Table) -> None:
        numbers = set(results["row_number"].to_pylist())
        pairs = islice(
            join_results((r for r in rows if r.number in numbers), results), len(numbers)
        )
        self._write(([*_get_cells(row, result), row.number] for row, result in pairs), "a")

    def _write(self, rows: Iterable[list[Any]], mode: str) -> None:
        with (
            translate_write_errors(self.path),
            self.path.open(mode, encoding="utf-8-sig", newline="") as file,
        ):
            csv.writer(file).writerows(map(escape_formula, cells) for cells in rows)


def check_output_path(table: Table, path: Path, overwrite: bool) -> None:
    """Without `overwrite`, only unedited results of this table may be replaced."""
    get_writer(path)
    if not path.exists():
        return
    if not path.is_file() or (table.path.exists() and path.samefile(table.path)):
        raise InputError(f"Writing to {path} would replace your data. Choose another name.")
    if overwrite or not path.stat().st_size:
        return
    if not _get_marker_path(path).exists():
        cause = "it has been edited since it was scored, or was not written by this command here"
    elif not _has_same_posts(table, path):
        cause = "it holds posts that this table lacks"
    else:
        return
    raise InputError(f"{path} exists, and {cause}. Choose another name, or add --overwrite.")


def record_output(path: Path) -> None:
    """Remember the file's digest, which shows later that nobody has edited it."""
    with suppress(OSError):  # Without the marker, replacing the file needs --overwrite.
        marker_path = _get_marker_path(path)
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch()


def _get_marker_path(path: Path) -> Path:
    with path.open("rb") as file:
        return get_cache_directory() / "outputs" / hashlib.file_digest(file, "sha256").hexdigest()


def _get_cells(row: Row, result: Result) -> list[Any]:
    return [*row.cells, *map(result.get, ADDED_COLUMNS)]


def _has_same_posts(table: Table, path: Path) -> bool:
    """Whether the output at `path` has the table's columns, and no scored post that it lacks."""
    role: Role = "text" if table.has_role("text") else "image"
    columns = {key: name for key, name in table.options.columns.items() if key == role}
    options = TableOptions(encoding="utf-8", quoted=True, header_row=1, columns=columns)
    try:
        earlier = type(table)(path, options)
        if tuple(earlier.columns[len(table.columns) :]) != ADDED_COLUMNS:
            return False
        keys = {_compute_post_key(table.get_text(row, role)) for row in table}
        scored_rows = (row for row in earlier if row.cells[len(table.columns)])
        return all(_compute_post_key(earlier.get_text(row, role)) in keys for row in scored_rows)
    except InputError:
        return False


def _compute_post_key(text: str) -> int:
    """A hash of the text's start, in a form that no writer changes."""
    return hash("".join(to_writable_text(text[:1000]).lstrip("'").split())[:200])
