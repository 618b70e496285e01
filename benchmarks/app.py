"""Runs the app as a child process on loopback, for benchmarks and tests."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

APP = Path(__file__).parent.parent / "app.py"
START_TIMEOUT_SECONDS = 900  # May include downloading the backbones.


@dataclass(frozen=True)
class App:
    url: str
    pid: int
    log: Path
    temp: Path  # Its directory for temporary files.


@contextmanager
def run_app(directory: Path, *options: str) -> Iterator[App]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log, temp = directory / "log.txt", directory / "temp"
    temp.mkdir()
    command = [sys.executable, str(APP), "--port", str(port), *options]
    environment = os.environ | {"TMPDIR": str(temp), "PYTHONUNBUFFERED": "1"}
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=directory, env=environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while b"Running on local URL" not in log.read_bytes():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The app did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield App(f"http://127.0.0.1:{port}", process.pid, log, temp)
    finally:
        process.terminate()
        process.wait(60)
