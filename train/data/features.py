"""Frozen backbones' features, cached on disk under a digest of their input."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import batched
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from gramufen.download import download_files
from gramufen.encoders.batching import IMAGE_BATCH_SIZE
from gramufen.encoders.captions import has_text_tower
from gramufen.encoders.loading import BACKBONE_FILES
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import InputError
from gramufen.inputs.decoded_image import decode_image
from gramufen.model.config import Backbone, Config
from gramufen.preprocessing.tokens import TokenizedText
from gramufen.runtime.optimized import create_optimized_runner
from gramufen.runtime.reference import create_torch_runner
from gramufen.storage import get_cache_directory
from train.data.example import Example

VERSION = 2  # Increment it when the same input gives other features.
CHUNK_SIZE = 512  # Inputs that are looked up, or encoded and saved, together.


class FeatureTable[Input]:
    """One kind of feature from one backbone, in float16. Missing rows are computed."""

    def __init__(
        self,
        kind: str,
        settings: object,
        content: Callable[[Input], object],
        encode: Callable[[list[Input]], Sequence[Tensor] | Tensor],
    ) -> None:
        self._kind = kind
        self._content = content
        self._encode = encode
        self._path = (
            get_cache_directory()
            / "features"
            / f"{kind}-{_compute_digest(settings).hex()[:16]}.sqlite"
        )
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._connect() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, shape TEXT, data BLOB)"
            )

    def __call__(self, inputs: Sequence[Input]) -> list[Tensor]:
        """Each input's features, read from disk."""
        keys = [_compute_digest(self._content(x)) for x in inputs]
        self._fill(dict(zip(keys, inputs, strict=True)))
        features = {}
        for key, shape, data in self._select("key, shape, data", keys):
            values = torch.frombuffer(bytearray(data), dtype=torch.float16)
            features[key] = values.view(json.loads(shape))
        return [features[key] for key in keys]

    def prepare(self, inputs: Sequence[Input]) -> None:
        """Compute the missing features of `inputs`. Large batches need less padding."""
        self._fill({_compute_digest(self._content(x)): x for x in inputs})

    def _fill(self, inputs: Mapping[bytes, Input]) -> None:
        stored = {key for (key,) in self._select("key", list(inputs))}
        missing = [key for key in inputs if key not in stored]
        if not missing:
            return
        for keys in tqdm(_split_chunks(missing), f"Encoding {self._kind}", unit="chunk", delay=2):
            features = self._encode([inputs[key] for key in keys])
            rows = [
                (key, json.dumps(x.shape), x.half().cpu().numpy().tobytes())
                for key, x in zip(keys, features, strict=True)
            ]
            with self._connect() as database:  # Another process may have inserted it.
                database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", rows)

    def _select(self, columns: str, keys: list[bytes]) -> list[tuple]:
        rows = []
        with self._connect() as database:
            for chunk in _split_chunks(keys):
                placeholders = ", ".join("?" * len(chunk))
                query = f"SELECT {columns} FROM features WHERE key IN ({placeholders})"
                rows += database.execute(query, chunk).fetchall()
        return rows

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=600)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"The feature cache {self._path} cannot be used: {error}. It is safe to delete, "
                "and GRAMUFEN_CACHE names another directory."
            ) from error


class FeatureStore:
    """The features of a model's backbones, which are loaded only on a cache miss."""

    def __init__(self, config: Config, device: torch.device, amp: bool = False) -> None:
        self.config = config
        self.device = device
        # The two runners of `Detector.load`: with `fast=True`, and with `fast=False`.
        self._runner = create_optimized_runner(device) if amp else create_torch_runner(device)
        self._precision = f"optimized on {device.type}" if amp else "float32"
        self._encoders = EncoderPool(self._runner)

    @cached_property
    def is_aligned(self) -> bool:
        """Whether the image backbone has a text tower."""
        return bool(self.config.image_backbone and has_text_tower(self.config.image_backbone))

    @cached_property
    def words(self) -> FeatureTable[TokenizedText]:
        """(words, word_size) for a tokenized text."""
        spec = self.config.text_backbone
        assert spec

        def encode(tokenized_texts: list[TokenizedText]) -> list[Tensor]:
            return self._encoders.get_word_encoder(spec)(tokenized_texts)

        return FeatureTable(
            "words", self._get_cache_settings(spec), lambda tokens: tokens.pieces, encode
        )

    @cached_property
    def images(self) -> FeatureTable[Example]:
        """(image_size,) for a post's image."""
        spec = self.config.image_backbone
        assert spec

        def encode(posts: list[Example]) -> list[Tensor]:
            encoder = self._encoders.get_image_encoder(spec)
            features = []
            for batch in batched(posts, IMAGE_BATCH_SIZE):  # Bounds the decoded images in memory.
                features += encoder.embed(
                    [decode_image(post.image) for post in batch if post.image]
                )
            return features

        return FeatureTable(
            "images", self._get_cache_settings(spec), lambda post: post.image_key, encode
        )

    @cached_property
    def captions(self) -> FeatureTable[str]:
        """(image_size,) for a text, from the image backbone's text tower."""
        spec = self.config.image_backbone
        assert spec

        def encode(texts: list[str]) -> Tensor:
            tower = self._encoders.get_image_encoder(spec).captions
            assert tower
            return tower(texts)

        return FeatureTable("captions", self._get_cache_settings(spec), str, encode)

    def unload(self) -> None:
        """Free the backbones' memory. They load again if a feature is missing."""
        self._encoders = EncoderPool(self._runner)

    def _get_cache_settings(self, spec: Backbone) -> object:
        return [VERSION, identify_backbone(spec), self._precision]


def identify_backbone(spec: Backbone) -> object:
    """Changes when the weights do: a branch has a new commit, or a directory was overwritten."""
    directory = download_files(spec.id, spec.revision, BACKBONE_FILES)
    if Path(spec.id).is_dir():
        return [
            str(directory.resolve()),
            (directory / BACKBONE_FILES[1]).stat().st_mtime_ns,
            spec.layers,
        ]
    return [spec.id, directory.name, spec.layers]


def _compute_digest(content: object) -> bytes:
    return hashlib.sha256(json.dumps(content).encode()).digest()


def _split_chunks(keys: list[bytes]) -> list[list[bytes]]:
    return [keys[start : start + CHUNK_SIZE] for start in range(0, len(keys), CHUNK_SIZE)]
