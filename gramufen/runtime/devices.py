"""Device selection, and each device's native 16-bit type."""

import os
import re

import torch

from gramufen.errors import InputError


def choose_device(requested: str | torch.device | None = None) -> torch.device:
    """Validate `requested`. By default, choose CUDA if the installed PyTorch supports the GPU."""
    if not requested:
        gpu = torch.device("cuda")
        return torch.device("cpu") if _find_cuda_error(gpu) else gpu
    try:
        device = torch.device(requested)
    except RuntimeError as error:
        raise InputError(f"No device is called {requested!r}. Choose cpu or cuda.") from error
    if device.type == "cuda" and (reason := _find_cuda_error(device)):
        raise InputError(reason)
    return device


def get_half_dtype(device: torch.device) -> torch.dtype | None:
    """Return None on a CPU that would only emulate bfloat16, which is slower than float32."""
    if device.type == "cuda":
        return torch.float16
    # oneDNN emulates it too when its environment variable caps the instruction set.
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "ALL"
    is_allowed = re.search("ALL|DEFAULT|BF16|FP16|AMX|AVX10", cap, re.IGNORECASE)
    # An older torch has no public capability query, and uses float32.
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    is_native = device.type == "cpu" and capabilities.get("avx512_bf16")
    return torch.bfloat16 if is_native and is_allowed else None


def _find_cuda_error(gpu: torch.device) -> str | None:
    if not torch.cuda.is_available():
        return "PyTorch finds no CUDA device here. Choose cpu."
    count = torch.cuda.device_count()
    if gpu.index is not None and gpu.index >= count:
        return f"There is no {gpu}: the last GPU here is cuda:{count - 1}."
    major, minor = torch.cuda.get_device_capability(gpu)
    if not _has_kernels(major, minor):
        return (
            f"PyTorch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(gpu)} "
            f"(compute capability {major}.{minor}). Install a build of PyTorch that supports it, "
            "or choose cpu."
        )
    return None


def _has_kernels(major: int, minor: int) -> bool:
    """A binary (sm_80) runs on the rest of its generation, and PTX (compute_80) on all later."""
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    for kind, build_major, build_minor in builds:
        is_compatible = (major, minor) >= (int(build_major), int(build_minor))
        if is_compatible and (kind == "compute" or major == int(build_major)):
            return True
    return not builds  # ROCm lists AMD's architectures, which follow other rules.
