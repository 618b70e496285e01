"""Texts to one unit vector each, for retrieval."""

from collections.abc import Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from gramufen.encoders.batching import batch_by_length, pad_rows
from gramufen.encoders.words import WordEncoder
from gramufen.model.config import Backbone, Settings

MAX_TOKEN_COUNT = 128  # The longest input that sentence-transformers trains its models on.


class SentenceEncoderSpec(Settings):
    """All that decides a text's vector. Vectors are comparable only if their specs are equal."""

    backbone: Backbone
    pooling: Literal["mean", "first"]
    query_prefix: str = ""
    passage_prefix: str = ""


MINILM = SentenceEncoderSpec(
    backbone=Backbone(
        id="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    ),
    pooling="mean",
)
GRANITE = SentenceEncoderSpec(
    backbone=Backbone(
        id="ibm-granite/granite-embedding-107m-multilingual",
        revision="d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    ),
    pooling="first",
)


class SentenceEncoder:
    """Pools the token features of `words`, which the classifier may share."""

    def __init__(self, spec: SentenceEncoderSpec, words: WordEncoder) -> None:
        self.spec = spec
        self.words = words

    def embed_queries(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors (texts, size) of posts, on the CPU."""
        return self._embed([self.spec.query_prefix + text for text in texts])

    def embed_passages(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors (texts, size) of claims, on the CPU."""
        return self._embed([self.spec.passage_prefix + text for text in texts])

    def _embed(self, texts: Sequence[str]) -> Tensor:
        rows = []
        for text in texts:
            *body, end_id = self.words.tokenizer.encode(text).ids
            rows.append([*body[: MAX_TOKEN_COUNT - 1], end_id])
        network = self.words.network
        vectors = torch.zeros(len(texts), network.size)
        for batch in batch_by_length([len(row) for row in rows], network.device):
            ids = pad_rows([rows[index] for index in batch], network.pad_id)
            mask = pad_rows([[1] * len(rows[index]) for index in batch])
            features = self.words.run(ids, mask)
            if self.spec.pooling == "mean":
                vectors[batch] = (features * mask.to(features)[..., None]).sum(dim=1).cpu()
            else:
                vectors[batch] = features[:, 0].cpu()
        return F.normalize(vectors, dim=1)
