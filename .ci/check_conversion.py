"""Convert the backbones into an empty cache, and compare a prediction with the float32 reference.

A failed conversion falls back to PyTorch and only logs a warning, so this script also records
which ONNX graphs are executed.
"""

import logging
import os
import sys
import tempfile
from logging.handlers import BufferingHandler
from pathlib import Path
from unittest.mock import patch

POST_TEXT = "A shark is swimming on the motorway after the hurricane!"
MIN_GRAPH_COUNT = 2  # The text backbone and the image backbone.
SCORE_TOLERANCE = 0.05  # The converted graphs are quantized to 8 bits.


def check_conversion(cache_directory: Path) -> None:
    # These libraries read their environment variables on import, and spaces must precede torch.
    os.environ.update(HF_ASSETS_CACHE=str(cache_directory), ORT_DISABLE_TELEMETRY="1")
    import spaces  # noqa: F401

    # isort: split
    import torch
    from onnxruntime import InferenceSession
    from PIL import Image
    from skimage.data import rocket

    from gramufen import Detector

    warning_handler = BufferingHandler(capacity=sys.maxsize)
    warning_handler.setLevel(logging.WARNING)
    logging.getLogger("gramufen").addHandler(warning_handler)

    image = Image.fromarray(rocket())
    with patch.object(
        InferenceSession, "run", autospec=True, side_effect=InferenceSession.run
    ) as run_spy:
        verdict = Detector.load(device="cpu").predict(text=POST_TEXT, image=image)

    warnings = [record.getMessage() for record in warning_handler.buffer]
    assert not warnings, f"Expected no fallback warning, got {warnings}"
    converted_graphs = {str(path) for path in cache_directory.rglob("*.onnx")}
    assert len(converted_graphs) >= MIN_GRAPH_COUNT, (
        f"Expected at least {MIN_GRAPH_COUNT} converted graphs, got {converted_graphs}"
    )
    executed_graphs = {str(call.args[0]._model_path) for call in run_spy.call_args_list}
    unused_graphs = converted_graphs - executed_graphs
    assert not unused_graphs, f"Converted graphs were not executed: {unused_graphs}"

    reference = Detector.load(device="cpu", fast=False).predict(text=POST_TEXT, image=image)
    print(f"torch {torch.__version__}: converted and executed {len(converted_graphs)} graphs")
    for name in "p_fake", "p_fake_text", "p_fake_image":
        actual, expected = getattr(verdict, name), getattr(reference, name)
        comparison = f"{name} is {actual:.4f}; the float32 reference is {expected:.4f}"
        assert abs(actual - expected) <= SCORE_TOLERANCE, comparison
        print(comparison)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        check_conversion(Path(temporary_directory))
