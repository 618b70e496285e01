"""Joins preprocessing, the model and the evidence: posts to verdicts."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

import torch
from cachetools import LRUCache

from gramufen import workload
from gramufen.archive.database import Archive, open_archives
from gramufen.classifier.checkpoint import Checkpoint, load_checkpoint
from gramufen.classifier.prediction import Prediction
from gramufen.classifier.scorer import Scorer
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import InputError
from gramufen.evidence.decisions import apply_decisions
from gramufen.evidence.registry import create_finders
from gramufen.explanation.effects import Explanation, explain_post
from gramufen.inputs.chunks import ChunkSize, PostInput, read_chunk
from gramufen.inputs.media_files import MediaInput
from gramufen.model.graph import WordGraph
from gramufen.preprocessing.post import Post, preprocess_post
from gramufen.runtime.devices import choose_device
from gramufen.runtime.optimized import create_optimized_runner
from gramufen.runtime.reference import create_torch_runner
from gramufen.scheduling import Scheduler
from gramufen.verdict import Verdict

CPU_CHUNK_SIZE = ChunkSize(post_count=256, image_count=16, character_count=60_000)
GPU_CHUNK_SIZE = ChunkSize(post_count=1024, image_count=64, character_count=250_000)
MAX_PREPROCESSING_THREADS = 16
VERDICT_CACHE_SIZE = 300_000  # In words, plus VERDICT_BASE_SIZE per verdict.
VERDICT_BASE_SIZE = 50

# Returns None if the posts should be predicted locally instead.
RemotePredictor = Callable[[Sequence[Post]], Sequence[Prediction] | None]


class Detector:
    """A checkpoint with its backbones and archives. Thread-safe."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        device: torch.device,
        encoders: EncoderPool,
        archives: Iterable[Archive] = (),
    ) -> None:
        self.checkpoint = checkpoint
        self.name = checkpoint.manifest.name
        self.version = checkpoint.version
        self.config = checkpoint.manifest.model
        self.calibration = checkpoint.manifest.calibration
        self.device = device
        self.encoders = encoders
        self.archives = archives
        self.scorer = Scorer(checkpoint, device, encoders)
        self.finders = create_finders(archives, encoders)
        # A server replaces these three. The last of `chunk_sizes` repeats.
        self.scheduler = Scheduler()
        self.chunk_sizes = [GPU_CHUNK_SIZE if device.type == "cuda" else CPU_CHUNK_SIZE]
        self.remote_predictor: RemotePredictor | None = None

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str] = "default",
        *,
        revision: str = "main",
        device: str | torch.device | None = None,
        fast: bool = True,
        archive: str | os.PathLike[str] | bool | None = None,
    ) -> "Detector":
        """Load a shipped name, a directory or a Hub id (at `revision`).

        `device=None` selects CUDA if it is available. `fast=False` selects float32 PyTorch.
        `archive` is the file to search, or False for none. The default is the user's archive and
        the shipped one.
        """
        checkpoint = load_checkpoint(source if isinstance(source, str) else Path(source), revision)
        device = choose_device(device)
        runner = create_optimized_runner(device) if fast else create_torch_runner(device)
        return cls(checkpoint, device, EncoderPool(runner), open_archives(archive))

    def with_checkpoint(self, source: str) -> "Detector":
        """Load another checkpoint, sharing this detector's backbones and archives."""
        return Detector(load_checkpoint(source), self.device, self.encoders, self.archives)

    def predict(self, text: str | None = None, image: MediaInput | None = None) -> Verdict:
        """Check one post. `image` is a path, a file's bytes or a PIL image, or a list of them."""
        with self.scheduler.run_job(workload.estimate_input_seconds(text, image)):
            return self.predict_batch([self.preprocess(text, image)])[0]

    def predict_many(self, pairs: Iterable[PostInput]) -> Iterator[Verdict | InputError]:
        """Yield the verdict or the `InputError` of each (text, image), in order.

        A repeated post is checked once, and its repetitions get the same `Verdict` object.
        """
        cache = LRUCache[Hashable, Verdict](
            VERDICT_CACHE_SIZE, lambda verdict: VERDICT_BASE_SIZE + len(verdict.graph.words)
        )
        for chunk in self._preprocess_chunks(pairs):
            keys = list(map(_compute_post_key, chunk))
            verdicts = {key: cache[key] for key in keys if key in cache}
            new_posts = {
                key: post
                for key, post in zip(keys, chunk, strict=True)
                if isinstance(post, Post) and key not in verdicts
            }
            new_verdicts = self._predict_chunk(list(new_posts.values()))
            for key, post in zip(keys, chunk, strict=True):
                if key in new_posts and key not in verdicts:
                    verdicts[key] = cache[key] = next(new_verdicts)
                yield post if isinstance(post, InputError) else verdicts[key]

    def explain(self, text: str | None = None, image: MediaInput | None = None) -> Explanation:
        """Measure the effect of each word and image region on `p_fake`."""
        return self.explain_post(self.preprocess(text, image))

    def preprocess(self, text: str | None, image: MediaInput | None) -> Post:
        """Preprocess one post, and raise `InputError` if it has nothing to check."""
        post = preprocess_post(text, image)
        if post.tokens or post.media:
            return post
        advice = ", add its photo, or both." if self.scorer.images else "."
        raise InputError(" ".join([*self._collect_notes(post), "Type the post's text" + advice]))

    def predict_batch(self, posts: Sequence[Post]) -> list[Verdict]:
        """Return the verdicts on preprocessed posts."""
        return self.add_evidence(posts, self.scorer.predict(posts))

    def add_evidence(
        self, posts: Sequence[Post], predictions: Sequence[Prediction]
    ) -> list[Verdict]:
        """Join each of `predictions` with the findings on its post."""
        by_post = zip(*(finder.find(posts) for finder in self.finders), strict=True)
        findings = apply_decisions(self.archives, posts, [[*chain(*lists)] for lists in by_post])
        return [
            Verdict.from_prediction(
                replace(prediction, notes=[*self._collect_notes(post), *prediction.notes]),
                WordGraph(list(self.scorer.truncate_tokens(post.tokens).words), self.config.window),
                post_findings,
            )
            for post, prediction, post_findings in zip(posts, predictions, findings, strict=True)
        ]

    def explain_post(self, post: Post) -> Explanation:
        """`explain` for a preprocessed post."""
        seconds = workload.EXPLANATION_OFFSET_SECONDS + workload.estimate_prediction_seconds([post])
        with self.scheduler.run_job(seconds):
            return explain_post(self.scorer, post)

    def _collect_notes(self, post: Post) -> list[str]:
        return [*post.notes, *self.scorer.describe_omissions(post)]

    def _preprocess_chunks(self, pairs: Iterable[PostInput]) -> Iterator[list[Post | InputError]]:
        """Worker threads preprocess the next chunk while the caller predicts the current one."""
        remaining = iter(pairs)
        sizes = chain(self.chunk_sizes, repeat(self.chunk_sizes[-1]))
        executor = ThreadPoolExecutor(min(MAX_PREPROCESSING_THREADS, torch.get_num_threads()))
        try:
            prefetched = executor.map(self._try_preprocess, read_chunk(remaining, next(sizes)))
            while chunk := list(prefetched):
                prefetched = executor.map(self._try_preprocess, read_chunk(remaining, next(sizes)))
                yield chunk
        finally:
            executor.shutdown(wait=False, cancel_futures=True)

    def _try_preprocess(self, pair: PostInput) -> Post | InputError:
        try:
            with self.scheduler.run_job(workload.TABLE_OFFSET_SECONDS):
                return self.preprocess(*pair)
        except InputError as error:
            return error

    def _predict_chunk(self, posts: Sequence[Post]) -> Iterator[Verdict]:
        predictions = self.remote_predictor(posts) if self.remote_predictor else None
        batch_size = self.chunk_sizes[0].post_count
        for start in range(0, len(posts), batch_size):
            batch = slice(start, start + batch_size)
            with self.scheduler.run_job(workload.TABLE_OFFSET_SECONDS):
                if predictions is None:
                    verdicts = self.predict_batch(posts[batch])
                else:
                    verdicts = self.add_evidence(posts[batch], predictions[batch])
            yield from verdicts


def _compute_post_key(post: Post | InputError) -> Hashable:
    """Equal keys imply equal verdicts. A PIL image has no digest that covers its metadata."""
    if isinstance(post, Post) and all(file.digest for file in post.files):
        return post.text, tuple(file.digest for file in post.files)
    return object()
