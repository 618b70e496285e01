"""A text as a graph: a node per word occurrence, linked by a sliding window (Figure 2)."""

from dataclasses import dataclass

import torch
from torch import Tensor


def build_window_edges(batch: Tensor, window: int) -> Tensor:
    """Link, both ways and to itself, every word that fits in one window with another.

    `batch` (words,) gives each word's post, in reading order. Returns `edge_index` (2, edges).
    """
    nodes = torch.arange(len(batch), device=batch.device)[:, None]
    neighbors = nodes + torch.arange(1 - window, window, device=batch.device)
    clamped = neighbors.clamp(0, len(batch) - 1)
    is_linked = (neighbors == clamped) & (batch[clamped] == batch[:, None])
    return torch.stack([nodes.expand_as(is_linked)[is_linked], neighbors[is_linked]])


@dataclass(frozen=True)
class WordGraph:
    """The graph of one post's words."""

    words: list[str]
    window: int

    @property
    def edges(self) -> list[tuple[int, int]]:
        """Directed pairs of indices in `words`, self-loops included."""
        batch = torch.zeros(len(self.words), dtype=torch.long)
        return list(zip(*build_window_edges(batch, self.window).tolist(), strict=True))
