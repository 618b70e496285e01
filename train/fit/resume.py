"""A stage's state after each epoch, in one safetensors file that is replaced whole."""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from gramufen.storage import write_atomically


def save_state(path: Path, state: dict[str, Any]) -> None:
    """Nested dicts, lists and tensors. Nothing is pickled."""
    tensors: dict[str, Tensor] = {}

    def extract_tensor(tensor: Tensor) -> dict[str, str]:
        name = str(len(tensors))
        tensors[name] = tensor.detach().cpu().contiguous()
        return {"tensor": name}

    outline = json.dumps(state, default=extract_tensor)
    with write_atomically(path) as temporary_path:
        save_file(tensors, temporary_path, {"outline": outline})


def load_state(path: Path) -> dict[str, Any]:
    with safe_open(path, "pt") as file:

        def restore(table: dict[str, Any]) -> Any:
            if table.keys() == {"tensor"}:
                return file.get_tensor(table["tensor"]).clone()
            # An optimizer numbers its parameters, and JSON has turned the numbers to text.
            return {int(key) if key.isdigit() else key: value for key, value in table.items()}

        return json.loads(file.metadata()["outline"], object_hook=restore)
