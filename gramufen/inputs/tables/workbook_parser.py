"""Parsing of a workbook in a child process with a memory limit.

calamine allocates every cell of a sheet's bounding box, so one stray cell in a 5 kB file can take
gigabytes, and a failed allocation aborts its process. This file is the child's script, so it
imports nothing from the package.
"""

import io
import pickle
import sys
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

EXIT_DAMAGED, EXIT_PASSWORD = 64, 65
CellIndex = tuple[int, int]  # Row and column, from 0.
# The first column's index, the non-empty rows by index, and the hyperlinks.
ParsedSheet = tuple[int, dict[int, list[Any]], dict[CellIndex, str]]


def parse_workbook(
    content: bytes, sheet_name: str | None, is_xlsx: bool
) -> tuple[list[str], dict[str, ParsedSheet]]:
    """All sheet names, and the sheet `sheet_name` or, if that is None, each visible worksheet."""
    sheets = {}
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        for metadata in book.sheets_metadata:
            if sheet_name is None:
                is_worksheet = metadata.typ == SheetTypeEnum.WorkSheet
                is_selected = is_worksheet and metadata.visible == SheetVisibleEnum.Visible
            else:
                is_selected = metadata.name.casefold() == sheet_name.casefold()
            if is_selected:
                sheet = book.get_sheet_by_name(
                    metadata.name, load_merged_cells=False, load_hyperlinks=is_xlsx
                )
                links = _read_hyperlinks(sheet) if is_xlsx else {}
                sheets[metadata.name] = (sheet.start or (0, 0))[1], _read_rows(sheet), links
        return book.sheet_names, sheets


def _read_rows(sheet: CalamineSheet) -> dict[int, list[Any]]:
    if sheet.start is None:
        return {}
    return {
        index: [value.value if isinstance(value, CellError) else value for value in values]
        for index, values in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True))
        if values.count(None) < len(values)
    }


def _read_hyperlinks(sheet: CalamineSheet) -> dict[CellIndex, str]:
    return {
        link.range[0]: link.target + (f"#{link.location}" if link.location else "")
        for link in sheet.hyperlinks
        if link.target
    }


def main() -> None:
    memory_limit_bytes, *arguments = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":  # Other systems do not enforce the limit.
        import resource

        _, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
        if not 0 <= hard_limit < memory_limit_bytes:
            resource.setrlimit(resource.RLIMIT_AS, (memory_limit_bytes, hard_limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        pickle.dump(parse_workbook(*arguments), sys.stdout.buffer)
    except PasswordError:
        sys.exit(EXIT_PASSWORD)
    except MemoryError:
        raise
    except BaseException:  # A Rust panic is not an Exception.
        sys.exit(EXIT_DAMAGED)


if __name__ == "__main__":
    main()
