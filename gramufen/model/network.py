"""GraMuFeN (Figure 1), from word and image features to logits. Class 1 is "fake"."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch_geometric.data import Batch, Data
from torch_geometric.nn import SAGEConv, global_mean_pool

from gramufen.model.config import Config
from gramufen.model.graph import build_window_edges

MAX_PADDING_RATIO = 2  # Of padded to real words. Above it, the LSTM runs long posts separately.


def batch_texts(posts: Sequence[Tensor]) -> Batch:
    """One graph per post, with a node per word. `TextEncoder` adds the edges of its window.

    A post is (words,) vocabulary ids or (words, word_size) backbone features, and is not empty.
    """
    texts = Batch.from_data_list([Data(x=words) for words in posts])
    return texts.apply(lambda x: x.float() if x.is_floating_point() else x, "x")


class TextEncoder(nn.Module):
    """Embedding, LSTM, GraphSAGE over the word graph, mean pool (section 4.1, equation 1)."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.window = config.window
        self.embedding: nn.Module
        if config.text_backbone:
            self.embedding = Standardize(config.word_size)
        else:
            self.embedding = nn.Embedding(config.vocabulary_size, config.word_size, padding_idx=0)
        self.dropout = nn.Dropout(config.word_dropout)
        self.lstm = nn.LSTM(
            config.word_size,
            config.lstm_size,
            config.lstm_layers,
            batch_first=True,
            dropout=config.lstm_dropout,
            bidirectional=config.bidirectional,
        )
        sizes = [config.lstm_size * (1 + config.bidirectional)]
        sizes += [config.graph_size] * config.graph_layers
        self.convs = nn.ModuleList(
            SAGEConv(in_size, out_size, normalize=config.normalize)
            for in_size, out_size in zip(sizes, sizes[1:], strict=False)
        )
        self.skip_connection = config.skip_connection
        self.size = sizes[-1] + config.skip_connection * config.word_size

    def forward(self, texts: Batch) -> Tensor:
        """One vector per post, (posts, size)."""
        edge_index = build_window_edges(texts.batch, self.window)
        words = self.dropout(self.embedding(texts.x))
        x = self._run_lstm(words, lengths=texts.ptr.diff())
        for conv in self.convs:
            x = conv(x, edge_index).relu()
        layers = [x, words] if self.skip_connection else [x]
        pooled = [
            global_mean_pool(nodes.float(), texts.batch, texts.num_graphs) for nodes in layers
        ]
        return torch.cat(pooled, dim=1)

    def pool_embeddings(self, texts: Batch) -> Tensor:
        """The mean word vector of each post, (posts, word_size)."""
        return global_mean_pool(self.embedding(texts.x), texts.batch, texts.num_graphs)

    def _run_lstm(self, x: Tensor, lengths: Tensor) -> Tensor:
        """The LSTM's output at each word, which does not depend on padding."""
        max_length = int(lengths.max())
        if len(lengths) * max_length > MAX_PADDING_RATIO * len(x):
            return self._run_lstm_in_two_groups(x, lengths, is_long=lengths > max_length // 2)
        mask = torch.arange(max_length, device=x.device) < lengths[:, None]
        padded = x.new_zeros(*mask.shape, x.shape[1]).index_put((mask,), x)
        if not self.lstm.bidirectional:  # Padding comes last, and the unpacked kernel is faster.
            return self.lstm(padded)[0][mask]
        packed = pack_padded_sequence(padded, lengths.cpu(), True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0][mask]

    def _run_lstm_in_two_groups(self, x: Tensor, lengths: Tensor, is_long: Tensor) -> Tensor:
        """The same outputs, without padding the short posts to the length of the long ones."""
        is_in_long = is_long.repeat_interleave(lengths)  # (words,)
        long = self._run_lstm(x[is_in_long], lengths[is_long])
        short = self._run_lstm(x[~is_in_long], lengths[~is_long])
        outputs = long.new_zeros(len(x), long.shape[1])
        return outputs.index_put((is_in_long,), long).index_put((~is_in_long,), short)


class Standardize(nn.Module):
    """Centers and scales a backbone's features by their training statistics."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(size))
        self.std = nn.Buffer(torch.ones(size))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.std


class ProjectionHead(nn.Module):
    """Equations 2 and 3: z = W2 gelu(W1 x + b1) + b2 + (W1 x + b1), then LayerNorm."""

    def __init__(self, in_size: int, config: Config) -> None:
        super().__init__()
        self.project = nn.Linear(in_size, config.projection_size)
        self.refine = nn.Linear(config.projection_size, config.projection_size)
        self.dropout = nn.Dropout(config.fusion_dropout)
        self.norm = nn.LayerNorm(config.projection_size)

    def forward(self, x: Tensor) -> Tensor:
        projected = self.project(x)
        return self.norm(projected + self.dropout(self.refine(F.gelu(projected))))


class Outputs(NamedTuple):
    """Logits (posts, 2) of each classifier and both projections; None without the input."""

    text: Tensor | None = None
    image: Tensor | None = None
    fused: Tensor | None = None
    z_text: Tensor | None = None
    z_image: Tensor | None = None

    @property
    def logits(self) -> Tensor:
        """The logits of the classifier that reads every given modality."""
        return next(x for x in (self.fused, self.text, self.image) if x is not None)


class GraMuFeN(nn.Module):
    """Everything but the pretrained backbones. Without an image backbone it reads text alone."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.text_encoder = TextEncoder(config)
        self.text_head = nn.Sequential(
            nn.Dropout(config.text_dropout), nn.Linear(self.text_encoder.size, 2)
        )
        if not config.image_backbone:
            return
        self.image_head = _zero_parameters(nn.Linear(config.image_size, 2))
        self.text_projection = ProjectionHead(self.text_encoder.size, config)
        self.image_projection = ProjectionHead(config.image_size, config)
        last = nn.Linear(config.classifier_size, 2)
        self.classifier = nn.Sequential(  # Equation 10, without its softmax
            nn.LayerNorm(2 * config.projection_size),
            nn.Linear(2 * config.projection_size, config.classifier_size),
            nn.GELU(),
            nn.Dropout(config.fusion_dropout),
            nn.LayerNorm(config.classifier_size),
            _zero_parameters(last) if config.prior else last,
        )

    def forward(self, texts: Batch | None, images: Tensor | None) -> Outputs:
        """Figure 1. `images` (posts, image_size) holds the image backbone's features.

        A single text is broadcast against several images.
        """
        if texts is None:
            return Outputs(image=self.image_head(images))
        x = self.text_encoder(texts)  # (posts, graph_size)
        if images is None:
            return Outputs(text=self.text_head(x))
        z_text = self.text_projection(x)  # (posts, projection_size)
        z_image = self.image_projection(images)
        z = torch.cat([z_text.expand_as(z_image), z_image], dim=1)  # Equation 9
        fused = self.classifier(z)
        # Detached, so that the unimodal classifiers send no gradient to the encoders.
        text = self.text_head(x.detach())
        image = self.image_head(images.detach())
        return Outputs(text, image, fused, z_text, z_image)


def _zero_parameters(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def to_log_odds(logits: Tensor) -> Tensor:
    """Logits (posts, 2) to the log odds of "fake" (posts,)."""
    return logits[:, 1].float() - logits[:, 0].float()
