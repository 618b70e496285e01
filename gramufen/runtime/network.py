"""The interface between a pretrained network and the runtimes that run it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from gramufen.errors import CheckpointError

WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True)
class Pretrained:
    """A backbone's directory, and the settings of the network to build from its files."""

    name: str
    directory: Path
    settings: dict[str, Any]

    @property
    def weights(self) -> Path:
        return self.directory / WEIGHTS_FILE

    def with_settings(self, settings: dict[str, Any]) -> "Pretrained":
        return Pretrained(self.name, self.directory, settings)


class Network(nn.Module):
    """A backbone whose sizes are known on construction. A runner loads its weights."""

    net: Any
    reads: str  # Its kind of input, for progress messages.
    free_axes: tuple[tuple[int, ...], ...]  # For each input, the axes whose length can vary.
    device = torch.device("cpu")  # Of its outputs. A runner sets it.
    cpu_batch_size = 1  # Rows that saturate a CPU.
    has_token_outputs = False  # Whether it maps (ids, mask) to one feature per token.
    exact_layers = 0  # How many leading transformer layers are too sensitive to quantize.

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        self.pretrained = pretrained

    @property
    def has_masked_tokens(self) -> bool:
        """Whether its inputs are right-padded token ids and their mask, both (rows, tokens)."""
        return self.free_axes == ((0, 1), (0, 1))

    @property
    def max_token_count(self) -> int:
        """The longest row of token ids. RoBERTa reserves two of its position embeddings."""
        return self.pretrained.settings["max_position_embeddings"] - 2

    def load(self) -> None:
        if not hasattr(self, "net"):
            with translate_load_errors(self.pretrained.name):
                self.net = self.read_weights()
            self.eval()

    def read_weights(self) -> nn.Module:
        raise NotImplementedError

    def create_example_inputs(self) -> tuple[Tensor, ...]:
        """Return a batch of two inputs, for a runtime that traces the network."""
        raise NotImplementedError


@contextmanager
def translate_load_errors(name: str) -> Iterator[None]:
    """Raise errors in the files of the backbone `name` as `CheckpointError`."""
    try:
        yield
    except (ValueError, TypeError, KeyError, RuntimeError, SafetensorError) as error:
        raise CheckpointError(f"{name} cannot serve as a backbone: {error!s:.300}") from error
