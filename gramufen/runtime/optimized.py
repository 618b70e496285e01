"""Selects the optimized runner of a device: 8-bit ONNX Runtime on a CPU, float16 on CUDA."""

import logging
from functools import partial
from typing import Any

import torch
from torch import Tensor

from gramufen.runtime.conversion import open_converted_session
from gramufen.runtime.cuda import load_on_cuda
from gramufen.runtime.network import Network
from gramufen.runtime.reference import Run, Runner, create_torch_runner, load_in_torch, make_lazy
from gramufen.scheduling import yield_to_shorter_jobs

MIN_CONVERTED_BYTES = 64_000_000  # Of weights. A smaller network is fast enough in PyTorch.
MAX_SESSION_TOKENS = 512  # Larger batches are no faster, and ONNX Runtime retains their memory.

logger = logging.getLogger(__name__)


def create_optimized_runner(device: torch.device) -> Runner:
    if device.type == "cpu":
        return make_lazy(_load_on_cpu)
    if device.type == "cuda":
        return partial(load_on_cuda, device=device)
    return create_torch_runner(device)


def run_session(session: Any, *inputs: Tensor) -> Tensor:
    yield_to_shorter_jobs()
    names = [argument.name for argument in session.get_inputs()]
    arrays = {name: x.contiguous().numpy() for name, x in zip(names, inputs, strict=True)}
    (output,) = session.run(None, arrays)
    return torch.from_numpy(output)


def _load_on_cpu(network: Network) -> Run:
    cpu = torch.device("cpu")
    if network.pretrained.weights.stat().st_size < MIN_CONVERTED_BYTES:
        return load_in_torch(network, cpu)
    try:
        session = open_converted_session(network)
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base class.
        run = load_in_torch(network, cpu)  # Raises if the backbone's files are the cause.
        name = network.pretrained.name
        logger.warning("%s runs in plain PyTorch, which is slower: %s", name, error)
        return run
    if network.has_masked_tokens:
        return partial(_run_unpadded, session, network.has_token_outputs)
    return partial(_run_batches, session, network.cpu_batch_size)


def _run_batches(session: Any, batch_size: int, *inputs: Tensor) -> Tensor:
    batches = zip(*(x.split(batch_size) for x in inputs), strict=True)
    return torch.cat([run_session(session, *batch) for batch in batches])


def _run_unpadded(session: Any, has_token_outputs: bool, ids: Tensor, mask: Tensor) -> Tensor:
    """Batch only rows of equal length, because padding would change a row's quantization."""
    lengths = mask.sum(dim=1)
    outputs = None
    for length in lengths.unique().tolist():
        indices = torch.nonzero(lengths == length).flatten()
        for rows in indices.split(max(1, MAX_SESSION_TOKENS // length)):
            output = run_session(session, ids[rows, :length], mask[rows, :length])
            if outputs is None:
                leading_shape = ids.shape if has_token_outputs else ids.shape[:1]
                outputs = output.new_zeros(*leading_shape, output.shape[-1])
            outputs[rows, : output.shape[1]] = output
    assert outputs is not None
    return outputs
