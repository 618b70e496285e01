"""Measures speed and accuracy on the CPU, and writes the tables of docs/performance.md.

python -m benchmarks.run --data DIR --release CHECKOUT [SECTION ...]
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from statistics import mean, median

import torch

from benchmarks.app import run_app
from benchmarks.markdown import write_table
from benchmarks.samples import ROOT, Pair, sample_image_posts, sample_text_posts
from benchmarks.server import InputFactory, ServerBenchmark
from benchmarks.worker import SCORE_NAMES
from benchmarks.worker_pool import Result, RuntimeSpec, restrict_children_to_avx2, start_workers
from gramufen.process import configure_process
from train.data.source import Source

DOC_PATH = ROOT / "docs/performance.md"
CURRENT, RELEASE, REFERENCE = "This version", "0.2.0", "Float32"
PEERS = {"ONNX Runtime": RuntimeSpec("onnxruntime"), "OpenVINO": RuntimeSpec("openvino")}
KNOWN_CLAIM = "Eating garlic cures COVID-19."  # Makes each worker load the cross-encoder.


@dataclass
class Benchmark:
    image_posts: Iterator[Pair]
    text_posts: Iterator[Pair]
    release: Path
    directory: Path
    scale: float

    def measure_speed(self) -> None:
        specs = {CURRENT: RuntimeSpec("optimized"), RELEASE: RuntimeSpec("optimized", self.release)}
        specs |= PEERS
        tasks = [
            ("Verdict and explanation", "explanation", self._sample_posts(24), [RELEASE]),
            ("A table of posts with photos", "table", self._sample_posts(48), [RELEASE]),
            ("A table of texts", "table", self._sample_posts(800, self.text_posts), [RELEASE]),
            ("A post with a photo", "verdict", self._sample_posts(20), [*PEERS]),
            ("Its prediction alone", "prediction", self._sample_posts(12), [*PEERS]),
        ]
        rows = []
        with start_workers(specs, self._create_warm_up_posts()) as pool:
            pool.time_task("explanation", self._sample_posts(1), CURRENT, RELEASE)
            for title, task, posts, baselines in tasks:
                results = pool.time_task(task, posts, CURRENT, *baselines)
                rows.append([title, len(posts), *(_format_time(results, name) for name in specs)])
        write_table(DOC_PATH, "speed", ["Milliseconds per post", "Posts", *specs], rows)
        _write_environment()

    def measure_accuracy(self) -> None:
        specs = {CURRENT: RuntimeSpec("optimized"), REFERENCE: RuntimeSpec("reference")}
        with start_workers(specs, self._create_warm_up_posts()) as pool:
            actual, expected = pool.time_task("table", self._sample_posts(200), *specs).values()
        pairs = list(zip(actual.verdicts, expected.verdicts, strict=True))
        errors = [
            [abs(a[name] - b[name]) for a, b in pairs if None not in (a[name], b[name])] or [0.0]
            for name in SCORE_NAMES
        ]
        rows = [
            ["Mean", *(f"{mean(column):.4f}" for column in errors)],
            ["Maximum", *(f"{max(column):.4f}" for column in errors)],
        ]
        header = ["Absolute error", *(f"`{name}`" for name in SCORE_NAMES)]
        write_table(DOC_PATH, "errors", header, rows)
        counts = [sum(a[name] == b[name] for a, b in pairs) for name in ("label", "assessment")]
        header = ["Posts", "Same label", "Same assessment"]
        write_table(DOC_PATH, "agreement", header, [[len(pairs), *counts]])

    def measure_server(self) -> None:
        start_durations = [_time_command(*post) for post in self._sample_posts(3)]
        inputs = InputFactory(self.text_posts, self.image_posts, self.directory)
        with run_app(self.directory, "--device=cpu") as app:
            server = ServerBenchmark(app, inputs)
            write_table(
                DOC_PATH, "server", ["Seconds", "Median", "Maximum"], server.time_requests()
            )
            header = ["`gramufen predict` with a photo, from start to exit", "Server's peak memory"]
            row = [f"{median(start_durations):.1f} s", server.read_peak_memory()]
        write_table(DOC_PATH, "process", header, [row])

    def _sample_posts(self, count: int, posts: Iterator[Pair] | None = None) -> list[Pair]:
        return list(islice(posts or self.image_posts, max(1, round(count * self.scale))))

    def _create_warm_up_posts(self) -> list[Pair]:
        inputs = InputFactory(self.text_posts, self.image_posts, self.directory)
        return [(KNOWN_CLAIM, None), inputs.create_screenshot(20), next(self.image_posts)]


SECTIONS = {
    "speed": Benchmark.measure_speed,
    "accuracy": Benchmark.measure_accuracy,
    "server": Benchmark.measure_server,
}


def _format_time(results: Mapping[str, Result], name: str) -> str:
    if name not in results:
        return ""
    milliseconds = results[name].milliseconds_per_post
    ratio = milliseconds / results[CURRENT].milliseconds_per_post
    return f"{milliseconds:,.0f}" + ("" if name == CURRENT else f" ({ratio:.1f}x)")


def _time_command(text: str, image: str | None) -> float:
    arguments = ["predict", f"--text={text}", f"--image={image}", "--device=cpu"]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "gramufen", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def _write_environment() -> None:
    instruction_set = os.environ.get("ATEN_CPU_CAPABILITY", torch.backends.cpu.get_cpu_capability())
    environment = {
        "Processor": torch.cpu.get_capabilities().get("cpu_name") or platform.machine(),
        "Instruction set": instruction_set.upper(),
        "Threads": torch.get_num_threads(),
        **{name: version(name) for name in ("torch", "onnxruntime", "openvino")},
    }
    write_table(DOC_PATH, "environment", list(environment), [list(environment.values())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", default=["speed"], help=f"of {', '.join(SECTIONS)}; default: speed")
    add("--data", type=Path, required=True, help="the directory of corpora")
    add("--release", type=Path, required=True, help=f"a checkout of release {RELEASE}")
    add("--avx2-only", action="store_true", help="hide newer instruction sets")
    add("--scale", type=float, default=1, help="the factor on each number of posts")
    add("--seed", type=int, default=7)
    args = parser.parse_args()
    configure_process()  # The workers inherit its environment variables.
    source = Source(args.data.resolve())
    posts = sample_image_posts(source, args.seed), sample_text_posts(source, args.seed)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["GRAMUFEN_ARCHIVE"] = str(Path(directory, "empty.sqlite"))
        if args.avx2_only:
            restrict_children_to_avx2(Path(directory))
        benchmark = Benchmark(*posts, args.release.resolve(), Path(directory), args.scale)
        for section in args.sections:
            SECTIONS[section](benchmark)


if __name__ == "__main__":
    main()
