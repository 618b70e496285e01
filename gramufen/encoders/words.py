"""Encodes texts as one feature vector per word, for both training and serving."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from gramufen.encoders.batching import batch_by_length, pad_rows
from gramufen.encoders.loading import (
    find_pretrained,
    find_tokenizer,
    read_tokenizer,
    read_transformer,
)
from gramufen.model.config import Backbone
from gramufen.preprocessing.tokens import TokenizedText
from gramufen.runtime.network import Network, Pretrained, translate_load_errors
from gramufen.runtime.reference import Runner

TEXT_MODELS = ("bert", "roberta", "xlm-roberta")
WINDOW_TOKENS = 512
MAX_PIECE_CHARACTERS = 128  # Only a chain of joined emoji makes a longer word.
# Wider networks have stronger outliers: XLM-R's quantization error is 3 times MiniLM's.
MAX_QUANTIZED_HIDDEN_SIZE = 384


class TextBackbone(Network):
    """Token ids and their mask (texts, tokens) to features (texts, tokens, size)."""

    reads = "words"
    has_token_outputs = True
    free_axes = ((0, 1), (0, 1))

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__(pretrained)
        settings = pretrained.settings
        self.size: int = settings["hidden_size"]
        self.length: int = min(WINDOW_TOKENS, self.max_token_count)
        self.pad_id: int = settings.get("pad_token_id", 0)
        if self.size > MAX_QUANTIZED_HIDDEN_SIZE:
            self.exact_layers = settings["num_hidden_layers"]

    def read_weights(self) -> nn.Module:
        return read_transformer(self.pretrained, add_pooling_layer=False)

    def create_example_inputs(self) -> tuple[Tensor, ...]:
        ids = torch.full((2, 9), self.pad_id + 1)
        return ids, torch.ones_like(ids)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.net(ids, mask).last_hidden_state.float()


def create_text_backbone(spec: Backbone) -> TextBackbone:
    pretrained = find_pretrained(spec)
    with translate_load_errors(spec.id):
        if pretrained.settings.get("model_type") not in TEXT_MODELS:
            raise ValueError(f"a text backbone is one of {', '.join(TEXT_MODELS)}")
        layer_count = spec.layers or pretrained.settings["num_hidden_layers"]
        settings = pretrained.settings | {"num_hidden_layers": layer_count}
        return TextBackbone(pretrained.with_settings(settings))


class Vocabulary:
    """Maps words to rows of an embedding table. Row 0 is for unknown words."""

    def __init__(self, words: Sequence[str]) -> None:
        self.ids = {word: row for row, word in enumerate(words, start=1)}

    def __call__(self, tokenized_texts: Sequence[TokenizedText]) -> list[Tensor]:
        return [
            torch.tensor([self.ids.get(word, 0) for word in text.words]) for text in tokenized_texts
        ]


class _Window(NamedTuple):
    """One backbone input. Spans are character offsets into the text."""

    ids: list[int]
    token_starts: Sequence[int]
    token_ends: Sequence[int]
    word_starts: Sequence[int]
    word_ends: Sequence[int]
    word_indices: range  # Among the words of all texts in the call.


class WordEncoder:
    def __init__(self, spec: Backbone, runner: Runner) -> None:
        self.network = create_text_backbone(spec)
        self.run = runner(self.network)
        self._tokenizer_file = find_tokenizer(spec)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return read_tokenizer(self._tokenizer_file, self.network.length)

    def __call__(self, tokenized_texts: Sequence[TokenizedText]) -> list[Tensor]:
        """Return each text's features (words, size), on the network's device.

        A word's feature is the mean over the tokens that overlap it or its punctuation.
        """
        word_counts = [len(tokens) for tokens in tokenized_texts]
        windows: list[_Window] = []
        for tokens, offset in zip(tokenized_texts, accumulate([0, *word_counts]), strict=False):
            windows += self._split_windows(tokens, offset)
        device = self.network.device
        sums = torch.zeros(sum(word_counts), self.network.size, device=device)
        token_counts = torch.zeros(len(sums), 1, device=device)
        for batch in batch_by_length([len(window.ids) for window in windows], device):
            rows, *columns = zip(*(windows[index] for index in batch), strict=True)
            mask = pad_rows([[1] * len(row) for row in rows])
            features = self.run(pad_rows(rows, self.network.pad_id), mask)
            token_starts, token_ends, word_starts, word_ends, word_indices = (
                pad_rows(column).to(device, non_blocking=device.type == "cuda")
                for column in columns
            )
            # (windows, words, tokens). A Chinese token can span two words. Padding overlaps none.
            overlap = (token_starts[:, None] < word_ends[:, :, None]) & (
                token_ends[:, None] > word_starts[:, :, None]
            )
            weights, word_indices = overlap.float(), word_indices.flatten()
            sums.index_add_(0, word_indices, (weights @ features).flatten(0, 1))
            token_counts.index_add_(0, word_indices, weights.sum(dim=2).view(-1, 1))
        return list((sums / token_counts.clamp(min=1)).split(word_counts))

    def count_tokens(self, tokens: TokenizedText) -> int:
        return sum(len(window.ids) for window in self._split_windows(tokens, 0))

    def count_fitting_words(self, tokens: TokenizedText, max_token_count: int) -> int:
        """Count the leading words that fit in `max_token_count` tokens, in whole windows."""
        windows = list(self._split_windows(tokens, 0))
        window_count = max_token_count // self.network.length
        if len(windows) <= window_count:
            return len(tokens)
        return max(1, windows[window_count].word_indices.start)

    def _split_windows(self, tokens: TokenizedText, word_offset: int) -> Iterator[_Window]:
        pieces = [piece[:MAX_PIECE_CHARACTERS] for piece in tokens.pieces]
        word_ends = list(accumulate(map(len, pieces)))
        encoding = self.tokenizer.encode("".join(pieces))
        for window in encoding, *encoding.overflowing:
            token_starts, token_ends = zip(*window.offsets, strict=True)
            window_start = token_starts[1]  # Token 0 is a special token, which has no offsets.
            start = bisect_right(word_ends, window_start)
            ends = word_ends[start : bisect_left(word_ends, max(token_ends)) + 1]
            starts = [window_start, *ends][:-1]
            indices = range(word_offset + start, word_offset + start + len(ends))
            yield _Window(window.ids, token_starts, token_ends, starts, ends, indices)
