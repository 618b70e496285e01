"""The interface of an engine, which maps `score_batch` over a table, and the local engine."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from gramufen.batch.score import score_batch

if TYPE_CHECKING:
    from gramufen.detector import Detector

BatchReader = Callable[[], Iterator[pa.RecordBatch]]  # Yields the same posts on every call.


class Engine(Protocol):
    state: str  # While it is unchanged, so is each post's result.
    has_gpu: bool
    preserves_order: bool

    def score(self, read_batches: BatchReader) -> Iterator[pa.RecordBatch]:
        """A batch of results for each batch of posts."""


class LocalEngine:
    preserves_order = True

    def __init__(self, detector: "Detector") -> None:
        self.detector = detector
        self.state = get_detector_state(detector)
        self.has_gpu = detector.device.type == "cuda"

    def score(self, read_batches: BatchReader) -> Iterator[pa.RecordBatch]:
        for posts in read_batches():
            yield score_batch(posts, self.detector.predict_many, self.detector.encoders)


def get_detector_state(detector: "Detector") -> str:
    """While it is unchanged, so is each post's result."""
    archives = [(archive.path.name, archive.path.stat().st_mtime) for archive in detector.archives]
    return f"{detector.version} {archives}"
