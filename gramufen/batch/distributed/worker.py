"""What a worker loads: the driver's checkpoint, and a copy of the driver's archives."""

import hashlib
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from gramufen.batch.score import score_batch
from gramufen.errors import CheckpointError
from gramufen.process import configure_process
from gramufen.storage import get_user_archive_path

BatchScorer = Callable[[pa.RecordBatch], pa.RecordBatch]


class WorkerSpec(Protocol):
    """It is pickled to every worker."""

    @property
    def state(self) -> str:
        """While it is unchanged, so is each post's result."""

    def load_scorer(self, directory: Path, thread_count: int) -> BatchScorer:
        """Runs on the worker. `directory` is for its temporary files."""


@dataclass(frozen=True)
class DetectorSpec:
    source: str
    revision: str
    device: str
    checkpoint_version: str
    shipped_archive_digest: str | None  # None if only `archive_content` is searched.
    archive_content: bytes | None = field(repr=False)

    @classmethod
    def create(
        cls, source: str, revision: str, device: str, archive: Path | None
    ) -> "DetectorSpec":
        """Runs on the driver, with the arguments of `Detector.load`."""
        from gramufen.classifier.checkpoint import list_shipped_checkpoints, load_checkpoint

        version = load_checkpoint(source, revision).version
        if source not in list_shipped_checkpoints() and Path(source).is_dir():
            source = str(Path(source).absolute())
        if archive:
            return cls(source, revision, device, version, None, _copy_archive(archive))
        user_archive = get_user_archive_path()
        has_user_archive = user_archive.is_file() and user_archive.stat().st_size > 0
        content = _copy_archive(user_archive) if has_user_archive else None
        return cls(source, revision, device, version, _hash_shipped_archive(), content)

    @property
    def state(self) -> str:
        archive_digest = hashlib.sha256(self.archive_content or b"").hexdigest()
        return f"{self.checkpoint_version} {self.shipped_archive_digest} {archive_digest}"

    def load_scorer(self, directory: Path, thread_count: int) -> BatchScorer:
        configure_process()
        import torch

        from gramufen.detector import Detector

        torch.set_num_threads(thread_count)
        archive_path = directory / "archive.sqlite"
        if self.archive_content:
            archive_path.write_bytes(self.archive_content)
        os.environ["GRAMUFEN_ARCHIVE"] = str(archive_path)  # Never the worker machine's archive.
        if self.shipped_archive_digest not in (None, _hash_shipped_archive()):
            raise CheckpointError("A worker has another shipped archive. Install the same release.")
        detector = Detector.load(
            self.source,
            revision=self.revision,
            device=self.device,
            archive=None if self.shipped_archive_digest else archive_path,
        )
        if detector.version != self.checkpoint_version:
            raise CheckpointError(
                f"A worker has version {detector.version} of the checkpoint {self.source!r}, and "
                f"the driver has {self.checkpoint_version}."
            )
        return partial(score_batch, predict_many=detector.predict_many, encoders=detector.encoders)


def _copy_archive(path: Path) -> bytes:
    """A consistent copy, even while another process writes to the archive."""
    from gramufen.archive.database import Archive

    Archive(path)  # Raises if the file is missing or damaged.
    with closing(sqlite3.connect(path)) as connection:
        return connection.serialize()


def _hash_shipped_archive() -> str:
    from gramufen.archive.database import SHIPPED_ARCHIVE

    return hashlib.sha256(SHIPPED_ARCHIVE.read_bytes()).hexdigest()
