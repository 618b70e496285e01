"""The app as ZeroGPU starts it, on a machine with no GPU.

`spaces` emulates CUDA on the CPU while a Space starts. Here its worker keeps that emulation
instead of a real GPU. Scheduling, forking and pickling are not mocked.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from spaces.zero import torch as gpu
from spaces.zero import wrappers

from gramufen import workload
from gramufen.classifier.scorer import Scorer
from gramufen.cli import main
from gramufen.detector import Detector
from gramufen.encoders.images import ImageBackbone
from gramufen.ui import server, zero_gpu


def trace_method(cls, name):
    method = getattr(cls, name)

    def call_method(self, *arguments):
        print(f"step: {name} in the {'worker' if wrappers.forked else 'server'}", flush=True)
        return method(self, *arguments)

    setattr(cls, name, call_method)


def predict_as_table(detector, text, image):
    return next(detector.predict_many([(text, image)]))


if __name__ == "__main__":
    gpu.pack = gpu.unpatch = gpu.init = gpu.move = lambda *_, **__: 0
    wrappers.ThreadPoolExecutor = partial(ThreadPoolExecutor, initializer=gpu.enter_mode)
    server.list_shipped_checkpoints = list  # Only the test's small model is served.
    # One image counts as a large table, and a slow test machine causes no timeout.
    workload.SECONDS_PER_IMAGE = zero_gpu.MAX_WAIT_SECONDS = 120
    Detector.predict = predict_as_table
    trace_method(Scorer, "predict")
    trace_method(ImageBackbone, "prepare")
    main(["serve", *sys.argv[1:]])
