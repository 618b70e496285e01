"""Running under `torchrun`: each process takes a shard of every batch."""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist
import torch.distributed.nn.functional as differentiable
from torch import Tensor

from gramufen.runtime.devices import choose_device


def get_rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def get_world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


@contextmanager
def join_process_group(device_name: str | None) -> Iterator[torch.device]:
    """This process's device, inside the process group if `torchrun` started one."""
    device = choose_device(device_name)
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        if "LOCAL_RANK" in os.environ:
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            torch.cuda.set_device(device)
    if "RANK" in os.environ:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    if get_rank() > 0:
        logging.getLogger("train").setLevel(logging.ERROR)
    try:
        yield device
    finally:
        if dist.is_initialized():
            dist.destroy_process_group()


def gather_batch(shard: Tensor, batch_size: int) -> Tensor:
    """The whole batch (batch_size, size), whose rows were sharded round-robin.

    Each shard's gradient comes back summed over the processes, which DDP's average undoes.
    """
    if get_world_size() == 1:
        return shard
    missing_rows = math.ceil(batch_size / get_world_size()) - len(shard)
    padded = torch.cat([shard, shard.new_zeros(missing_rows, shard.shape[1])])
    shards = torch.stack(differentiable.all_gather(padded), dim=1)  # (rows, processes, size)
    return shards.flatten(0, 1)[:batch_size]


def broadcast[Value](value: Value) -> Value:
    """The first process's value, so that all take the same decision on it."""
    values = [value]
    if get_world_size() > 1:
        dist.broadcast_object_list(values, src=0)
    return values[0]
