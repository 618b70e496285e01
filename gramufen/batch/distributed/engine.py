"""`score_batch` on Ray Data, with one model per actor. Import it after `connect_to_ray`.

One task beside the driver reads the table, and the results stream back to the driver's journal.
So workers write nothing, and a batch that Ray retries cannot duplicate a row. Each Ray row holds
one serialized record batch, so that batches and their types are those of the local engine.
"""

import logging
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import ray
import ray.data
from ray.exceptions import RayError

from gramufen.batch.distributed.cluster import plan_workers
from gramufen.batch.distributed.worker import BatchScorer, WorkerSpec
from gramufen.batch.engine import BatchReader
from gramufen.batch.posts import POST_SCHEMA
from gramufen.batch.results import RESULT_SCHEMA
from gramufen.errors import CheckpointError, InputError


class RayEngine:
    preserves_order = False

    def __init__(self, spec: WorkerSpec, worker_count: int | None, use_gpu: bool = False) -> None:
        self.spec = spec
        self.state = spec.state
        self.has_gpu = use_gpu
        resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self.plan = plan_workers(resources, worker_count, use_gpu)

    def score(self, read_batches: BatchReader) -> Generator[pa.RecordBatch, None, None]:
        _configure_ray_data()
        posts = ray.data.from_items([0]).map_batches(
            _read_packed_batches,  # type: ignore[arg-type]  # Its hint omits `fn_args`.
            fn_args=(read_batches,),
            batch_size=None,
            num_cpus=0,
            label_selector={"ray.io/node-id": ray.get_runtime_context().get_node_id()},
        )
        results = posts.map_batches(
            ScoringActor,
            fn_constructor_args=(self.spec, self.plan.cpus_per_worker),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=self.plan.worker_count),
            num_cpus=self.plan.cpus_per_worker,
            num_gpus=int(self.has_gpu),
        )
        try:
            for block in results.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            ):
                yield from _unpack_batches(block, RESULT_SCHEMA)
        except RayError as error:
            cause = getattr(error, "cause", None)
            if isinstance(cause, InputError | CheckpointError):
                raise cause from None
            raise OSError(
                f"The Ray job failed, and the same command resumes it. {error}"
            ) from error


class ScoringActor:
    def __init__(self, spec: WorkerSpec, thread_count: int) -> None:
        self._spec = spec
        self._thread_count = thread_count
        self._directory = TemporaryDirectory(prefix="gramufen-")

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        for posts in _unpack_batches(block, POST_SCHEMA):
            yield _pack_batch(self._scorer(posts))

    @cached_property
    def _scorer(self) -> BatchScorer:
        """Loaded in the first call, whose error reaches the driver, unlike a constructor's."""
        return self._spec.load_scorer(Path(self._directory.name), self._thread_count)


def _configure_ray_data() -> None:
    context = ray.data.DataContext.get_current()
    context.target_max_block_size = 1  # In bytes, so that each packed batch is a block and a task.
    context.raise_original_map_exception = True
    context.enable_progress_bars = context.print_on_execution_start = False
    for name in "ray.data", "ray.data.exceptions":
        logging.getLogger(name).setLevel(logging.CRITICAL)


def _read_packed_batches(seed_block: object, read_batches: BatchReader) -> Iterator[pa.Table]:
    yield from map(_pack_batch, read_batches())


def _pack_batch(batch: pa.RecordBatch) -> pa.Table:
    return pa.table({"batch": pa.array([batch.serialize().to_pybytes()], pa.large_binary())})


def _unpack_batches(block: pa.Table, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for content in block["batch"].to_pylist():
        yield pa.ipc.read_record_batch(pa.py_buffer(content), schema)
