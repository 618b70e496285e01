"""The PP-OCRv6 networks in rapidocr's wheel, on ONNX Runtime.

rapidocr's pipeline is not used: it upscales every image, pads every line and can download models.
"""

from importlib.resources import files
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import numpy as np

from gramufen.onnx_sessions import open_session
from gramufen.scheduling import yield_to_shorter_jobs


class OcrNetwork:
    """The detection ("det") or recognition ("rec") network, loaded on first use. Thread-safe."""

    def __init__(self, task: Literal["det", "rec"]) -> None:
        self.task = task
        self._session: Any = None
        self._lock = Lock()

    def run(self, pixels: np.ndarray) -> np.ndarray:
        """The output for one RGB image of shape (height, width, 3), without the batch axis."""
        yield_to_shorter_jobs()
        session = self._get_session()
        bgr_channels = pixels.transpose(2, 0, 1)[::-1]
        batch = bgr_channels[None].astype(np.float32) / 127.5 - 1
        return session.run(None, {session.get_inputs()[0].name: batch})[0][0]

    def get_metadata(self, key: str) -> str:
        return self._get_session().get_modelmeta().custom_metadata_map[key]

    def _get_session(self) -> Any:
        with self._lock:
            if self._session is None:
                directory = Path(str(files("rapidocr")), "models")
                self._session = open_session(directory / f"PP-OCRv6_{self.task}_small.onnx")
            return self._session
