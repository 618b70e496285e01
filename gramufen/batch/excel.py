"""Rows to an Excel workbook. Dates stay dates, links stay links, and text is never a formula."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from gramufen.inputs.tables.cells import EXCEL_EXACT_LIMIT, Link, to_writable_text

MAX_CELL_UNITS = 32_767  # Of UTF-16, in which an emoji takes two.
MAX_LINK_COUNT = 65_530  # On a sheet.
MAX_LINK_LENGTH = 2_000
WEB_LINK = re.compile(r"(https?|ftps?)://|mailto:|file://")
DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
OVERFLOW_SHEET_NAME = "Continued"


def write_excel(
    path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]], types: Sequence[Any]
) -> list[str]:
    buffer = BytesIO()  # On a full disk, a ZipFile on disk would print a traceback.
    with TemporaryDirectory(prefix=".", dir=path.parent) as temporary_directory:
        try:
            with Workbook(buffer, {"constant_memory": True, "tmpdir": temporary_directory}) as book:
                sheet = ResultSheet(book, columns)
                for cells in rows:
                    sheet.append(cells)
                sheet.finish()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError, which has the errno.
    path.write_bytes(buffer.getbuffer())
    if sheet.overflow_sheet is None:
        return []
    return [f"Cells too long for Excel carry on in the sheet {OVERFLOW_SHEET_NAME!r}."]


class ResultSheet:
    def __init__(self, book: Workbook, columns: Sequence[str]) -> None:
        self.overflow_sheet: Worksheet | None = None
        self._book = book
        self._sheet = book.add_worksheet("Results")
        self._formats = {
            date_type: book.add_format({"num_format": code})
            for date_type, code in DATE_FORMATS.items()
        }
        self._column_count = len(columns)
        self._row = self._overflow_row = self._link_count = 0
        self._sheet.set_column(
            0, self._column_count - 1, 19
        )  # In a narrower column a date shows as ####.
        self._sheet.freeze_panes(1, 0)
        self.append(columns)

    def append(self, cells: Sequence[Any]) -> None:
        for column, value in enumerate(cells):
            self._write(column, value)
        self._row += 1

    def finish(self) -> None:
        self._sheet.autofilter(0, 0, self._row - 1, self._column_count - 1)

    def _write(self, column: int, value: Any) -> None:
        index = self._row, column
        if isinstance(value, bool):
            self._sheet.write_boolean(*index, value)
        elif (
            isinstance(value, int | float | Decimal)
            and -EXCEL_EXACT_LIMIT < value < EXCEL_EXACT_LIMIT
        ):
            self._sheet.write_number(*index, value)
        elif date_type := _get_date_type(value):
            self._sheet.write_datetime(*index, value, self._formats[date_type])
        elif text := to_writable_text(value):
            first, *rest = _split_to_cell_size(text)
            style = None
            if isinstance(value, Link) and len(value.url) <= MAX_LINK_LENGTH:
                style = self._write_link(column, value.url)
            _write_text(self._sheet, *index, first, style)
            for part in rest:
                self._write_overflow(column, part)

    def _write_link(self, column: int, url: str) -> Any:
        """Make the cell open `url`, and return the style for its text."""
        self._link_count += 1
        if self._link_count > MAX_LINK_COUNT:
            return None
        self._sheet.write_url(self._row, column, url if WEB_LINK.match(url) else f"external:{url}")
        return self._book.get_default_url_format()

    def _write_overflow(self, column: int, part: str) -> None:
        if self.overflow_sheet is None:
            self.overflow_sheet = self._book.add_worksheet(OVERFLOW_SHEET_NAME)
            self.overflow_sheet.write_row(0, 0, ["cell", "carries on with"])
        self._overflow_row += 1
        self.overflow_sheet.write_string(
            self._overflow_row, 0, xl_rowcol_to_cell(self._row, column)
        )
        _write_text(self.overflow_sheet, self._overflow_row, 1, part, None)


def _write_text(sheet: Worksheet, row: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its XML.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, style)


def _get_date_type(value: Any) -> type | None:
    """None also for what Excel cannot hold: a time zone, or a year before 1900."""
    if getattr(value, "tzinfo", None) or getattr(value, "year", 1900) < 1900:
        return None
    return next((date_type for date_type in DATE_FORMATS if isinstance(value, date_type)), None)


def _split_to_cell_size(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        units = text[start : start + MAX_CELL_UNITS].encode("utf-16-le")[: 2 * MAX_CELL_UNITS]
        part = units.decode(
            "utf-16-le", errors="ignore"
        )  # A split surrogate pair goes to the next part.
        yield part
        start += len(part)
