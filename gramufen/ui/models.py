"""The registry of the detectors that the page offers, configured to share the server."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Lock

import torch
from PIL import Image
from spaces.config import Config as Space

from gramufen.detector import Detector
from gramufen.errors import InputError
from gramufen.inputs.chunks import ChunkSize
from gramufen.scheduling import Scheduler
from gramufen.ui import zero_gpu

# Small, so that a table's first rows appear early and concurrent tables take little memory.
FIRST_CHUNK_SIZE = ChunkSize(post_count=32, image_count=8, character_count=10_000)
CORES_PER_JOB = 2
WARM_UP_TEXT = "Eating garlic cures COVID-19."  # A known claim, so that the cross-encoder loads.


class Models:
    """`load(name, **options)` creates the first detector. The others share its backbones."""

    def __init__(self, first: str, others: list[str], load: Callable[..., Detector]) -> None:
        self._load_lock = Lock()
        self.scheduler = Scheduler(slot_count=max(1, torch.get_num_threads() // CORES_PER_JOB))
        # On ZeroGPU, only the forked worker may use the GPU.
        self.first = self._configure(load(first, device="cpu") if Space.zero_gpu else load(first))
        self._detectors = {self.first.name: self.first}
        # The page shows a checkpoint's name, and never its path on the server.
        others = [name for name in others if name != self.first.name]
        self.names = [self.first.name, *others]
        if Space.zero_gpu:
            self._prepare_zero_gpu(load(first, archive=False), others)

    def __getitem__(self, name: str) -> Detector:
        """Return the detector `name`, loading it on first use."""
        if name not in self.names:
            raise InputError(f"Choose one of the models {', '.join(self.names)}.")
        if name not in self._detectors:
            with self._load_lock:
                if name not in self._detectors:
                    detector = self._configure(self.first.with_checkpoint(name))
                    self._detectors[name] = warm_up(detector)
        return self._detectors[name]

    def _configure(self, detector: Detector) -> Detector:
        detector.scheduler = self.scheduler
        if Space.zero_gpu:
            detector.chunk_sizes = [FIRST_CHUNK_SIZE, *zero_gpu.CHUNK_SIZES]
            detector.remote_predictor = partial(zero_gpu.request_predictions, detector)
        elif detector.device.type == "cpu":
            detector.chunk_sizes = [FIRST_CHUNK_SIZE]
        return detector

    def _prepare_zero_gpu(self, gpu_detector: Detector, others: list[str]) -> None:
        """Load every detector now: at launch, ZeroGPU may delete the files of its GPU weights."""
        zero_gpu.detectors[gpu_detector.name] = gpu_detector
        with ThreadPoolExecutor(1) as executor:  # `spaces` emulates CUDA on the main thread.
            executor.submit(warm_up, self.first).result()
            for name in others:
                zero_gpu.detectors[name] = gpu_detector.with_checkpoint(name)
                executor.submit(self.__getitem__, name).result()


def warm_up(detector: Detector) -> Detector:
    """Load the backbones and archives, which otherwise load on first use."""
    post = detector.preprocess(WARM_UP_TEXT, Image.linear_gradient("L"))
    detector.predict_batch([post])
    detector.explain_post(post)
    return detector
