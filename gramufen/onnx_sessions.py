"""The only module that imports ONNX Runtime, so that its telemetry is always disabled."""

import os
from pathlib import Path
from typing import Any

# The official builds report to Microsoft. Only this variable, read on import, disables all of it.
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
ERROR_LOG_LEVEL = 3


def import_onnxruntime() -> Any:
    os.environ.update(NO_TELEMETRY)
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # The host program may have imported it first.
    return onnxruntime


def open_session(graph_path: str | Path) -> Any:
    """Return a CPU `InferenceSession` with torch's thread count."""
    import torch

    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.log_severity_level = ERROR_LOG_LEVEL
    options.intra_op_num_threads = torch.get_num_threads()
    options.enable_mem_pattern = False  # It would cache an allocation plan per input shape.
    # Idle threads would otherwise spin on the cores that the next session needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.use_env_allocators", "1")
    return runtime.InferenceSession(
        graph_path,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # The fused kernel is slower.
    )


def register_shared_allocator() -> None:
    """Give all later sessions one arena. A private arena stays at its session's peak size."""
    runtime = import_onnxruntime()
    allocator_type = runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory_info = runtime.OrtMemoryInfo("Cpu", allocator_type, 0, runtime.OrtMemType.DEFAULT)
    runtime.create_and_register_allocator(memory_info, runtime.OrtArenaCfg({}))
