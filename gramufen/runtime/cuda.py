"""Runs a backbone on CUDA: float16 matrix products and, on request, CUDA graphs for small batches.

For one post, a transformer's time is bound by its kernel launches. A CUDA graph replays all of
them with one launch, but needs fixed shapes, so inputs are padded.
"""

import os
from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gramufen.runtime.network import Network
from gramufen.runtime.reference import Run, load_in_torch
from gramufen.scheduling import yield_to_shorter_jobs

GRAPHS_VARIABLE = "GRAMUFEN_CUDA_GRAPHS"
# A batch is padded to the next of these sizes. Larger batches run without a graph.
GRAPH_ROW_COUNTS = 1, 2, 4, 8, 16, 32
GRAPH_TOKEN_COUNTS = 32, 64, 128

_graph_lock = Lock()  # Graphs have static inputs and outputs, and only one can be captured at once.


def load_on_cuda(network: Network, device: torch.device) -> Run:
    # ZeroGPU's short-lived workers would rarely replay a graph.
    use_graphs = os.environ.get(GRAPHS_VARIABLE) == "1" and not os.environ.get("SPACES_ZERO_GPU")
    if use_graphs:
        convert_weights_to_half(network)
    run = load_in_torch(network, device)

    def run_in_float16(*inputs: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.float16, cache_enabled=False):
            return run(*inputs)

    return GraphReplay(network, run_in_float16) if use_graphs else run_in_float16


def convert_weights_to_half(network: Network) -> None:
    """Convert once the weights that autocast would convert in every call."""
    network.load()
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.Conv2d):
            module.half()


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class GraphReplay:
    """A `Run` that captures a CUDA graph for each padded shape on its first use."""

    def __init__(self, network: Network, run: Run) -> None:
        self._network = network
        self._run = run
        self._graphs: dict[tuple[torch.Size, ...], _Graph] = {}
        self._memory_pool = torch.cuda.graph_pool_handle()

    def __call__(self, *inputs: Tensor) -> Tensor:
        padded_inputs = pad_to_graph_shape(self._network, inputs)
        if padded_inputs is None:
            return self._run(*inputs)
        yield_to_shorter_jobs()
        shapes = tuple(x.shape for x in padded_inputs)
        with _graph_lock, torch.cuda.device(self._network.device):
            if shapes not in self._graphs:
                self._graphs[shapes] = self._capture_graph(padded_inputs)
            graph, static_inputs, static_output = self._graphs[shapes]
            for static_input, x in zip(static_inputs, padded_inputs, strict=True):
                static_input.copy_(x, non_blocking=True)
            graph.replay()
            output = static_output[: len(inputs[0])].clone()
        return output[:, : inputs[0].shape[1]] if self._network.has_token_outputs else output

    def _capture_graph(self, inputs: Sequence[Tensor]) -> _Graph:
        static_inputs = [x.to(self._network.device, copy=True) for x in inputs]
        self._run(*static_inputs)  # Initializes cuBLAS and cuDNN, which cannot be captured.
        graph = torch.cuda.CUDAGraph()
        # "thread_local" lets other threads use the device during the capture.
        with torch.cuda.graph(graph, self._memory_pool, capture_error_mode="thread_local"):
            output = self._run(*static_inputs)
        return _Graph(graph, static_inputs, output)


def pad_to_graph_shape(network: Network, inputs: Sequence[Tensor]) -> list[Tensor] | None:
    """Repeat the last row and append masked tokens. Return None if no graph shape fits."""
    row_count, token_count = inputs[0].shape[:2]
    padded_row_count = _round_up(row_count, GRAPH_ROW_COUNTS)
    if padded_row_count is None:
        return None
    if network.has_masked_tokens:
        padded_token_count = _round_up(token_count, GRAPH_TOKEN_COUNTS)
        if padded_token_count is None or padded_token_count > network.max_token_count:
            return None
        inputs = [F.pad(x, (0, padded_token_count - token_count)) for x in inputs]
    rows = torch.arange(padded_row_count).clamp(max=row_count - 1)
    return [x if row_count == padded_row_count else x[rows] for x in inputs]


def _round_up(count: int, sizes: Sequence[int]) -> int | None:
    return next((size for size in sizes if size >= count), None)
