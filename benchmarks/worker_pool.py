"""Detectors in separate processes, which are timed alternately on the same posts."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.samples import ROOT, Pair

ROUND_COUNT = 4
SPIN_DOWN_SECONDS = 0.2  # The previous worker's threads keep spinning for a moment.


class RuntimeSpec(NamedTuple):
    runtime: str  # "optimized", "reference", "onnxruntime" or "openvino"
    checkout: Path = ROOT


@dataclass
class Result:
    seconds: float = 0.0
    verdicts: list[dict[str, Any]] = field(default_factory=list)

    @property
    def milliseconds_per_post(self) -> float:
        return 1000 * self.seconds / len(self.verdicts)


@dataclass
class WorkerPool:
    workers: dict[str, subprocess.Popen[str]]

    def time_task(self, task: str, posts: Sequence[Pair], *names: str) -> dict[str, Result]:
        """The workers alternate, so that a change in the machine's speed affects all equally."""
        results = {name: Result() for name in names}
        for batch in batched(posts, math.ceil(len(posts) / ROUND_COUNT)):
            for name, result in results.items():
                time.sleep(SPIN_DOWN_SECONDS)
                self.send_task(name, task, batch)
                seconds, verdicts = self.read_response(name)
                result.seconds += seconds
                result.verdicts += verdicts
        return results

    def send_task(self, name: str, task: str, posts: Sequence[Pair]) -> None:
        print(json.dumps([task, posts]), file=self.workers[name].stdin, flush=True)

    def read_response(self, name: str) -> Any:
        stdout = self.workers[name].stdout
        if not (stdout and (line := stdout.readline())):
            raise RuntimeError(f"The worker {name!r} exited.")
        return json.loads(line)


@contextmanager
def start_workers(
    specs: Mapping[str, RuntimeSpec], warm_up_posts: Sequence[Pair]
) -> Iterator[WorkerPool]:
    with ExitStack() as stack:
        pool = WorkerPool({})
        for name, (runtime, checkout) in specs.items():
            command = [sys.executable, "-P", str(ROOT / "benchmarks/worker.py"), runtime]
            environment = os.environ | {"PYTHONPATH": str(checkout)}
            pipe = subprocess.PIPE
            worker = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)
            pool.workers[name] = stack.enter_context(worker)
            pool.send_task(name, "verdict", warm_up_posts)
        for name in specs:
            pool.read_response(name)
        yield pool


def restrict_children_to_avx2(build_directory: Path) -> None:
    """Hide every instruction set newer than AVX2 from the child processes started later."""
    library = build_directory / "avx2_only.so"
    source = ROOT / "benchmarks/avx2_only.c"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True)
    os.environ.update(LD_PRELOAD=str(library), ATEN_CPU_CAPABILITY="avx2")
    check = "import cv2; assert not cv2.checkHardwareSupport(13), 'AVX-512 is still visible'"
    subprocess.run([sys.executable, "-c", check], check=True)
