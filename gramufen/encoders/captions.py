"""Encodes texts as unit vectors in the space of an image backbone that has a text tower."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import torch
import torch.nn.functional as F
from tokenizers import Tokenizer
from torch import Tensor, nn

from gramufen.encoders.batching import MAX_BATCH_TOKENS, pad_rows, scale_batch_size
from gramufen.encoders.loading import (
    find_pretrained,
    find_tokenizer,
    read_tokenizer,
    read_transformer,
)
from gramufen.model.config import Backbone
from gramufen.preprocessing.tokens import TokenizedText
from gramufen.runtime.network import Network, Pretrained
from gramufen.runtime.reference import Runner

# A config omits values that equal transformers' defaults.
DEFAULT_SETTINGS = {"max_position_embeddings": 64, "pad_token_id": 1}


class SiglipText(Network):
    """SigLIP's text tower: token ids (texts, length) to unit vectors in the image tower's space."""

    reads = "captions"
    cpu_batch_size = 4
    free_axes = ((0,),)

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__(pretrained)
        settings = DEFAULT_SETTINGS | pretrained.settings.get("text_config", {})
        self.length: int = settings["max_position_embeddings"]
        self.pad_id: int = settings["pad_token_id"]

    def read_weights(self) -> nn.Module:
        return read_transformer(self.pretrained).text_model

    def create_example_inputs(self) -> tuple[Tensor, ...]:
        return (torch.ones(2, self.length, dtype=torch.long),)

    def forward(self, ids: Tensor) -> Tensor:
        return F.normalize(self.net(ids).pooler_output.float(), dim=1)


class CaptionEncoder:
    def __init__(self, spec: Backbone, runner: Runner) -> None:
        self.network = SiglipText(find_pretrained(spec))
        self.run = runner(self.network)
        self._tokenizer_file = find_tokenizer(spec)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return read_tokenizer(self._tokenizer_file, self.network.length, self.network.pad_id)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """Return vectors (texts, size). Texts that are equal after truncation are encoded once."""
        row_indices: dict[tuple[int, ...], int] = {}
        indices = [
            row_indices.setdefault(tuple(self.tokenizer.encode(text).ids), len(row_indices))
            for text in texts
        ]
        batch_size = scale_batch_size(MAX_BATCH_TOKENS // self.network.length, self.network.device)
        batches = pad_rows(list(row_indices)).split(batch_size)
        return torch.cat([self.run(batch) for batch in batches])[indices]

    def count_encoded_words(self, tokens: TokenizedText) -> int:
        """Count the words of `tokens` that fit in the tower's input."""
        pieces = tokens.pieces
        offsets = self.tokenizer.encode("".join(pieces)).offsets
        last_character = max(end for _, end in offsets)
        word_starts = accumulate(map(len, pieces[:-1]), initial=0)
        return sum(start < last_character for start in word_starts)


def has_text_tower(spec: Backbone) -> bool:
    return find_pretrained(spec).settings.get("model_type") == "siglip"
