"""A two-node Ray cluster on loopback, and a worker without a model."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pyarrow as pa

from gramufen import CheckpointError
from gramufen.batch.distributed.cluster import restrict_ray_to_loopback
from gramufen.batch.results import RESULT_SCHEMA

ROOT = Path(__file__).parents[2]


@contextmanager
def start_two_nodes(pin_cores: bool = False) -> Iterator[str]:
    """Yield the cluster's address. Each node has one CPU."""
    with ExitStack() as stack:
        directory = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
        environment = {"RAY_TMPDIR": directory, "RAY_AUTH_TOKEN": secrets.token_hex()}
        environment |= {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONPATH": str(ROOT)}
        stack.enter_context(patch.dict(os.environ, environment))
        stack.enter_context(restrict_ray_to_loopback())
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        stack.callback(cluster.shutdown)
        cores = sorted(os.sched_getaffinity(0)) if pin_cores else []
        for index in range(2):
            if cores:  # The node's processes inherit the affinity.
                os.sched_setaffinity(0, [cores[index]])
            cluster.add_node(num_cpus=1, include_dashboard=False)
        if cores:
            os.sched_setaffinity(0, cores)
        yield cluster.address


@dataclass(frozen=True)
class EchoSpec:
    """Each result holds its post's text. Each call leaves a file named TEXT.PID in `log_directory`.

    A post whose text is "block" waits for a file named "release".
    """

    log_directory: Path
    state: str = "echo"
    archive_content: bytes = b""

    def load_scorer(self, directory, thread_count):
        return self.score

    def score(self, posts):
        texts = posts["text"].to_pylist()
        (self.log_directory / f"{texts[0]}.{os.getpid()}").touch()
        if "no backbone" in texts:
            raise CheckpointError("No backbone.")
        while "block" in texts and not (self.log_directory / "release").exists():
            time.sleep(0.05)
        records = [
            {"row_number": number, "assessment": "no evidence", "priority": 5, "notes": text}
            for number, text in zip(posts["row_number"].to_pylist(), texts, strict=True)
        ]
        return pa.RecordBatch.from_pylist(records, RESULT_SCHEMA)


if __name__ == "__main__":  # `gramufen LOG_DIRECTORY ARGUMENTS...`, with EchoSpec for the model.
    import sys

    from gramufen import cli
    from tests.batch import ray_cluster

    spec = ray_cluster.EchoSpec(Path(sys.argv[1]), archive_content=bytes(10**6))
    with patch("gramufen.batch.distributed.worker.DetectorSpec.create", return_value=spec):
        cli.main(sys.argv[2:])
