"""Streaming writers of table files. In a spreadsheet, users' text stays text and ids stay exact."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa

from gramufen.batch.excel import write_excel
from gramufen.errors import InputError
from gramufen.inputs.tables.cells import to_text, to_writable_text

Rows = Iterable[Sequence[Any]]
Types = Sequence[pa.DataType]  # One per column. Only Parquet uses them.
# Takes the path, the column names, the rows and the types. Returns notes on the file.
Writer = Callable[[Path, Sequence[str], Rows, Types], list[str]]
# OWASP's list of characters that start a formula, with their full-width forms.
FORMULA_PREFIX = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
ROW_GROUP_BYTES = 64_000_000
CONVERSION_BATCH_ROWS = 256


def get_writer(path: Path) -> Writer:
    writers: dict[str, Writer] = {
        ".csv": _write_delimited,
        ".tsv": _write_delimited,
        ".jsonl": _write_json_lines,
        ".xlsx": write_excel,
        ".parquet": _write_parquet,
    }
    if path.suffix.lower() not in writers:
        raise InputError(f"The output must end in {', '.join(writers)}.")
    return writers[path.suffix.lower()]


def escape_formula(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = to_writable_text(value)
    return f"'{text}" if FORMULA_PREFIX.match(text) and not NUMBER.fullmatch(text) else text


def _write_delimited(path: Path, columns: Sequence[str], rows: Rows, types: Types) -> list[str]:
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    # The byte-order mark is what makes Excel read UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(escape_formula, columns))
        writer.writerows(map(escape_formula, cells) for cells in rows)
    return []


def _write_json_lines(path: Path, columns: Sequence[str], rows: Rows, types: Types) -> list[str]:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for cells in rows:
            values = [cell if cell == cell else None for cell in cells]  # JSON has no NaN.
            record = dict(zip(columns, values, strict=True))
            file.write(json.dumps(record, ensure_ascii=False, default=to_text) + "\n")
    return []


def _write_parquet(path: Path, columns: Sequence[str], rows: Rows, types: Types) -> list[str]:
    from pyarrow.parquet import ParquetWriter

    schema = pa.schema(zip(map(to_writable_text, columns), types, strict=True))
    with path.open("wb") as file, ParquetWriter(file, schema) as writer:
        for group in _iter_row_groups(rows, schema):
            writer.write_table(pa.Table.from_batches(group, schema))
    return []


def _iter_row_groups(rows: Rows, schema: pa.Schema) -> Iterator[list[pa.RecordBatch]]:
    """Groups are bounded in bytes, since a row may embed images."""
    group: list[pa.RecordBatch] = []
    size_bytes = 0
    for chunk in batched(rows, CONVERSION_BATCH_ROWS):
        arrays = list(map(_to_array, zip(*chunk, strict=True), schema.types))
        group.append(pa.record_batch(arrays, schema=schema))
        size_bytes += group[-1].nbytes
        if size_bytes >= ROW_GROUP_BYTES:
            yield group
            group, size_bytes = [], 0
    if group:
        yield group


def _to_array(values: Sequence[Any], data_type: pa.DataType) -> pa.Array:
    if data_type == pa.string():  # A column of another format may mix types.
        values = [None if value is None else to_writable_text(value) for value in values]
    return pa.array(values, data_type)
