"""Predicts large batches on ZeroGPU, which attaches a GPU to a forked worker for each call.

A call takes seconds to start, can queue for a minute and counts against the user's daily quota.
It is therefore used only for work that takes the CPU longer, and awaited only briefly.
"""

import logging
import math
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextvars import copy_context
from dataclasses import replace
from threading import Event, Thread
from typing import NamedTuple

import numpy as np
import spaces
import torch

from gramufen.classifier.prediction import Prediction
from gramufen.detector import Detector
from gramufen.inputs.chunks import ChunkSize
from gramufen.preprocessing.media import Media
from gramufen.preprocessing.post import Post
from gramufen.workload import estimate_prediction_seconds

# A chunk is preprocessed before its call, so chunks grow only after the first rows have appeared.
CHUNK_SIZES = ChunkSize(1000, 64, 150_000), ChunkSize(2500, 128, 400_000)
# These are allowances, not measurements of ZeroGPU.
WORKER_START_SECONDS = 4  # A new worker first copies the weights to the GPU.
GPU_SPEEDUP = 10
# Of the estimated CPU time. A call that times out delays its batch by at most this fraction.
MAX_WAIT_FRACTION = 0.5
MAX_WAIT_SECONDS = 10

detectors: dict[str, Detector] = {}  # On the GPU. A forked worker inherits them without pickling.
logger = logging.getLogger(__name__)
_is_call_overdue = Event()


class GpuResult(NamedTuple):
    predictions: list[Prediction]
    image_features: dict[str, np.ndarray]  # By image digest.


def request_predictions(detector: Detector, posts: Sequence[Post]) -> list[Prediction] | None:
    """Predict `posts` on the GPU, and cache their image features in the CPU's `detector`.

    Return None if the CPU is faster, or if the call is refused, fails or times out.
    """
    timeout = min(MAX_WAIT_SECONDS, MAX_WAIT_FRACTION * estimate_prediction_seconds(posts))
    if timeout < WORKER_START_SECONDS or _is_call_overdue.is_set():
        return None
    future = Future[list[Prediction] | None]()
    # The context carries the request's token. A daemon thread does not delay the server's exit.
    arguments = _call_worker, detector, posts, future
    Thread(target=copy_context().run, args=arguments, daemon=True).start()
    if wait([future], timeout).done:
        return future.result()
    logger.warning("ZeroGPU did not respond within %.0f s, so the CPU is used.", timeout)
    _is_call_overdue.set()  # Other calls would wait in the same queue.
    future.add_done_callback(lambda _: _is_call_overdue.clear())
    return None


def estimate_duration(name: str, posts: Sequence[Post]) -> int:
    """Return the seconds of quota to request for `posts`."""
    return math.ceil(WORKER_START_SECONDS + estimate_prediction_seconds(posts) / GPU_SPEEDUP)


def _call_worker(
    detector: Detector, posts: Sequence[Post], future: Future[list[Prediction] | None]
) -> None:
    try:
        predictions, features = _predict_on_gpu(detector.name, list(map(_strip_files, posts)))
        if encoder := detector.scorer.images:  # Even a late result spares the CPU these images.
            encoder.cache_features({digest: torch.tensor(row) for digest, row in features.items()})
        future.set_result(predictions)
    except Exception as error:  # The quota, the queue, the token, the scheduler or the worker.
        logger.warning("ZeroGPU returned no result, so the CPU is used: %s", error)
        future.set_result(None)


def _strip_files(post: Post) -> Post:
    """Keep only what the model reads, because the arguments are pickled on the GPU's time."""
    images = [replace(image, source=b"") for image in post.scored_images]
    return Post("", post.tokens, tuple(Media(image, image) for image in images))


@spaces.GPU(duration=estimate_duration)
def _predict_on_gpu(name: str, posts: Sequence[Post]) -> GpuResult:
    scorer = detectors[name].scorer
    predictions = scorer.predict(posts)
    images = [image for post in posts for image in post.scored_images]
    (features,) = scorer.embed_images([images])  # Cached by `predict`.
    rows = {image.digest: row.numpy() for image, row in zip(images, features, strict=False)}
    return GpuResult(predictions, rows)
