"""Plain float32 PyTorch: the reference that every optimized runner must agree with."""

from collections.abc import Callable
from threading import Lock

import torch
from torch import Tensor

from gramufen.runtime.network import Network
from gramufen.scheduling import yield_to_shorter_jobs

Run = Callable[..., Tensor]  # Inputs may be on any device. The output is on `Network.device`.
Runner = Callable[[Network], Run]

_load_lock = Lock()  # Loading one network at a time bounds the peak memory.


def create_torch_runner(device: torch.device) -> Runner:
    """On a GPU the weights load eagerly, because ZeroGPU must register them at start-up."""

    def load_on_device(network: Network) -> Run:
        return load_in_torch(network, device)

    return make_lazy(load_on_device) if device.type == "cpu" else load_on_device


def load_in_torch(network: Network, device: torch.device) -> Run:
    network.load()
    network.to(device)
    network.device = device

    @torch.no_grad()
    def run_network(*inputs: Tensor) -> Tensor:
        yield_to_shorter_jobs()
        return network(*(x.to(device, non_blocking=device.type == "cuda") for x in inputs))

    return run_network


def make_lazy(runner: Runner) -> Runner:
    """Wrap `runner` so that each network loads on its first input."""

    def defer_loading(network: Network) -> Run:
        loaded_run: Run | None = None

        def run_network(*inputs: Tensor) -> Tensor:
            nonlocal loaded_run
            if loaded_run is None:
                with _load_lock:
                    loaded_run = loaded_run or runner(network)
            return loaded_run(*inputs)

        return run_network

    return defer_loading
