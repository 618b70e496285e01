"""The baseline runtimes: the same pipeline, with each backbone run at their default settings."""

import sys
from functools import partial
from pathlib import Path

import torch
from filelock import FileLock
from torch import Tensor

from gramufen.archive.database import open_archives
from gramufen.classifier.checkpoint import load_checkpoint
from gramufen.detector import Detector
from gramufen.encoders.pool import EncoderPool
from gramufen.onnx_sessions import import_onnxruntime
from gramufen.runtime.conversion import compute_network_digest
from gramufen.runtime.network import Network
from gramufen.runtime.optimized import run_session
from gramufen.runtime.reference import Run, make_lazy
from gramufen.storage import get_cache_directory


def load_peer_detector(runtime: str) -> Detector:
    runner = {"onnxruntime": _load_in_onnx_runtime, "openvino": _load_in_openvino}[runtime]
    encoders = EncoderPool(make_lazy(runner))
    return Detector(load_checkpoint("default"), torch.device("cpu"), encoders, open_archives(None))


def _load_in_onnx_runtime(network: Network) -> Run:
    providers = ["CPUExecutionProvider"]
    session = import_onnxruntime().InferenceSession(_ensure_exported(network), providers=providers)
    return partial(run_session, session)


def _load_in_openvino(network: Network) -> Run:
    # Importing OpenVINO reports to Intel, unless its telemetry package cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    compiled_model = openvino.Core().compile_model(_ensure_exported(network), "CPU")

    def run_network(*inputs: Tensor) -> Tensor:
        return torch.from_numpy(compiled_model([x.contiguous().numpy() for x in inputs])[0])

    return run_network


def _ensure_exported(network: Network) -> Path:
    """Return the path of the float32 graph from PyTorch's exporter, also at its defaults."""
    path = get_cache_directory() / "benchmarks" / compute_network_digest(network) / "network.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name("lock")):
        if not path.exists():
            network.load()
            shapes = [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in network.free_axes]
            torch.onnx.export(
                network, network.create_example_inputs(), path, dynamic_shapes=shapes, verbose=False
            )
            del network.net
    return path
