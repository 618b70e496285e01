"""A Parquet file or directory of any size, streamed from disk."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset
from pyarrow.parquet import ParquetFile

from gramufen.errors import InputError
from gramufen.inputs.tables.options import TableOptions
from gramufen.inputs.tables.parquet import MAX_BATCH_ROWS, create_arrow_sheet
from gramufen.inputs.tables.sheet import Sheet
from gramufen.inputs.tables.table import Table

READ_BUFFER_BYTES = 1 << 20  # Without a buffer, a whole row group is read at once.


class ParquetDataset(Table):
    """It has no snapshot, so a pass over its rows fails if a file has changed since opening."""

    def __init__(self, path: Path, options: TableOptions | None = None) -> None:
        if not path.exists():
            raise InputError(f"There is no table at {path}.")
        if not path.is_dir() and path.suffix.lower() != ".parquet":
            raise InputError(f"{path.name} must be a .parquet file or a directory of them.")
        super().__init__(path.absolute(), options)

    @property
    def size_bytes(self) -> int:
        return sum(size for _, size, _ in self._statuses)

    def compute_digest(self) -> str:
        return hashlib.sha256(repr(self._statuses).encode()).hexdigest()

    def has_file_changed(self) -> bool:
        try:
            return self._read_statuses() != self._statuses
        except OSError:
            return True

    def _check_size(self, character_count: int) -> None:
        """There is no limit."""

    def _open_sheet(self) -> Sheet:
        dataset = pyarrow.dataset.dataset(self.path, format="parquet", partitioning="hive")
        # From each file to the values that its directories name, such as day=2024-02-01.
        self._partitions = {
            fragment.path: pyarrow.dataset.get_partition_keys(fragment.partition_expression)
            for fragment in sorted(dataset.get_fragments(), key=lambda fragment: fragment.path)
        }
        self._statuses = self._read_statuses()
        self._schema = dataset.schema
        return create_arrow_sheet(self._schema, self._iter_batches)

    def _read_statuses(self) -> list[tuple[str, int, int]]:
        statuses = {path: Path(path).stat() for path in self._partitions}
        return [(path, status.st_size, status.st_mtime_ns) for path, status in statuses.items()]

    def _iter_batches(self) -> Iterator[pa.RecordBatch]:
        self._check_unchanged()
        for path, partition in self._partitions.items():
            with ParquetFile(path, buffer_size=READ_BUFFER_BYTES, pre_buffer=False) as file:
                if {*file.schema_arrow.names, *partition} != set(self._schema.names):
                    raise InputError(
                        f"{path} has other columns than the first file of its dataset."
                    )
                for batch in file.iter_batches(MAX_BATCH_ROWS):
                    for name in partition.keys() - batch.schema.names:
                        batch = batch.append_column(name, pa.array([partition[name]] * len(batch)))
                    yield batch.select(self._schema.names)
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        if self.has_file_changed():
            raise InputError(f"{self.path.name} changed during the run, so no output was written.")
