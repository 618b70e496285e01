"""JSON and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from gramufen.errors import InputError
from gramufen.inputs.tables.encoding import detect_encoding
from gramufen.inputs.tables.json_exports import (
    ESCAPED_UTF8_BYTES,
    complete_record,
    decode_meta_strings,
)
from gramufen.inputs.tables.json_layouts import find_lists, find_posts_key, parse_data_frame
from gramufen.inputs.tables.options import TableOptions
from gramufen.inputs.tables.sheet import Row, Sheet, Snapshot, check_column_count

DocumentReader = Callable[[], Iterator[tuple[int, Any]]]  # Yields line numbers and documents.
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
SCRIPT_PREFIX = re.compile(r"\Awindow\.[\w.]+ = ")  # X's archives are scripts.
NON_OBJECT_FAULT = "This row is not a JSON object."


def open_json(file: Snapshot, options: TableOptions) -> Sheet:
    encoding = detect_encoding(file, options.encoding)
    iter_documents = _create_document_reader(file, encoding, options)
    is_mojibake = bool(ESCAPED_UTF8_BYTES.search(file.content))

    def iter_items() -> Iterator[tuple[int, Any]]:
        for line_number, document in iter_documents():
            for item in document if isinstance(document, list) else [document]:
                yield line_number, complete_record(item)

    _, first = next(iter_items(), (0, None))
    documents = [document for _, document in islice(iter_documents(), 2)]
    is_whole_file = file.suffix not in JSON_LINES_SUFFIXES and documents == [first]
    key = find_posts_key(file.name, first, is_whole_file, options)

    def iter_records() -> Iterator[tuple[int, Any]]:
        number = 0
        for line_number, item in iter_items():
            for record in [item] if key is None else find_lists(item).get(key, [item]):
                number = max(line_number, number + 1)
                record = complete_record(record)
                yield number, decode_meta_strings(record) if is_mojibake else record

    columns: dict[str, Any] = {}
    for _, record in iter_records():
        if isinstance(record, dict):
            columns.update(dict.fromkeys(record))
            check_column_count(file.name, len(columns))

    def iter_rows() -> Iterator[Row]:
        for number, record in iter_records():
            if isinstance(record, dict):
                yield Row(number, [record.get(column) for column in columns])
            else:
                yield Row(number, [record], NON_OBJECT_FAULT)

    return Sheet(iter_rows, Row(0, list(columns)), encoding=encoding)


def _create_document_reader(file: Snapshot, encoding: str, options: TableOptions) -> DocumentReader:
    """A reader of one document per line, or of the whole file as one document."""

    def iter_lines() -> Iterator[tuple[int, Any]]:
        for line_number, line in enumerate(file.open_text(encoding), start=1):
            if line.strip():
                yield line_number, _parse_line(line.strip().strip("\ufeff,"))

    has_lines_suffix = file.suffix in JSON_LINES_SUFFIXES
    first_lines = [document for _, document in islice(iter_lines(), 2)]
    starts_with_document = not first_lines or isinstance(first_lines[0], dict | list)
    if starts_with_document and (len(first_lines) != 1 or has_lines_suffix):
        return iter_lines
    try:
        document = json.loads(SCRIPT_PREFIX.sub("", file.open_text(encoding).read()), strict=False)
    except json.JSONDecodeError as error:
        if has_lines_suffix:
            return iter_lines
        raise InputError(
            f"{file.name} is not valid JSON at line {error.lineno}, column {error.colno}."
        ) from None
    if isinstance(document, dict):
        document = parse_data_frame(document, options) or document
    return lambda: iter([(1, document)])


def _parse_line(line: str) -> Any:
    """A line that is not JSON stays a string."""
    try:
        return json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return line
