"""The connection to a Ray cluster, and the division of its processors among workers."""

import logging
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest.mock import patch

from gramufen.errors import InputError

STDERR_FD = 2
LOOPBACK_PREFIXES = ("127.", "localhost:", "[::1]:")
MAX_DEFAULT_WORKER_CPUS = 4  # Each worker holds its own copy of the models, in about 3 GB.


class WorkerPlan(NamedTuple):
    worker_count: int
    cpus_per_worker: int


@contextmanager
def restrict_ray_to_loopback() -> Iterator[None]:
    """Enter before importing Ray. Nodes started in the block contact no other host."""
    # Despite its name, this makes Ray on any system bind to 127.0.0.1 and not to every interface.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    # With the dashboard and usage statistics off, a head node still starts the dashboard's process,
    # which queries cloud metadata addresses. Ray has no option to omit that process.
    with patch("ray._private.node.Node.start_api_server"):
        yield


@contextmanager
def connect_to_ray(address: str | None) -> Iterator[None]:
    """Connect to the cluster at `address`. With None, start a private one on loopback."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # At the error level, Ray warns about the arguments of Ray Data's own actors on every run.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    if address is None:  # The token keeps the machine's other users out.
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex())
    with ExitStack() as stack:
        with _discard_native_stderr():  # Ray's C++ core announces its log level.
            if address is None or address.startswith(LOOPBACK_PREFIXES):
                stack.enter_context(restrict_ray_to_loopback())
            import ray

            stack.callback(ray.shutdown)
            ray.init(
                address or "local",
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
            )
        yield


@contextmanager
def _discard_native_stderr() -> Iterator[None]:
    with open(os.devnull, "wb") as null, open(os.dup(STDERR_FD), "wb") as original:
        os.dup2(null.fileno(), STDERR_FD)
        try:
            yield
        finally:
            os.dup2(original.fileno(), STDERR_FD)


def plan_workers(
    node_resources: Sequence[dict[str, float]], worker_count: int | None, use_gpu: bool
) -> WorkerPlan:
    """Fit `worker_count` workers on the nodes, or by default enough to use every processor."""
    nodes = [
        (int(node.get("CPU", 0)), int(node.get("GPU" if use_gpu else "CPU", 0)))
        for node in node_resources
    ]
    nodes = [(cpu_count, slot_count) for cpu_count, slot_count in nodes if cpu_count and slot_count]
    if not nodes:
        raise InputError(f"The Ray cluster has no node with a {'GPU' if use_gpu else 'CPU'}.")

    def count_slots(cpus_per_worker: int) -> int:
        return sum(min(cpu_count // cpus_per_worker, slots) for cpu_count, slots in nodes)

    max_cpus = min(cpu_count for cpu_count, _ in nodes)
    if worker_count is None:
        worker_count = count_slots(1 if use_gpu else min(max_cpus, MAX_DEFAULT_WORKER_CPUS))
    for cpus_per_worker in range(max_cpus, 0, -1):
        if count_slots(cpus_per_worker) >= worker_count:
            return WorkerPlan(worker_count, cpus_per_worker)
    raise InputError(f"The Ray cluster fits at most {count_slots(1)} workers, not {worker_count}.")
