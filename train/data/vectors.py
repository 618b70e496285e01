"""The vocabulary and its word vectors: learned, trained by word2vec, or pretrained."""

import importlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from sklearn.decomposition import PCA
from tokenizers import Tokenizer
from torch import Tensor

from gramufen.encoders.loading import find_tokenizer, read_tokenizer
from gramufen.encoders.words import create_text_backbone
from gramufen.errors import InputError
from gramufen.model.config import Backbone
from gramufen.storage import get_cache_directory
from train.recipe import Words

GOOGLE_NEWS = "word2vec-google-news-300"
KeyedVectors = Any  # gensim's, which is imported only when vectors are needed.


def build_vocabulary(
    texts: Sequence[tuple[str, ...]], settings: Words, size: int, seed: int
) -> tuple[list[str], Tensor | None]:
    """Words by descending frequency, and their frozen vectors (words, size), or None to learn."""
    counts = Counter(chain.from_iterable(texts))
    words = [word for word, count in counts.most_common() if count >= settings.min_count]
    if not words:
        raise InputError(f"No word occurs {settings.min_count} times. Lower words.min_count.")
    if settings.vectors == "learned":
        return words[: settings.max_words], None
    if isinstance(settings.vectors, Backbone):
        return _extract_encoder_vectors(settings.vectors, words, settings.max_words, size)
    if settings.vectors == "word2vec":
        vectors = _train_word2vec(texts, size, settings.min_count, seed)
    else:
        vectors = _load_vectors(settings.vectors)
        most_common = vectors.index_to_key[: settings.max_words]
        words += [key.lower() for key in most_common if key.isalpha()]
    known: dict[str, np.ndarray] = {}
    for word in words:
        spellings = [s for s in (word, word.title(), word.upper()) if s in vectors]
        if spellings and len(known) < settings.max_words:
            known[word] = vectors[spellings[0]]
    if not known:
        raise InputError(f"{settings.vectors} holds none of the training words.")
    return list(known), torch.from_numpy(np.stack(list(known.values())))


def _extract_encoder_vectors(
    spec: Backbone, training_words: list[str], max_words: int, size: int
) -> tuple[list[str], Tensor]:
    """A word's vector is the mean input embedding of its tokens, reduced to `size` by PCA."""
    tokenizer, embeddings = _load_input_embeddings(spec)
    tokens = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])
    whole_words = [token for token in tokens if token.isalpha() and token.islower() and token[1:]]
    known: dict[str, np.ndarray] = {}
    for word in [*training_words, *whole_words]:
        ids = tokenizer.encode(word, add_special_tokens=False).ids
        if tokenizer.decode(ids) and len(known) < max_words:  # An unknown token decodes to nothing.
            known[word] = embeddings[ids].mean(axis=0)
    if known.keys().isdisjoint(training_words):
        raise InputError(f"{spec.id} knows none of the training words.")
    vectors = np.stack(list(known.values()))
    reduced = PCA(min(size, *vectors.shape), svd_solver="covariance_eigh").fit_transform(vectors)
    return list(known), torch.from_numpy(reduced / reduced.std())


@cache
def _load_input_embeddings(spec: Backbone) -> tuple[Tokenizer, np.ndarray]:
    backbone = create_text_backbone(spec.model_copy(update={"layers": 1}))
    backbone.load()
    tokenizer = read_tokenizer(find_tokenizer(spec), backbone.length)
    return tokenizer, backbone.net.get_input_embeddings().weight.detach().numpy()


def _train_word2vec(
    texts: Sequence[tuple[str, ...]], size: int, min_count: int, seed: int
) -> KeyedVectors:
    # One worker, since several finish in an order that differs from run to run.
    model = _import_gensim("models").Word2Vec(
        texts, vector_size=size, min_count=min_count, sg=1, epochs=10, workers=1, seed=seed
    )
    # From few posts the vectors are nearly parallel, and the encoder learns nothing.
    centered = model.wv.vectors - model.wv.vectors.mean(axis=0)
    model.wv.vectors = centered / centered.std()
    return model.wv


@cache
def _load_vectors(source: str) -> KeyedVectors:
    read = _import_gensim("models").KeyedVectors.load_word2vec_format
    try:
        if source == GOOGLE_NEWS:
            return read(_download_vectors(source), binary=True)
        return read(source, binary=".bin" in Path(source).suffixes)
    except (OSError, ValueError, EOFError) as error:
        advice = 'The file must be in word2vec format, with ".bin" in its name if it is binary.'
        if source == GOOGLE_NEWS:
            advice = "Name a local word2vec file with --word-vectors FILE."
        raise InputError(
            f"The word vectors {source} could not be loaded ({error}). {advice}"
        ) from error


def _download_vectors(name: str) -> str:
    """Under torchrun, one process downloads. The others wait, and then find the file."""
    get_cache_directory().mkdir(parents=True, exist_ok=True)
    with FileLock(get_cache_directory() / f"{name}.lock"):
        return _import_gensim("downloader").load(name, return_path=True)


def _import_gensim(module: str) -> Any:
    try:
        return importlib.import_module(f"gensim.{module}")
    except ImportError as error:
        raise InputError(
            "Word vectors need gensim, which is not installed. Start training with `./run "
            "train`, which installs it under a Python version that gensim supports."
        ) from error
