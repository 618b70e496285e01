"""Checks and times the CUDA path with random weights. It downloads nothing.

python -m benchmarks.cuda

It fails if a backbone's output differs from float32's, and writes two tables of
docs/performance.md. The baseline is the same pipeline with each backbone under float16 autocast.
"""

import argparse
import io
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from huggingface_hub import constants
from PIL import Image

from benchmarks.markdown import write_table
from benchmarks.random_backbones import generate_text, write_random_backbones
from gramufen import Detector, InputError
from gramufen.archive.database import open_archives
from gramufen.classifier.checkpoint import load_checkpoint
from gramufen.encoders.pool import EncoderPool
from gramufen.encoders.sentences import GRANITE
from gramufen.evidence.fact_checks.stance import NLI_MODEL
from gramufen.preprocessing.tokens import tokenize_text
from gramufen.process import configure_process
from gramufen.runtime.cuda import GRAPHS_VARIABLE
from gramufen.runtime.devices import choose_device
from gramufen.runtime.network import Network
from gramufen.runtime.reference import Run, load_in_torch

DOC_PATH = Path(__file__).parent.parent / "docs/performance.md"
MAX_RELATIVE_ERROR = 0.01
MAX_SCORE_ERROR = 0.01
SCORE_NAMES = "p_fake_uncalibrated", "p_fake_text_uncalibrated", "p_fake_image_uncalibrated"
CHECKED_BATCH_SIZES = 1, 1, 3, 20, 40  # Captured, replayed, padded, and too large for a graph.
WARM_UP_COUNT, POST_COUNT, TABLE_COUNT = 20, 40, 3
IMAGE_SIZE = 1024, 768

Pair = tuple[str, bytes | None]
Task = Callable[[Detector, list[Pair]], Any]


def generate_posts(rng: random.Random, count: int, has_image: bool) -> list[Pair]:
    """Every post is new, so that no cache is hit. Images are smooth, and contain no text."""

    def generate_jpeg() -> bytes:
        pixels = np.random.default_rng(rng.getrandbits(32)).integers(256, size=(6, 8, 3))
        file = io.BytesIO()
        Image.fromarray(pixels.astype(np.uint8)).resize(IMAGE_SIZE).save(file, "JPEG", quality=90)
        return file.getvalue()

    return [
        (generate_text(rng.randint(10, 40), rng), generate_jpeg() if has_image else None)
        for _ in range(count)
    ]


def load_with_autocast(network: Network, device: torch.device) -> Run:
    return torch.autocast(device.type, torch.float16)(load_in_torch(network, device))


def encode_words(detector: Detector, posts: list[Pair]) -> torch.Tensor:
    return torch.cat(detector.scorer.words([tokenize_text(text) for text, _ in posts]))


def encode_captions(detector: Detector, posts: list[Pair]) -> torch.Tensor:
    assert detector.scorer.captions
    return detector.scorer.captions([text for text, _ in posts])


def encode_images(detector: Detector, posts: list[Pair]) -> torch.Tensor:
    assert detector.scorer.images
    seeds = [torch.Generator().manual_seed(hash(text) % 2**32) for text, _ in posts]
    pixels = [torch.randint(256, (3, 224, 224), generator=s, dtype=torch.uint8) for s in seeds]
    return detector.scorer.images(pixels)


def encode_queries(detector: Detector, posts: list[Pair]) -> torch.Tensor:
    return detector.encoders.get_sentence_encoder(GRANITE).embed_queries([t for t, _ in posts])


def encode_claim_pairs(detector: Detector, posts: list[Pair]) -> torch.Tensor:
    return detector.encoders.get_cross_encoder(NLI_MODEL)([(t, t[:40]) for t, _ in posts])


def predict_post(detector: Detector, posts: list[Pair]) -> None:
    detector.predict(*posts[0])


def check_post(detector: Detector, posts: list[Pair]) -> None:
    post = detector.preprocess(*posts[0])
    detector.predict_batch([post])
    detector.explain_post(post)


def score_table(detector: Detector, posts: list[Pair]) -> list[Any]:
    return list(detector.predict_many(posts))


BACKBONE_TASKS: dict[str, Task] = {
    "Words (MiniLM)": encode_words,
    "Caption (SigLIP)": encode_captions,
    "Image (SigLIP)": encode_images,
    "Claim query (Granite)": encode_queries,
    "Stance (mDeBERTa)": encode_claim_pairs,
}


def measure_error(task: Task, actual: Detector, reference: Detector, rng: random.Random) -> float:
    """Return the largest relative error of any output row."""
    errors = []
    for batch_size in CHECKED_BATCH_SIZES:
        posts = generate_posts(rng, batch_size, has_image=False)
        output, expected = task(actual, posts).cpu(), task(reference, posts)
        errors.append((output - expected).norm(dim=1) / expected.norm(dim=1))
    return torch.cat(errors).max().item()


def measure_score_error(actual: Detector, reference: Detector, rng: random.Random) -> float:
    posts = generate_posts(rng, 16, has_image=True)
    verdicts = zip(score_table(actual, posts), score_table(reference, posts), strict=True)
    errors = [abs(getattr(a, name) - getattr(b, name)) for a, b in verdicts for name in SCORE_NAMES]
    return float(np.max(errors))


def time_task(
    task: Task, detectors: list[Detector], batches: list[list[Pair]], warm_up_count: int
) -> list[float]:
    """Return each detector's median milliseconds per post. They alternate on the same batches."""
    durations: list[list[float]] = [[] for _ in detectors]
    for posts in batches:
        for detector, samples in zip(detectors, durations, strict=True):
            start = time.perf_counter()
            task(detector, posts)
            torch.cuda.synchronize()
            samples.append(1000 * (time.perf_counter() - start) / len(posts))
    return [median(samples[warm_up_count:]) for samples in durations]


def time_single_posts(
    task: Task, detectors: list[Detector], rng: random.Random, has_image: bool = False
) -> list[str]:
    batches = [generate_posts(rng, 1, has_image) for _ in range(WARM_UP_COUNT + POST_COUNT)]
    return format_durations(*time_task(task, detectors, batches, WARM_UP_COUNT))


def time_pipeline(detectors: list[Detector], rng: random.Random) -> Iterator[list[str]]:
    yield ["Verdict on a text", *time_single_posts(predict_post, detectors, rng)]
    yield ["Verdict with a photo", *time_single_posts(predict_post, detectors, rng, True)]
    yield ["The same, with its explanation", *time_single_posts(check_post, detectors, rng, True)]
    for name, row_count, has_image in ("texts", 2048, False), ("posts with photos", 256, True):
        tables = [generate_posts(rng, row_count, has_image) for _ in range(1 + TABLE_COUNT)]
        durations = time_task(score_table, detectors, tables, warm_up_count=1)
        yield [f"A table of {row_count:,} {name}", *format_durations(*durations)]


def format_durations(optimized: float, baseline: float) -> list[str]:
    return [f"{optimized:.2f}", f"{baseline:.2f}", f"{baseline / optimized:.1f}x"]


def load_detectors(device: torch.device) -> list[Detector]:
    """Return the optimized detector, and the baseline."""
    encoders = EncoderPool(partial(load_with_autocast, device=device))
    baseline = Detector(load_checkpoint("default"), device, encoders, open_archives(None))
    return [Detector.load(device=device), baseline]


def run_benchmark(device: torch.device) -> None:
    rng, detectors = random.Random(0), load_detectors(device)
    reference = Detector.load(device="cpu", fast=False)
    rows = []
    for name, task in BACKBONE_TASKS.items():
        error = measure_error(task, detectors[0], reference, rng)
        if not error <= MAX_RELATIVE_ERROR:  # Also true for NaN.
            raise SystemExit(f"{name}: the relative error {error} exceeds {MAX_RELATIVE_ERROR}.")
        rows.append([name, *time_single_posts(task, detectors, rng), f"{error:.1e}"])
    score_error = measure_score_error(detectors[0], reference, rng)
    if not score_error <= MAX_SCORE_ERROR:
        raise SystemExit(f"A probability's error {score_error} exceeds {MAX_SCORE_ERROR}.")
    print(f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}")
    print(f"The largest error of a probability is {score_error:.1e}.\n")
    columns = ["Optimized", "Float16 PyTorch", "Speedup"]
    header = ["Milliseconds for one input", *columns, "Relative error"]
    write_table(DOC_PATH, "cuda-backbones", header, rows)
    header = ["Milliseconds per post", *columns]
    write_table(DOC_PATH, "cuda-pipeline", header, list(time_pipeline(detectors, rng)))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    configure_process()
    try:
        device = choose_device("cuda")
    except InputError as error:
        raise SystemExit(f"This benchmark needs a GPU. {error}") from None
    os.environ.setdefault(GRAPHS_VARIABLE, "1")
    with tempfile.TemporaryDirectory() as hub_cache:
        write_random_backbones(Path(hub_cache))
        constants.HF_HUB_CACHE, constants.HF_HUB_OFFLINE = hub_cache, True
        run_benchmark(device)


if __name__ == "__main__":
    main()
