"""Detection of the header row. Titles and notes may precede it, but posts never do."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from gramufen import limits
from gramufen.inputs.tables.cells import URL_PREFIX, is_filled, normalize_name, to_text
from gramufen.inputs.tables.columns import POST_ROLES, get_roles
from gramufen.inputs.tables.options import TableOptions
from gramufen.inputs.tables.sheet import Row

MAX_HEADER_ROW = 50
MAX_NAME_WORDS, MAX_NAME_BYTES = 3, 30
# A number, a date, a handle or a file name.
TYPED_VALUE = re.compile(r"[+-]?\d[\d\s.,:/+TZE-]*|@\w+|\S.{0,200}\.[a-z][a-z\d]{2,3}", re.I)


class Header(NamedTuple):
    row: Row
    has_post_column: bool  # For texts, images or claims.
    fits_rows: bool  # Whether the rows below it are split into cells as it is.
    known_name_count: int

    @property
    def rank(self) -> tuple[bool, bool, int, int]:
        """The highest rank decides among candidate rows and delimiters."""
        width = 0 if self.has_post_column else len(self.row.cells)
        return self.has_post_column, self.fits_rows, self.known_name_count, width


def find_header(rows: Iterable[Row], options: TableOptions) -> Header:
    """The first row that names a column of posts, or else the first of the widest rows.

    If that row is itself a post, the result has the number 0 and no names.
    """
    top = list(islice(rows, MAX_HEADER_ROW + (options.header_row or 0)))
    top = [row for row in top if any(map(is_filled, row.cells))]
    if options.header_row is not None or not top:
        return _get_header_at(top, options.header_row or 0, options)

    header = _find_named_header(top, options)
    if header is None:
        widest = max(top, key=lambda row: _measure_width(row.cells))
        header = _get_header_at(top, widest.number, options)
    below = [row for row in top if row.number > header.row.number and row.cells != header.row.cells]
    return _get_header_at(top, 0, options) if _is_post(header, below, options) else header


def has_post_column(names: Iterable[Any], options: TableOptions) -> bool:
    chosen = {normalize_name(options.columns.get(role)) for role in POST_ROLES} - {""}
    return any(normalize_name(name) in chosen or get_roles(name) & {*POST_ROLES} for name in names)


def _find_named_header(top: Sequence[Row], options: TableOptions) -> Header | None:
    best: Header | None = None
    max_width = 0
    for index, row in enumerate(top):
        header = _evaluate_header(row, top[index + 1 :], options)
        width = _measure_width(row.cells)
        is_widest = width > max_width
        if header.has_post_column and best is None:
            # A row as wide as one above it is a post that says "photo", unless it is all names.
            is_all_names = header.known_name_count == sum(map(is_filled, row.cells))
            if is_widest or (is_all_names and width >= min(2, max_width)):
                best = header
        elif header.has_post_column and best and is_widest and header.rank > best.rank:
            best = header  # The first was a title, such as "Claim".
        max_width = max(max_width, width)
    return best


def _get_header_at(top: Sequence[Row], number: int, options: TableOptions) -> Header:
    below = [row for row in top if row.number > number]
    unnamed = Row(number, [None] * max((len(row.cells) for row in below), default=0))
    row = next((row for row in top if row.number == number), unnamed)
    return _evaluate_header(row, below, options)


def _evaluate_header(row: Row, below: Sequence[Row], options: TableOptions) -> Header:
    names = row.cells[: limits.MAX_TABLE_COLUMNS]
    known_name_count = sum(bool(get_roles(name)) or _is_chosen(name, options) for name in names)
    if known_name_count:
        fits_rows = 2 * sum(len(other.cells) > 1 for other in below) >= len(below)
    else:  # Without a known name, the commas of plain sentences must not pass for delimiters.
        fits_rows = all(
            len(other.cells) > 1 and not to_text(other.cells[1]).startswith(" ") for other in below
        )
    fits_rows |= len(names) == 1
    return Header(row, has_post_column(names, options), fits_rows, known_name_count)


def _is_post(header: Header, below: Sequence[Row], options: TableOptions) -> bool:
    """Whether the candidate `header` resembles the rows `below` more than a row of names."""
    cells = [to_text(cell).strip() for cell in header.row.cells[: limits.MAX_TABLE_COLUMNS]]
    if any(_is_chosen(cell, options) for cell in cells):
        return False
    votes = 0
    for index, cell in enumerate(cells):
        column = [to_text(row.cells[index]).strip() for row in below if index < len(row.cells)]
        column = [value for value in column if value]
        # In a post, "photo" or "tweet" is a category, and the values below it are too.
        if has_post_column([cell], options) and not (column and all(map(str.isalpha, column))):
            return False
        if _is_typed(cell) or cell in column:
            votes += 1
        elif cell and column and all(map(_is_typed, column)):
            votes -= 1
    if votes:
        return votes > 0
    return not all(_is_name(cell, max_words=min(len(cells) + 1, MAX_NAME_WORDS)) for cell in cells)


def _is_chosen(name: Any, options: TableOptions) -> bool:
    return normalize_name(name) in {*map(normalize_name, options.columns.values())} - {""}


def _is_typed(text: str) -> bool:
    return bool(URL_PREFIX.match(text) or TYPED_VALUE.fullmatch(text))


def _is_name(text: str, max_words: int) -> bool:
    is_short = (
        len(text.split()) <= max_words and len(text.encode(errors="replace")) <= MAX_NAME_BYTES
    )
    return is_short and not re.search("[!?。，！？,]", text)


def _measure_width(cells: Sequence[Any]) -> int:
    """The filled cells. The first always counts, since pandas and R leave an index unnamed."""
    return 1 + sum(map(is_filled, cells[1:]))
