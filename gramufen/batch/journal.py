"""The results so far, as an append-only Arrow stream, so that an interrupted run resumes."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from gramufen import __version__
from gramufen.batch.posts import has_media_column, read_post
from gramufen.batch.results import RESULT_SCHEMA, merge_batches
from gramufen.inputs.tables.image_names import ImageFinder
from gramufen.inputs.tables.table import Table
from gramufen.storage import translate_write_errors, write_atomically

START_TIME_KEY = b"start_time"


def compute_run_id(table: Table, *settings: object) -> str:
    """Runs with equal ids give equal results. `settings` identify the model and the archives."""
    options = replace(table.options, fake_labels=(), real_labels=())  # Labels change no score.
    key = repr((__version__, table.compute_digest(), options, settings))
    return hashlib.sha256(key.encode()).hexdigest()[:8]


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.batches: list[pa.RecordBatch] = []

    def resume(self, table: Table, find_image: ImageFinder) -> set[int]:
        """Start appending, and return the numbers of the rows whose earlier results are valid.

        A row that failed, or whose image has changed, must be scored again.
        """
        schema = RESULT_SCHEMA.with_metadata({START_TIME_KEY: str(time.time())})
        earlier_start_time, batches = self._read()
        results = merge_batches(batches)
        results = results.filter(results["error"].is_null())
        numbers = set(results["row_number"].to_pylist())
        for row in table if numbers and has_media_column(table) else ():
            if row.number in numbers:
                post = read_post(table, row, find_image)
                if post.error or _is_any_modified(post.images, since=earlier_start_time):
                    numbers.remove(row.number)
        is_valid = [number in numbers for number in results["row_number"].to_pylist()]
        self.batches = results.filter(pa.array(is_valid, pa.bool_())).to_batches()
        with write_atomically(self.path) as temporary_path, temporary_path.open("wb") as file:
            for message in schema, *self.batches:
                file.write(message.serialize())
        return numbers

    def append(self, batch: pa.RecordBatch) -> None:
        with translate_write_errors(self.path), self.path.open("ab") as file:
            file.write(batch.serialize())
        self.batches.append(batch)

    def _read(self) -> tuple[float, list[pa.RecordBatch]]:
        """The earlier run's start time, and its batches up to one that a crash truncated."""
        start_time, batches = 0.0, []
        with suppress(OSError, pa.ArrowException), self.path.open("rb") as file:
            reader = pa.ipc.open_stream(file)
            start_time = float(reader.schema.metadata[START_TIME_KEY])
            for batch in reader if reader.schema.equals(RESULT_SCHEMA) else ():
                batch.validate(full=True)
                batches.append(batch)
        return start_time, batches


def _is_any_modified(images: Iterable[Path | bytes], since: float) -> bool:
    statuses = [image.stat() for image in images if isinstance(image, Path)]
    return any(max(status.st_mtime, status.st_ctime) > since for status in statuses)
