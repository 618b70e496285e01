"""Excel and OpenDocument workbooks."""

import pickle
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from decimal import Decimal
from typing import Any

from gramufen.errors import InputError
from gramufen.inputs.tables import workbook_parser
from gramufen.inputs.tables.cells import EXCEL_EXACT_LIMIT, Link, RoundedInteger, to_text
from gramufen.inputs.tables.header import find_header
from gramufen.inputs.tables.options import AmbiguousTableError, TableOptions
from gramufen.inputs.tables.sheet import (
    Row,
    Sheet,
    Snapshot,
    check_column_count,
    check_unpacked_size,
)
from gramufen.inputs.tables.workbook_parser import ParsedSheet

IMAGE_DIRECTORIES = ("xl/media/", "Pictures/")
# A zero-padded format, a link formula, or an integer that a float cannot hold.
NEEDS_SECOND_PASS = re.compile(rb'formatCode="00|HYPERLINK\(|v>-?\d{16,}<')
LINK_FORMULA = re.compile(r'=HYPERLINK\("([^"]+)"', re.I)
# The parser's memory limit. A dense sheet needs a few times its unpacked size.
BASE_MEMORY_BYTES, MAX_MEMORY_BYTES = 400_000_000, 3_000_000_000
MEMORY_PER_UNPACKED_BYTE = 30


def open_workbook(file: Snapshot, options: TableOptions) -> Sheet:
    part_sizes = _read_part_sizes(file)
    unpacked_size = sum(part_sizes.values()) or len(file.content)
    check_unpacked_size(file.name, unpacked_size)
    is_xlsx = "xl/workbook.xml" in part_sizes
    sheet_names, sheets = _run_parser(file, unpacked_size, options.sheet, is_xlsx)
    if not sheets:
        question = f"{file.name} has no sheet {options.sheet!r}."
        if options.sheet is None:
            question = f"{file.name} has no visible worksheet."
        raise AmbiguousTableError(
            question, "sheet", sheet_names, is_value_rejected=options.sheet is not None
        )

    name = _choose_sheet(file, sheets, options)
    sheet = sheets[name]
    check_column_count(file.name, _count_columns(sheet))
    if is_xlsx and _needs_second_pass(file):
        _apply_cell_details(file, name, sheet)
    return Sheet(
        lambda: _iter_rows(sheet),
        find_header(_iter_rows(sheet), options).row,
        has_images=any(part.startswith(IMAGE_DIRECTORIES) for part in part_sizes),
        name=name,
        sheet_names=sheet_names,
    )


def _read_part_sizes(file: Snapshot) -> dict[str, int]:
    if not zipfile.is_zipfile(file.open_binary()):
        return {}
    with zipfile.ZipFile(file.open_binary()) as archive:
        return {part.filename: part.file_size for part in archive.infolist()}


def _run_parser(
    file: Snapshot, unpacked_size: int, sheet_name: str | None, is_xlsx: bool
) -> tuple[list[str], dict[str, ParsedSheet]]:
    limit = min(BASE_MEMORY_BYTES + MEMORY_PER_UNPACKED_BYTE * unpacked_size, MAX_MEMORY_BYTES)
    process = subprocess.run(
        [sys.executable, "-P", workbook_parser.__file__],
        input=pickle.dumps((limit, file.content, sheet_name, is_xlsx)),
        capture_output=True,
    )
    if process.returncode == workbook_parser.EXIT_PASSWORD:
        raise InputError(f"{file.name} has a password. Save a copy without one.")
    if process.returncode == workbook_parser.EXIT_DAMAGED:
        raise ValueError("calamine cannot parse the file.")
    if process.returncode:
        raise InputError(
            f"A sheet of {file.name} spans too many cells to read in {limit // 10**6:,} MB. A "
            "stray cell far from the table causes this: press Ctrl+End in each sheet to find it."
        )
    return pickle.loads(process.stdout)


def _choose_sheet(file: Snapshot, sheets: Mapping[str, ParsedSheet], options: TableOptions) -> str:
    filled = [name for name, (_, rows, _) in sheets.items() if len(rows) > 1]
    with_posts = [
        name for name in filled if find_header(_iter_rows(sheets[name]), options).has_post_column
    ]
    candidates = with_posts or filled or list(sheets)[:1]
    if len(candidates) > 1:
        question = f"Several sheets of {file.name} could hold the posts."
        raise AmbiguousTableError(question, "sheet", candidates)
    return candidates[0]


def _count_columns(sheet: ParsedSheet) -> int:
    return len(next(iter(sheet[1].values()), ()))


def _iter_rows(sheet: ParsedSheet) -> Iterator[Row]:
    first_column, rows, links = sheet
    for index, values in rows.items():
        cells = list(map(_convert_number, values))
        for offset in range(len(cells)) if links else ():
            if url := links.get((index, first_column + offset)):
                cells[offset] = Link(to_text(cells[offset]), url)
        yield Row(index + 1, cells)


def _convert_number(value: Any) -> Any:
    if not isinstance(value, float) or not value.is_integer():
        return value
    if abs(value) < EXCEL_EXACT_LIMIT:
        return int(value)
    return RoundedInteger(Decimal(repr(value)))  # It gains no digits that the sheet lacks.


def _needs_second_pass(file: Snapshot) -> bool:
    with zipfile.ZipFile(file.open_binary()) as archive:
        parts = [name for name in archive.namelist() if re.match("xl/(styles|worksheets)", name)]
        return any(NEEDS_SECOND_PASS.search(archive.read(part)) for part in parts)


def _apply_cell_details(file: Snapshot, name: str, sheet: ParsedSheet) -> None:
    """Add what calamine drops: HYPERLINK formulas, zero padding, and the digits of long ids."""
    import openpyxl

    first_column, rows, links = sheet
    if not rows:
        return
    with closing(openpyxl.load_workbook(file.open_binary(), read_only=True)) as book:
        detailed_rows = book[name].iter_rows(
            min_row=1,
            max_row=max(rows) + 1,
            min_col=first_column + 1,
            max_col=first_column + _count_columns(sheet),
        )
        for index, cells in enumerate(detailed_rows):
            for offset, cell in enumerate(cells if index in rows else ()):
                value = _convert_number(rows[index][offset])
                if formula := LINK_FORMULA.match(to_text(cell.value)):
                    links[index, first_column + offset] = formula[1]
                elif isinstance(value, RoundedInteger) and isinstance(cell.value, int):
                    # Excel itself replaces the digits after the 15th with zeros.
                    if len(str(abs(cell.value)).rstrip("0")) > 15:
                        rows[index][offset] = cell.value
                elif type(value) is int and re.fullmatch("00+", cell.number_format or ""):
                    rows[index][offset] = f"{value:0{len(cell.number_format)}}"
