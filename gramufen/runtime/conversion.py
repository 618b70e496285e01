"""Converts each backbone for ONNX Runtime once, and caches the graph beside the downloaded models.

The exporter runs in a child process, because it changes process-wide state in torch and retains
gigabytes of memory. Its output is renamed to its final path only when it is complete.
"""

import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from gramufen.download import choose_asset_directory, get_asset_directory
from gramufen.onnx_sessions import NO_TELEMETRY, open_session
from gramufen.process import progress_logger
from gramufen.runtime.network import Network

VERSION = 1  # Increment it when the same weights would give a different graph.
GRAPH_FILE = "network.onnx"


class ConversionError(RuntimeError):
    pass


def open_converted_session(network: Network) -> Any:
    """Return `network` as an ONNX Runtime session. A corrupt cached graph is converted again."""
    graph_path = ensure_converted(network)
    try:
        return open_session(graph_path)
    except Exception:  # ONNX Runtime's exceptions share no narrower base class.
        shutil.rmtree(graph_path.parent)
        return open_session(ensure_converted(network))


def ensure_converted(network: Network) -> Path:
    """Return the path of the graph of `network`, converting it on a cache miss."""
    asset_name = f"onnx/{compute_network_digest(network)}"
    weights_stat = network.pretrained.weights.stat()
    version = _compute_digest(VERSION, weights_stat.st_size, int(weights_stat.st_mtime))
    if os.path.exists(graph_path := get_asset_directory(asset_name) / version / GRAPH_FILE):
        return graph_path
    directory = choose_asset_directory(asset_name)
    directory.mkdir(parents=True, exist_ok=True)
    graph_path = directory / version / GRAPH_FILE
    with FileLock(directory / "lock"):
        if not graph_path.exists():
            _convert_atomically(network, graph_path.parent)
    return graph_path


def compute_network_digest(network: Network) -> str:
    pretrained = network.pretrained
    return _compute_digest(type(network).__name__, str(pretrained.weights), pretrained.settings)


def _convert_atomically(network: Network, output_directory: Path) -> None:
    for stale_directory in filter(Path.is_dir, output_directory.parent.iterdir()):
        shutil.rmtree(stale_directory, ignore_errors=True)  # Outdated or interrupted.
    progress_logger.info(
        "Converting %s (%s) for the CPU, once. It takes up to a few minutes.",
        network.pretrained.name,
        network.reads,
    )
    with tempfile.TemporaryDirectory(dir=output_directory.parent) as temporary_directory:
        staging_directory = Path(temporary_directory, "staging")
        staging_directory.mkdir()
        _run_exporter(network, staging_directory / GRAPH_FILE)
        for path in staging_directory.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        staging_directory.rename(output_directory)


def _run_exporter(network: Network, graph_path: Path) -> None:
    command = [sys.executable, "-P", "-m", "gramufen.runtime.export"]
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = os.environ | NO_TELEMETRY | {"PYTHONPATH": search_path}
    arguments = pickle.dumps((network, graph_path))
    result = subprocess.run(command, env=environment, input=arguments, capture_output=True)
    if result.returncode:
        last_line = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ConversionError(f"the exporter exited with status {result.returncode}: {last_line}")


def _compute_digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
