"""Conversions that apply to a cell of any column."""

import ast
import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

from gramufen import limits

MAX_MARKUP_CHARACTERS = 10 * limits.MAX_TEXT_CHARACTERS
SERIALIZED_VALUE = re.compile(r"""\s*(\{\s*["']|\[\s*["'{\]])""")
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|SPILL!)")
URL_PREFIX = re.compile(r"[a-z]{2,}://|//[\w-]+\.\w|data:|www\.|pic\.twitter\.com/", re.I)
ROUNDED_ID_TEXT = re.compile(r"\d([.,]\d+)?[eE]\+(1[1-9]|2[0-4])")  # Such as 1.58E+18.
EXCEL_EXACT_LIMIT = 10**15  # Excel keeps 15 digits of a number, and a post's id has up to 19.


class Link(str):
    """A workbook cell's text, with its hyperlink's URL."""

    url: str

    def __new__(cls, text: str, url: str) -> "Link":
        link = super().__new__(cls, text)
        link.url = url
        return link


class RoundedInteger(int):
    """An integer that was stored as a float with too few digits to hold it."""


def to_text(value: Any) -> str:
    """A missing value is empty, a nested one is JSON, and binary data is its size."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, skipkeys=True, default=to_text)
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
        return f"<{len(value):,} bytes>"
    is_missing = value is None or value != value  # NaN differs from itself.
    return "" if is_missing else str(value)


def to_writable_text(value: Any) -> str:
    """`to_text`, with lone surrogates escaped. JSON can hold them, and UTF-8 cannot."""
    return to_text(value).encode(errors="backslashreplace").decode()


def is_filled(value: Any) -> bool:
    if isinstance(value, dict | list):
        return bool(value)
    return bool(to_text(value).strip())


def is_rounded_id(value: Any) -> bool:
    """Whether `value` is a long integer whose last digits a spreadsheet or a float dropped."""
    if isinstance(value, str):
        return len(value) < 30 and bool(ROUNDED_ID_TEXT.fullmatch(value))
    is_float = isinstance(value, float | RoundedInteger)
    return is_float and EXCEL_EXACT_LIMIT <= abs(value) < 10**25


def normalize_name(value: Any) -> str:
    """A name or label without case, spacing or separators; 1.0 is 1."""
    text = unicodedata.normalize("NFKC", to_text(value)[:200]).strip().casefold()
    text = re.sub(r"(?<=\d)[.,]0+$", "", text)
    return re.sub(r"[\s_.'\"\ufeff\u200b]|(?<=\w)-", "", text)


def deserialize_cell(value: Any) -> Any:
    """The list or object that JSON or pandas wrote into a cell; any other cell unchanged."""
    if not isinstance(value, str) or len(value) > MAX_MARKUP_CHARACTERS:
        return value
    if SERIALIZED_VALUE.match(value):
        for parse in json.loads, ast.literal_eval:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(parsed := parse(value.strip()), dict | list):
                    return parsed
    return value
