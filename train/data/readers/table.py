"""A table read exactly as its spec says. Nothing is guessed, so its posts never change."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineWorkbook

from gramufen.errors import InputError
from train.data.example import UNKNOWN_LABEL, Example
from train.data.spec import Column, File, Spec

DELIMITERS = {".csv": ",", ".tsv": "\t"}


def read_examples(spec: Spec, file: File, path: Path) -> Iterator[Example]:
    rows = [row for row in _read_rows(path) if any(row)]
    header = rows.pop(0) if spec.header and rows else []
    columns = {role: _find_column(column, header, path) for role, column in spec.columns if column}
    if not (file.label or "label" in columns):
        raise InputError(f"The spec {spec.id} needs a label column, or a label for each file.")
    filters = {_find_column(column, header, path): values for column, values in spec.only.items()}
    labels = {rating.casefold(): label for label, ratings in spec.labels for rating in ratings}
    width = 1 + max([*columns.values(), *filters])
    for number, row in enumerate(rows, start=1):
        if len(row) < width or (header and len(row) != len(header)):
            yield Example(str(number), "", "unlabelled", file.split, fault="malformed row")
            continue
        if any(row[index] not in values for index, values in filters.items()):
            continue
        cells = {role: row[index] for role, index in columns.items()}
        rating = cells.get("label", "").casefold()
        label = file.label or labels.get(rating)
        post = Example(
            id=cells.get("id") or f"{file.path}:{number}",
            text=cells["text"],
            label=label or rating,
            split=file.split,
            event=cells.get("event") or file.event,
            rating=rating,
            language=file.language or "",
            fault=None if label else UNKNOWN_LABEL,
        )
        if label and spec.photos and cells.get("image"):
            image = path.parent / cells["image"]
            post = replace(post, image=image, fault=None if image.is_file() else "no image file")
        yield post


def _read_rows(path: Path) -> list[list[str]]:
    """From a .csv or .tsv in UTF-8, a .txt of one post a line, or a workbook's first sheet."""
    rows: Sequence[Sequence[object]]
    if path.suffix == ".txt" or path.suffix in DELIMITERS:
        # Some corpora have carriage returns inside cells that are not quoted.
        content = path.read_bytes().decode("utf-8-sig").replace("\r\n", "\n").replace("\r", " ")
        if path.suffix == ".txt":
            rows = [[line] for line in content.split("\n")]
        else:
            rows = list(csv.reader(io.StringIO(content), delimiter=DELIMITERS[path.suffix]))
    else:
        workbook = CalamineWorkbook.from_path(path)
        rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    return [[_format_cell(cell) for cell in row] for row in rows]


def _format_cell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():  # A workbook stores the label 1 as 1.0.
        cell = int(cell)
    return str(cell).strip()


def _find_column(column: Column, header: list[str], path: Path) -> int:
    if isinstance(column, int):
        return column - 1
    names = [name.casefold() for name in header]
    if column.casefold() not in names:
        raise InputError(f"{path} has no column {column!r}; it has {header}.")
    return names.index(column.casefold())
