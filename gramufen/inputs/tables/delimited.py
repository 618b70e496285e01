"""CSV and TSV."""

import csv
import importlib.util
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from types import ModuleType
from typing import TextIO

from gramufen import limits
from gramufen.inputs.tables.encoding import detect_encoding
from gramufen.inputs.tables.header import find_header
from gramufen.inputs.tables.options import AmbiguousTableError, TableOptions
from gramufen.inputs.tables.sheet import Row, Sheet, Snapshot

DELIMITERS = "\t,;|"  # With one column the tab wins, so that a post keeps its commas.
UNPAIRED_QUOTES_FAULT = (
    "This row's quotation marks do not pair up. Put the whole cell in quotes and double those "
    'inside it ("").'
)
MAX_REREAD_LINES = 100_000  # After unpaired quotes, in addition to twice the lines consumed.


@cache
def load_csv_module() -> ModuleType:
    """A private instance of the csv parser, because its field size limit is a global."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    parser = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(limits.MAX_TABLE_BYTES)
    return parser


class RewindableLines:
    """An iterator over a file's lines that can rewind within the current row."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._pushed_back: deque[str] = deque()
        self.row_lines: list[str] = []

    def __iter__(self) -> "RewindableLines":
        return self

    def __next__(self) -> str:
        line = self._pushed_back.popleft() if self._pushed_back else next(self._file)
        self.row_lines.append(line)
        return line

    def rewind_to_second_line(self) -> None:
        self._pushed_back.extendleft(reversed(self.row_lines[1:]))
        del self.row_lines[1:]


@dataclass(frozen=True)
class DelimitedReader:
    file: Snapshot
    encoding: str
    delimiter: str
    quoted: bool | None  # None reads as True, but was not the user's choice.
    skip_initial_space: bool = False

    def iter_rows(self) -> Iterator[Row]:
        """A row whose quotes do not pair up is one line, and absorbs no other row."""
        parser = load_csv_module()
        lines = RewindableLines(self.file.open_text(self.encoding))
        reader = parser.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_NONE if self.quoted is False else csv.QUOTE_MINIMAL,
            skipinitialspace=self.skip_initial_space,
            strict=True,
        )
        line_count = 0
        for number in count(1):
            try:
                yield Row(number, next(reader))
            except StopIteration:
                return
            except parser.Error:
                if reader.line_num > 3 * line_count + MAX_REREAD_LINES + len(lines.row_lines):
                    raise self.create_quoting_error(number) from None
                lines.rewind_to_second_line()
                cells = lines.row_lines[0].rstrip("\r\n").split(self.delimiter)
                yield Row(number, cells, UNPAIRED_QUOTES_FAULT)
            line_count += len(lines.row_lines)
            lines.row_lines.clear()

    def create_quoting_error(self, row_number: int) -> AmbiguousTableError:
        if self.quoted:
            question = f"The quotation marks in {self.file.name} do not enclose its cells."
            return AmbiguousTableError(question, "quotes", ["text"])
        question = (
            f"The quoting in {self.file.name} is ambiguous at row {row_number}: quotation marks "
            "may enclose cells that span lines, or be only text."
        )
        return AmbiguousTableError(question, "quotes", ["enclose", "text"])


def open_delimited(file: Snapshot, options: TableOptions) -> Sheet:
    encoding = detect_encoding(file, options.encoding)
    readers = [
        DelimitedReader(file, encoding, delimiter, options.quoted)
        for delimiter in options.delimiter or DELIMITERS
    ]
    candidates = [(reader, find_header(reader.iter_rows(), options)) for reader in readers]
    reader, header = max(candidates, key=lambda candidate: candidate[1].rank)
    names = header.row.cells

    if len(names) > 1 and all(name and name.startswith(" ") for name in names[1:]):
        reader = replace(reader, skip_initial_space=True)
    if options.quoted is None and reader.delimiter == "\t" and not _is_quoted(reader, len(names)):
        reader = replace(reader, quoted=False)
    header = find_header(reader.iter_rows(), options)
    return Sheet(reader.iter_rows, header.row, is_delimited=True, encoding=encoding)


def _is_quoted(reader: DelimitedReader, column_count: int) -> bool:
    """Many tools write tab-separated files without quoting, and then two stray marks can pair."""
    has_unpaired_quotes = has_multiline_cell = False
    ambiguous_numbers = []  # Of rows with a cell that could be several rows.
    for row in reader.iter_rows():
        has_unpaired_quotes |= bool(row.fault)
        for cell in row.cells:
            if "\n" not in cell and "\r" not in cell:
                continue
            could_be_rows = "\t" in cell if column_count > 1 else reader.file.suffix != ".csv"
            if could_be_rows:
                ambiguous_numbers.append(row.number)
            else:
                has_multiline_cell = True
    if has_multiline_cell:
        return True
    if ambiguous_numbers and not has_unpaired_quotes:
        raise reader.create_quoting_error(ambiguous_numbers[0])
    return not has_unpaired_quotes
