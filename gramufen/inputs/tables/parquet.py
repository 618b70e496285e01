"""Parquet."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gramufen import limits
from gramufen.inputs.tables.options import TableOptions
from gramufen.inputs.tables.sheet import Row, Sheet, Snapshot, check_unpacked_size

MAX_BATCH_ROWS = 256


def open_parquet(file: Snapshot, options: TableOptions) -> Sheet:
    from pyarrow.parquet import ParquetFile

    parquet_file = ParquetFile(file.open_binary())
    groups = list(map(parquet_file.metadata.row_group, range(parquet_file.num_row_groups)))
    sizes = [group.total_byte_size for group in groups]
    value_count = sum(
        group.column(index).num_values for group in groups for index in range(group.num_columns)
    )
    check_unpacked_size(file.name, sum(sizes) + value_count)
    # Every row of a batch could repeat one value as large as its whole row group.
    batch_size = min(MAX_BATCH_ROWS, limits.MAX_UNPACKED_BYTES // max([1, *sizes]))
    return create_arrow_sheet(
        parquet_file.schema_arrow, lambda: ParquetFile(file.open_binary()).iter_batches(batch_size)
    )


def create_arrow_sheet(schema: Any, iter_batches: Callable[[], Iterable[Any]]) -> Sheet:
    """The rows of the record batches that `iter_batches` yields, which have `schema`."""

    def iter_rows() -> Iterator[Row]:
        number = 0
        for batch in iter_batches():
            for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                number += 1
                yield Row(number, cells)

    return Sheet(iter_rows, Row(0, schema.names), column_types=schema.types)
