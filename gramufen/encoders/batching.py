"""Batch sizes for each kind of device."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

MAX_BATCH_TOKENS = 2048
IMAGE_BATCH_SIZE = 16
GPU_BATCH_FACTOR = 8  # The activations of such a batch take under 2 GB.


def scale_batch_size(cpu_size: int, device: torch.device | None) -> int:
    return cpu_size * GPU_BATCH_FACTOR if device and device.type == "cuda" else cpu_size


def batch_by_length(
    lengths: Sequence[int], device: torch.device | None = None
) -> Iterator[list[int]]:
    """Group the indices of `lengths`, shortest first, into batches with little padding."""
    max_token_count = scale_batch_size(MAX_BATCH_TOKENS, device)
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > max_token_count:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def pad_rows(rows: Sequence[Sequence[int]], padding_value: int = 0) -> Tensor:
    """Right-pad `rows` to an int64 tensor (rows, longest row) on the CPU."""
    padded = np.full((len(rows), max(map(len, rows))), padding_value, np.int64)
    for padded_row, row in zip(padded, rows, strict=True):
        padded_row[: len(row)] = row
    return torch.from_numpy(padded)
