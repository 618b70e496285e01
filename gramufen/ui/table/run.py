"""A table that is being scored for one browser session."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import batched, islice
from threading import Lock

import pyarrow as pa
from cachetools import LRUCache

from gramufen.batch.engine import get_detector_state
from gramufen.batch.posts import TablePost, check_columns, create_post_batch, read_post
from gramufen.batch.results import RESULT_SCHEMA, Result, collect_results, create_failed_result
from gramufen.batch.score import PredictMany, score_batch
from gramufen.detector import Detector
from gramufen.errors import InputError
from gramufen.inputs.chunks import PostInput
from gramufen.inputs.tables.image_names import create_upload_finder
from gramufen.ui.table.form import TableSettings
from gramufen.verdict import Verdict

BATCH_SIZE = 8
MAX_RUN_COUNT = 32
MAX_TOTAL_BYTES = 1_000_000_000  # Of the tables that the runs hold in memory.
EXPIRED_MESSAGE = (
    "These results have expired, or the server was restarted since. "
    "Add the table again and press “Score the table”."
)


class Run:
    def __init__(self, settings: TableSettings, detector: Detector) -> None:
        self.settings = settings
        self.detector = detector
        self.table = table = settings.open_table()
        check_columns(table)
        sources = (source for row in table for source in table.get_images(row).sources)
        find_image = create_upload_finder(settings.media_paths, sources)
        self.rows = {row.number: row for row in table}
        # Read back from Arrow, so that posts are equal here exactly if they are in `score_batch`.
        batch = create_post_batch({row.number: read_post(table, row, find_image) for row in table})
        self.posts = dict(
            zip(self.rows, map(TablePost.from_record, batch.to_pylist()), strict=True)
        )
        self.is_running = True
        self.is_outdated = False
        self._detector_state = get_detector_state(detector)
        self._post_results = {
            post: create_failed_result(post.error) for post in self.posts.values() if post.error
        }
        self._collected: pa.Table | None = None
        self._lock = Lock()

    def reuse_results(self, earlier: "Run") -> None:
        """Take the results of the posts that are unchanged since `earlier`, files included."""
        if earlier._detector_state == self._detector_state:
            for post in earlier._post_results.keys() & self.posts.values():
                if not earlier._post_results[post]["error"]:
                    self._post_results[post] = earlier._post_results[post]

    def score(self) -> Iterator[None]:
        """Score the remaining posts until `stop`, yielding after each batch."""
        posts = [p for p in dict.fromkeys(self.posts.values()) if p not in self._post_results]
        # One call for the whole table lets the detector choose its chunks, as ZeroGPU requires.
        outcomes = self.detector.predict_many(post.to_input() for post in posts)

        def predict_next(inputs: Iterable[PostInput]) -> Iterable[Verdict | InputError]:
            """After an exception has ended `outcomes`, predict each batch by itself."""
            inputs = list(inputs)
            return list(islice(outcomes, len(inputs))) or self.detector.predict_many(inputs)

        try:
            for batch in batched(posts, BATCH_SIZE):
                results = self._score_posts(batch, predict_next)
                with self._lock:
                    if not self.is_running:
                        return
                    self._post_results.update(results)
                yield
        finally:
            self.stop()

    def stop(self) -> None:
        """Freeze the results, without waiting for the model."""
        with self._lock:
            self.is_running = False

    def rescore(self, row_numbers: Iterable[int]) -> None:
        posts = list(dict.fromkeys(self.posts[number] for number in row_numbers))
        results = self._score_posts(posts, self.detector.predict_many)
        with self._lock:
            self._post_results.update(results)
            self._collected = None

    def list_results(self) -> list[Result]:
        """Return the scored rows. They have their clusters once the run has ended."""
        if self.is_running:
            return self._list_row_results()
        return self.collect_results().to_pylist()

    def collect_results(self) -> pa.Table:
        with self._lock:
            if self._collected is None or self.is_running:
                batch = pa.RecordBatch.from_pylist(self._list_row_results(), RESULT_SCHEMA)
                results = collect_results([batch])
                self._collected = None if self.is_running else results
                return results
            return self._collected

    def _list_row_results(self) -> list[Result]:
        return [
            result | {"row_number": number}
            for number, post in self.posts.items()
            if (result := self._post_results.get(post))
        ]

    def _score_posts(
        self, posts: Sequence[TablePost], predict_many: PredictMany
    ) -> dict[TablePost, Result]:
        batch = create_post_batch(dict(enumerate(posts)))
        results = score_batch(batch, predict_many, self.detector.encoders)
        return dict(zip(posts, results.to_pylist(), strict=True))


class RunStore:
    """Each browser session's latest run. A run expires with its table's upload."""

    def __init__(self) -> None:
        min_bytes = MAX_TOTAL_BYTES // MAX_RUN_COUNT
        self._runs: LRUCache[str | None, Run] = LRUCache(
            MAX_TOTAL_BYTES, lambda run: min(max(run.table.size_bytes, min_bytes), MAX_TOTAL_BYTES)
        )
        self._lock = Lock()

    def add(self, session: str | None, run: Run) -> None:
        if earlier := self.remove(session):
            run.reuse_results(earlier)
        with self._lock:
            self._runs[session] = run

    def remove(self, session: str | None) -> Run | None:
        with self._lock:
            run = self._runs.pop(session, None)
        if run:
            run.stop()
        return run

    def find(self, session: str | None) -> Run | None:
        with self._lock:
            return self._runs.get(session)

    def get(self, session: str | None) -> Run:
        """Return the session's run and mark its uploads as used, or raise `InputError`."""
        run = self.find(session)
        if run is None or not run.settings.path.exists():
            self.remove(session)
            raise InputError(EXPIRED_MESSAGE)
        for path in run.settings.path, *run.settings.media_paths.values():
            with suppress(FileNotFoundError):
                os.utime(path)
        return run
