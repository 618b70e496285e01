"""Throughput of the Ray engine with two workers against one, each pinned to a core.

python -m benchmarks.distributed [--model NAME] [--write]
"""

import argparse
import random
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import pyarrow as pa

from benchmarks.markdown import format_table, write_table
from gramufen.batch.distributed.cluster import connect_to_ray
from gramufen.batch.distributed.worker import DetectorSpec
from gramufen.batch.posts import TablePost, create_post_batch
from gramufen.process import configure_process
from tests.batch.ray_cluster import start_two_nodes

DOC_PATH = Path(__file__).parent.parent / "docs/distributed.md"
BATCH_SIZE, BATCH_COUNT = 16, 4000
WARM_UP_SECONDS, MEASURED_SECONDS = 8, 20
WORDS = """the a in on near after before today city council bridge library school storm market
    train station park river people mayor opens closes reports plans new old crowd""".split()


def generate_batches(seed: int) -> Iterator[pa.RecordBatch]:
    """Distinct synthetic posts of 25 words."""
    rng = random.Random(seed)
    for start in range(0, BATCH_COUNT * BATCH_SIZE, BATCH_SIZE):
        numbers = range(start, start + BATCH_SIZE)
        yield create_post_batch({n: TablePost(" ".join(rng.choices(WORDS, k=25))) for n in numbers})


def measure_throughput(spec: DetectorSpec, worker_count: int) -> tuple[float, float]:
    """The seconds until the first result, and the posts per second after the warm-up."""
    from gramufen.batch.distributed.engine import RayEngine

    start = time.monotonic()
    arrivals: list[float] = []
    engine = RayEngine(spec, worker_count)
    with closing(engine.score(partial(generate_batches, 0))) as results:
        for _ in results:
            arrivals.append(time.monotonic())
            if arrivals[-1] > arrivals[0] + WARM_UP_SECONDS + MEASURED_SECONDS:
                break
    measured = [arrival for arrival in arrivals if arrival > arrivals[0] + WARM_UP_SECONDS]
    return arrivals[0] - start, (len(measured) - 1) * BATCH_SIZE / (measured[-1] - measured[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--write", action="store_true", help="update docs/distributed.md")
    args = parser.parse_args()
    configure_process()
    spec = DetectorSpec.create(args.model, "main", "cpu", archive=None)
    figures = {}
    with start_two_nodes(pin_cores=True) as address:
        for worker_count in 1, 2:
            with connect_to_ray(address):
                figures[worker_count] = measure_throughput(spec, worker_count)
    header = ["Workers", "First result, s", "Posts a second", "Against one worker"]
    rows = [
        [count, f"{start_seconds:.0f}", f"{rate:.1f}", f"{rate / figures[1][1]:.2f}x"]
        for count, (start_seconds, rate) in figures.items()
    ]
    if args.write:
        write_table(DOC_PATH, "scaling", header, rows)
    else:
        print(format_table(header, rows))


if __name__ == "__main__":
    main()
