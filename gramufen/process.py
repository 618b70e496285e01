"""Process-wide settings for the project's commands. Importing the library applies none."""

import atexit
import ctypes
import gc
import logging
import os
import platform
import sys
import warnings

M_ARENA_MAX = -8  # From glibc's malloc.h.

# Announces slow one-time work, such as downloads and conversions, at level INFO.
progress_logger = logging.getLogger("gramufen.progress")


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def configure_process() -> None:
    """Call before importing torch."""
    # Without huge pages, loading and training on a CPU spend much of their time on page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Idle OpenMP threads would spin for milliseconds on the cores that ONNX Runtime needs next.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    verbosity = os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if verbosity == "error":  # The Hub client has read the variable if it is already imported.
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # Pillow warns about malformed metadata and large images, both of which are supported.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    warnings.filterwarnings("ignore", message="`torch.jit.script`")  # PyG calls it on import.
    progress_logger.setLevel(logging.INFO)
    progress_logger.handlers = [_StderrHandler()]
    # A thread that reacquires the GIL after every tensor operation waits this long each time.
    sys.setswitchinterval(0.001)
    gc.set_threshold(100_000)  # At the default threshold, collections add seconds to imports.
    atexit.register(_skip_final_collection)


def limit_malloc_arenas() -> None:
    """Call before starting threads. glibc's per-thread arenas retain much of the freed memory."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _skip_final_collection() -> None:
    """Saves a second at exit. triton would report each uncollected object as a leak."""
    if "triton" not in sys.modules:
        gc.freeze()
