"""A table of posts, read row by row for scoring, archiving and training."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from gramufen import limits
from gramufen.errors import InputError
from gramufen.inputs.tables.cells import Link, deserialize_cell, is_filled, is_rounded_id, to_text
from gramufen.inputs.tables.columns import (
    POST_ROLES,
    Field,
    find_named_field,
    find_role_fields,
    get_base_name,
    is_wrapper_name,
    iter_filled_keys,
    select_best_named,
)
from gramufen.inputs.tables.dates import infer_date_orders, parse_date, parse_numeric_date
from gramufen.inputs.tables.formats import open_sheet
from gramufen.inputs.tables.header import has_post_column
from gramufen.inputs.tables.image_cells import RowImages, parse_image_cells
from gramufen.inputs.tables.labels import Truth, map_labels
from gramufen.inputs.tables.options import (
    AmbiguousTableError,
    DateOrder,
    Role,
    TableOptions,
    format_choices,
)
from gramufen.inputs.tables.sheet import (
    Row,
    Sheet,
    Snapshot,
    check_column_count,
    check_unpacked_size,
)
from gramufen.inputs.tables.text_cells import parse_text_cell, restore_truncated_text

MAX_FIELD_COUNT = 5_000  # Some exports use ids as keys.
OVERFLOW_FAULT = "This row has more cells than the header: a separator needs quotes around it."
EMBEDDED_IMAGES_NOTE = (
    "Pictures inside a workbook aren't read. Save them as files and name those in a column."
)
FieldKey = tuple[int, tuple[str, ...]]  # A column's index and the keys within its cells.


class Table:
    """A snapshot of a file, validated in full on opening so that no long run fails midway."""

    def __init__(
        self, path: Path, options: TableOptions | None = None, max_rows: int = limits.MAX_TABLE_ROWS
    ) -> None:
        self.path = path
        self.options = options or TableOptions()
        self._max_rows = max_rows
        self._fields_by_role: dict[Role, list[Field]] = {}
        try:
            self.sheet = self._open_sheet()
            self.notes = self._describe_sheet()  # How the file was read, for display.
            self._scan_rows()
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Each format's library raises its own types.
            raise InputError(
                f"{path.name} is damaged or is not really a {path.suffix} file. Save it again."
            ) from error
        self._check_columns()

    def __len__(self) -> int:
        return self._row_count

    def __iter__(self) -> Iterator[Row]:
        """Rows as wide as `columns`. Empty rows and repeats of the header are skipped."""
        for row in self._iter_body():
            padding = [None] * (len(self.columns) - len(row.cells))
            yield Row(row.number, [*row.cells, *padding], row.fault)

    @property
    def size_bytes(self) -> int:
        return len(self._snapshot.content)

    @property
    def filled_columns(self) -> list[str]:
        """The names of the columns and nested fields that hold a value in any row."""
        return [field.name for field in self.fields if field in self._filled_fields]

    def compute_digest(self) -> str:
        """It changes whenever the content does."""
        return hashlib.sha256(self._snapshot.content).hexdigest()

    def has_file_changed(self) -> bool:
        """Whether the file now differs from the rows that this table yields."""
        try:
            return Snapshot.read(self.path) != self._snapshot
        except InputError:
            return True

    def has_role(self, role: Role) -> bool:
        """Raises `AmbiguousTableError` if several columns could fill `role`."""
        return bool(self._get_fields(role))

    def get_column_name(self, role: Role) -> str | None:
        return next((field.name for field in self._get_fields(role)), None)

    def get_cell(self, row: Row, role: Role) -> Any:
        values = self._get_values(row, role)
        return next(filter(is_filled, values), values[-1] if values else None)

    def get_text(self, row: Row, role: Role) -> str:
        value = self.get_cell(row, role)
        if role in ("text", "claim"):
            return restore_truncated_text(parse_text_cell(value), row.cells)
        if role == "url" and isinstance(value, Link):
            return value.url
        return to_text(value).strip()

    def get_images(self, row: Row) -> RowImages:
        """The row's images, and then its videos."""
        images = parse_image_cells(self._get_values(row, "image"), self._get_values(row, "video"))
        if self.sheet.has_images and self.has_role("image") and not images.sources:
            return RowImages(note=EMBEDDED_IMAGES_NOTE)
        return images

    def get_date(self, row: Row) -> str | None:
        """YYYY-MM-DD. The whole column decides whether the day or the month comes first."""
        value = self.get_cell(row, "date")
        try:
            return parse_date(value, self._date_orders)
        except InputError as error:
            if self.options.date_order or not parse_numeric_date(to_text(value).strip()):
                raise
            raise InputError(f"{error} Or give its order with --date-order.") from None

    def get_extra_cells(self, row: Row, roles: Iterable[Role]) -> dict[str, str]:
        """The text of each filled cell whose column fills none of `roles`, by column name."""
        fields = [field for role in roles for field in self._get_fields(role)]
        used = {field.column_index for field in fields if not field.keys}
        return {
            name: cell.url if isinstance(cell, Link) else to_text(cell).strip()
            for index, (name, cell) in enumerate(zip(self.columns, row.cells, strict=True))
            if index not in used and is_filled(cell)
        }

    def map_labels(self, strict: bool = True) -> dict[str, Truth]:
        """From each label as written to "fake" or "real". Those that are neither are absent."""
        column = self.get_column_name("label")
        if column is None:
            return {}
        labels = {self.get_text(row, "label") for row in self if not row.fault}
        return map_labels(column, labels, self.options, strict)

    def _open_sheet(self) -> Sheet:
        self._snapshot = Snapshot.read(self.path)
        return open_sheet(self._snapshot, self.options)

    def _check_size(self, character_count: int) -> None:
        if self._row_count > self._max_rows:
            raise InputError(f"{self.path.name} has over {self._max_rows:,} rows. Split it.")
        check_unpacked_size(self.path.name, character_count)  # Many rows can share one stored text.

    @cached_property
    def _date_orders(self) -> Collection[DateOrder]:
        if self.options.date_order:
            return [self.options.date_order]
        return infer_date_orders(self.get_cell(row, "date") for row in self if not row.fault)

    def _get_values(self, row: Row, role: Role) -> list[Any]:
        return [field.get_value(row.cells) for field in self._get_fields(role)]

    def _get_fields(self, role: Role) -> list[Field]:
        if role not in self._fields_by_role:
            name = self.options.columns.get(role)
            if name is not None:
                fields = [find_named_field(self.fields, role, name)] if name else []
            elif role == "video" and self.options.columns.get("image") == "":
                fields = []  # `--column image=` means the text alone.
            else:
                fields = find_role_fields(self.fields, self._filled_fields, role)
            self._fields_by_role[role] = fields
        return self._fields_by_role[role]

    def _check_columns(self) -> None:
        for role in self.options.columns:
            self._get_fields(role)
        for role in POST_ROLES:
            if self.options.columns.get(role) or select_best_named(self.fields, role):
                return
        first_row = next(iter(self))
        if not self.filled_columns:
            raise InputError(f"No row of {self.path.name} can be read. {first_row.fault}")
        samples = {
            field.name: to_text(field.get_value(first_row.cells))
            for field in self.fields
            if not field.base_name
        }
        question = (
            f"{self.path.name} has no header with a 'text' or an 'image' column. "
            "Another column may hold the text."
        )
        raise AmbiguousTableError(question, "text", self.filled_columns, samples=samples)

    def _scan_rows(self) -> None:
        """Count the rows, enforce the limits, and find the columns and the nested fields."""
        header = [to_text(name) for name in _trim_cells(self.sheet.header.cells)]
        # JSON inside a cell is deserialized only where the post could be.
        wrapper_indices = {index for index, name in enumerate(header) if is_wrapper_name(name)}
        filled_keys: dict[FieldKey, None] = {}
        rounded_indices: set[int] = set()
        column_count = len(header)
        self._row_count = character_count = damaged_row_count = 0
        is_ascii = True
        for row in self._iter_body():
            content = "".join(map(to_text, row.cells))
            self._row_count += 1
            character_count += len(content)
            column_count = max(column_count, len(row.cells))
            self._check_size(character_count)
            check_column_count(self.path.name, column_count)
            damaged_row_count += "\ufffd" in content
            is_ascii &= content.isascii() or not self.sheet.is_delimited
            rounded_indices.update(i for i, cell in enumerate(row.cells) if is_rounded_id(cell))
            if not row.fault and len(filled_keys) < MAX_FIELD_COUNT:
                filled_keys.update(dict.fromkeys(_iter_field_keys(row.cells, wrapper_indices)))
        if not self._row_count:
            raise InputError(f"{self.path.name} needs a header and rows below it. It has no rows.")

        header += [""] * (column_count - len(header))
        self.columns = deduplicate_names(header)
        self._create_fields(header, filled_keys)
        if self.sheet.encoding and not self.sheet.encoding.startswith("utf") and not is_ascii:
            self.notes.append(f"The file was read as {self.sheet.encoding}.")
        if damaged_row_count:
            self.notes.append(
                f"Rows with a damaged character, shown as \ufffd: {damaged_row_count:,}."
            )
        if rounded_indices:
            names = format_choices([self.columns[index] for index in sorted(rounded_indices)])
            self.notes.append(
                f"Excel or another program may have rounded the long numbers in {names}. "
                "If they are ids, export them as text."
            )

    def _create_fields(self, header: list[str], filled_keys: Collection[FieldKey]) -> None:
        column_keys: list[FieldKey] = [(index, ()) for index in range(len(header))]
        self.fields = []
        for index, keys in dict.fromkeys([*column_keys, *filled_keys]):
            path = "".join(f".{key}" for key in keys)
            base_name = get_base_name(header[index] + path)
            self.fields.append(Field(self.columns[index] + path, base_name, index, keys))
        self._filled_fields = {
            field for field in self.fields if (field.column_index, field.keys) in filled_keys
        }

    def _describe_sheet(self) -> list[str]:
        notes = list(self.sheet.notes)
        if len(self.sheet.sheet_names) > 1:
            notes.append(f"Only the sheet {self.sheet.name!r} was read.")
        header = self.sheet.header
        if self.options.header_row is None:
            first_row = next((r for r in self.sheet.iter_rows() if _trim_cells(r.cells)), header)
            if first_row.number < header.number:
                notes.append(
                    f"The header is row {header.number}; what stands above it was skipped."
                )
            elif not _trim_cells(header.cells):
                notes.append("The table has no header, so its first row was read as a post.")
            elif header.number and not has_post_column(header.cells, TableOptions()):
                notes.append(f"Row {header.number} was read as the header, and not as a post.")
        if self.sheet.has_images:
            notes.append(EMBEDDED_IMAGES_NOTE)
        return notes

    def _iter_body(self) -> Iterator[Row]:
        header = self.sheet.header
        names = _trim_cells(header.cells)
        for row in self.sheet.iter_rows():
            cells = _trim_cells(row.cells)
            repeats_header = len(cells) > 1 and cells == names
            # Programs join a Parquet table with its results by position, so it keeps every row.
            is_filler = (not cells or repeats_header) and self.sheet.column_types is None
            if row.number <= header.number or is_filler:
                continue
            if self.sheet.is_delimited and len(cells) > len(header.cells):
                # Past the limit on columns, the last cell takes the rest of the row.
                last = limits.MAX_TABLE_COLUMNS - 1
                if len(cells) > last:
                    cells[last:] = [" ".join(cells[last:])]
                yield Row(row.number, cells, row.fault or OVERFLOW_FAULT)
            else:
                yield Row(row.number, [*cells, *row.cells[len(cells) : len(names)]], row.fault)


def deduplicate_names(names: Sequence[str], reserved: Collection[str] = ()) -> list[str]:
    """A name that is missing, repeated or in `reserved` gets its column's number appended."""
    unique_names: list[str] = []
    for number, original in enumerate(names, start=1):
        name = original or f"column_{number}"
        while name in unique_names or name in reserved:
            name = f"{name}_{number}"
        unique_names.append(name)
    return unique_names


def _iter_field_keys(cells: Sequence[Any], wrapper_indices: Collection[int]) -> Iterator[FieldKey]:
    for index, cell in enumerate(cells):
        for keys in iter_filled_keys(deserialize_cell(cell) if index in wrapper_indices else cell):
            yield index, keys


def _trim_cells(cells: Sequence[Any]) -> list[Any]:
    """Without trailing blank cells. An empty list or object is a value."""
    end = len(cells)
    while end and not isinstance(cells[end - 1], dict | list) and not is_filled(cells[end - 1]):
        end -= 1
    return list(cells[:end])
