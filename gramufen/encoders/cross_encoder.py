"""Natural language inference on (premise, hypothesis) pairs, with a DeBERTa-v3 cross-encoder."""

from collections.abc import Sequence
from functools import cached_property

import torch
import torch.nn.functional as F
from safetensors import safe_open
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
from gramufen.runtime.network import Network, Pretrained
from gramufen.runtime.reference import Runner

MAX_TOKEN_COUNT = 256
SEPARATOR_ID = 2
POOLED_LAYERS = 5, 7, 9, 11  # The last layer alone keeps little but the NLI label.
# `find_pretrained` keeps only a config's sizes. These are the same for every DeBERTa-v3.
DEBERTA_V3_SETTINGS = {
    "relative_attention": True,
    "position_biased_input": False,
    "position_buckets": 256,
    "norm_rel_ebd": "layer_norm",
    "share_att_key": True,
    "pos_att_type": ["p2c", "c2p"],
}


class NliNetwork(Network):
    """Token ids and their mask (pairs, tokens) to features (pairs, feature_size).

    A row holds the logits of entailment, neutrality and contradiction. Then, for each of
    `POOLED_LAYERS`, it holds the first token, the premise's mean and the hypothesis's mean.

    The logits are those of transformers' `DebertaV2ForSequenceClassification`, but the relative
    position embeddings are projected once, on loading. Projecting them in each call costs more than
    the rest of a short pair.
    """

    reads = "stance"
    free_axes = ((0, 1), (0, 1))

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__(pretrained.with_settings(pretrained.settings | DEBERTA_V3_SETTINGS))
        self.size: int = pretrained.settings["hidden_size"]
        self.feature_size = 3 + 3 * len(POOLED_LAYERS) * self.size
        self.head_count: int = pretrained.settings["num_attention_heads"]

    @torch.no_grad()
    def read_weights(self) -> nn.Module:
        net = read_transformer(self.pretrained)
        net.pooler, net.classifier = nn.Linear(self.size, self.size), nn.Linear(self.size, 3)
        with safe_open(self.pretrained.weights, "pt") as file:
            for name, layer in ("pooler.dense", net.pooler), ("classifier", net.classifier):
                keys = layer.state_dict()
                layer.load_state_dict({key: file.get_tensor(f"{name}.{key}") for key in keys})
        positions = net.encoder.get_rel_embedding()[None]
        for layer in net.encoder.layer:
            attention = layer.attention.self
            layer.position_keys = nn.Buffer(self._split_heads(attention.key_proj(positions)))
            layer.position_queries = nn.Buffer(self._split_heads(attention.query_proj(positions)))
        net.buckets = nn.Buffer(net.encoder.get_rel_pos(torch.empty(1, MAX_TOKEN_COUNT, 1))[0])
        return net

    def create_example_inputs(self) -> tuple[Tensor, ...]:
        ids = torch.ones(2, 9, dtype=torch.long)
        return ids, torch.ones_like(ids)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        net, length = self.net, ids.shape[1]
        offsets = torch.arange(length, device=ids.device)
        # Only the buckets from -length to length occur, so attention is computed on those alone.
        used_buckets = torch.arange(-length, length, device=ids.device) + MAX_TOKEN_COUNT
        buckets = net.buckets[offsets][:, offsets] + length  # (queries, keys)
        buckets = buckets.expand(len(ids), self.head_count, -1, -1)
        padding_bias = (mask[:, None, None] - 1) * 1e4
        scale = (3 * self.size / self.head_count) ** -0.5
        x = net.embeddings.LayerNorm(net.embeddings.word_embeddings(ids))
        pooling_weights, pooled = _compute_pooling_weights(ids), []
        for index, layer in enumerate(net.encoder.layer):
            attention = layer.attention.self
            queries = self._split_heads(attention.query_proj(x)) * scale
            keys = self._split_heads(attention.key_proj(x))
            values = self._split_heads(attention.value_proj(x))
            position_keys = layer.position_keys.index_select(2, used_buckets)
            position_queries = layer.position_queries.index_select(2, used_buckets)
            scores = (  # Disentangled attention (He et al., 2021, equation 4)
                queries @ keys.mT
                + (queries @ position_keys.mT).gather(3, buckets)
                + (position_queries @ keys.mT).gather(2, buckets) * scale
            )
            context = ((scores + padding_bias).softmax(dim=3) @ values).transpose(1, 2).flatten(2)
            x = layer.attention.output(context, x)
            x = layer.output(layer.intermediate(x), x)
            if index in POOLED_LAYERS:
                pooled.append((pooling_weights @ x.float()).flatten(1).float())
        logits = net.classifier(F.gelu(net.pooler(x[:, 0])))
        return torch.cat([logits.float(), *pooled], dim=1)

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.head_count, -1)).transpose(1, 2).contiguous()


def _compute_pooling_weights(ids: Tensor) -> Tensor:
    """Weights (pairs, 3, tokens) for [CLS], premise and hypothesis in `[CLS] p [SEP] h [SEP]`."""
    is_separator = ids == SEPARATOR_ID
    is_first = (torch.arange(ids.shape[1], device=ids.device) == 0).expand_as(ids)
    part, is_word = is_separator.long().cumsum(dim=1), ~is_separator & ~is_first
    masks = torch.stack([is_first, is_word & (part == 0), is_word & (part == 1)], dim=1).float()
    return masks / masks.sum(dim=2, keepdim=True).clamp(min=1)


class CrossEncoder:
    def __init__(self, spec: Backbone, runner: Runner) -> None:
        self.network = NliNetwork(find_pretrained(spec))
        self.run = runner(self.network)
        self._tokenizer_file = find_tokenizer(spec)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return read_tokenizer(self._tokenizer_file, MAX_TOKEN_COUNT)

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> Tensor:
        """`NliNetwork`'s features for each (premise, hypothesis), on the CPU."""
        rows = [self.tokenizer.encode(*pair).ids for pair in pairs]
        outputs = torch.empty(len(pairs), self.network.feature_size)
        for batch in batch_by_length([len(row) for row in rows], self.network.device):
            ids = pad_rows([rows[index] for index in batch])
            mask = pad_rows([[1] * len(rows[index]) for index in batch])
            outputs[batch] = self.run(ids, mask).cpu()
        return outputs
