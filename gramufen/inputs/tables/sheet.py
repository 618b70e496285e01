"""The input and the output of every format's reader."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from gramufen import limits
from gramufen.errors import InputError


@dataclass(frozen=True)
class Snapshot:
    """A file's content, read once, so that saving the file during a run cannot shift its rows."""

    path: Path
    content: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> "Snapshot":
        try:
            with path.open("rb") as file:
                before = os.fstat(file.fileno())
                if before.st_size > limits.MAX_TABLE_BYTES:
                    megabytes = limits.MAX_TABLE_BYTES // 10**6
                    raise InputError(f"{path.name} is over {megabytes} MB. Split it.")
                content = file.read(before.st_size)
                after = os.fstat(file.fileno())
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise InputError(f"There is no table at {path}.") from None
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            raise InputError(f"{path.name} is being written. Try again when it is saved.")
        if not content:
            raise InputError(f"{path.name} is empty.")
        return cls(path, content)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def open_binary(self) -> io.BytesIO:
        return io.BytesIO(self.content)

    def open_text(self, encoding: str) -> TextIO:
        """An undecodable byte becomes U+FFFD, and affects no other row."""
        return io.TextIOWrapper(self.open_binary(), encoding, errors="replace", newline="")


class Row(NamedTuple):
    number: int  # As a spreadsheet counts it; in JSON Lines and chats, the line. It ascends.
    cells: Sequence[Any]
    fault: str | None = None  # Why the cells may not be in their columns.


@dataclass(frozen=True)
class Sheet:
    iter_rows: Callable[[], Iterator[Row]]  # From the top, with any titles and the header.
    header: Row  # Its number is 0 if it is not among the rows.
    is_delimited: bool = False  # Whether a stray delimiter can shift a row's cells.
    has_images: bool = False  # Embedded in a workbook.
    encoding: str | None = None  # Of a text file.
    name: str | None = None  # In a workbook.
    sheet_names: Sequence[str] = ()  # All of the workbook's.
    column_types: Sequence[Any] | None = None  # The Arrow types of a Parquet file.
    notes: Sequence[str] = ()


def check_unpacked_size(file_name: str, size_bytes: int) -> None:
    if size_bytes > limits.MAX_UNPACKED_BYTES:
        megabytes = limits.MAX_UNPACKED_BYTES // 10**6
        raise InputError(f"{file_name} unpacks to over {megabytes} MB. Split it.")


def check_column_count(file_name: str, column_count: int) -> None:
    if column_count > limits.MAX_TABLE_COLUMNS:
        raise InputError(f"{file_name} has over {limits.MAX_TABLE_COLUMNS:,} columns.")
