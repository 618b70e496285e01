"""A resumable run of an engine over a table, from the checks on the output to its writing."""

from functools import partial
from pathlib import Path

import pyarrow as pa
from tqdm import tqdm

from gramufen.batch.engine import Engine
from gramufen.batch.journal import Journal, compute_run_id
from gramufen.batch.output import PartialOutput, check_output_path, record_output, write_results
from gramufen.batch.posts import has_media_column, iter_post_batches
from gramufen.batch.results import collect_results, merge_batches
from gramufen.errors import InputError
from gramufen.inputs.tables.image_names import create_directory_finder
from gramufen.inputs.tables.table import Table

# An interruption loses one batch, which is under a minute of work at these sizes.
TEXT_BATCH_SIZE, IMAGE_BATCH_SIZE = 256, 64
GPU_BATCH_FACTOR = 16


class ScoringJob:
    def __init__(
        self, table: Table, image_directory: Path, output_path: Path, overwrite: bool
    ) -> None:
        check_output_path(table, output_path, overwrite)
        self.table = table
        self.image_directory = image_directory.absolute()
        self.output_path = output_path
        self.overwrite = overwrite
        self._journal: Journal | None = None
        self._partial_output: PartialOutput | None = None

    def score(self, engine: Engine, batch_size: int | None = None) -> pa.Table:
        """The results of all rows. Those that an interrupted run saved are not scored again."""
        table, output_path = self.table, self.output_path
        if batch_size is None:
            batch_size = IMAGE_BATCH_SIZE if has_media_column(table) else TEXT_BATCH_SIZE
            batch_size *= GPU_BATCH_FACTOR if engine.has_gpu else 1
        run_id = compute_run_id(
            table, output_path.name, engine.state, self.image_directory.resolve()
        )
        stem = f"{output_path.stem}.partial-{run_id}"
        find_image = create_directory_finder(self.image_directory)
        self._journal = journal = Journal(output_path.with_name(f".{stem}.arrows"))
        done_numbers = journal.resume(table, find_image)
        if engine.preserves_order:
            path = output_path.with_name(f"{stem}.csv")
            self._partial_output = PartialOutput(table, path, merge_batches(journal.batches))

        read_batches = partial(iter_post_batches, table, find_image, batch_size, done_numbers)
        with tqdm(initial=len(done_numbers), total=len(table), unit="post") as progress:
            for batch in engine.score(read_batches) if len(done_numbers) < len(table) else ():
                journal.append(batch)
                if self._partial_output:
                    self._partial_output.append(batch)
                progress.update(len(batch))
        results = collect_results(journal.batches)
        if len(results) != len(table):
            raise RuntimeError(f"The engine returned {len(results)} of {len(table)} rows.")
        return results

    def describe_progress(self) -> str:
        return f"{self._partial_output.path} has the rows so far. " if self._partial_output else ""

    def write(self, results: pa.Table, sort: bool) -> list[str]:
        """Write the output and delete the working files. Returns notes for the user."""
        try:  # The output may have been edited during the run.
            check_output_path(self.table, self.output_path, self.overwrite)
        except InputError as error:
            raise InputError(f"{error} {self.describe_progress()}".strip()) from None
        notes = write_results(self.table, results, self.output_path, sort)
        record_output(self.output_path)
        for working_file in filter(None, [self._journal, self._partial_output]):
            working_file.path.unlink(missing_ok=True)
        if self.table.has_file_changed():
            notes.append(
                f"{self.table.path.name} changed during the run. The output holds its rows as they "
                "were at the start."
            )
        return notes
