"""Reads a pretrained network strictly from safetensors, and never from code or pickles."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from tokenizers import Tokenizer

from gramufen.download import download_files
from gramufen.errors import CheckpointError
from gramufen.model.config import Backbone
from gramufen.runtime.network import WEIGHTS_FILE, Pretrained, translate_load_errors

CONFIG_FILE, TOKENIZER_FILE = "config.json", "tokenizer.json"
BACKBONE_FILES = (CONFIG_FILE, WEIGHTS_FILE)
MAX_LAYER_COUNT = 64
SHAPE_SETTINGS = ("_size", "_token_id", "_eps", "_act", "_heads", "_layers", "_embeddings")

_tokenizer_lock = Lock()


def find_pretrained(spec: Backbone) -> Pretrained:
    """Download the config and weights of `spec` unless they are cached."""
    directory = download_files(spec.id, spec.revision, BACKBONE_FILES).absolute()
    with translate_load_errors(spec.id):
        settings = dict(json.loads((directory / CONFIG_FILE).read_bytes()))
        return Pretrained(spec.id, directory, _select_shape_settings(settings))


def read_transformer(pretrained: Pretrained, **options: Any) -> Any:
    import transformers  # Slow to import, and not needed by a converted network.

    with _suppress_load_report(transformers.logging):
        config = transformers.AutoConfig.for_model(**pretrained.settings)
        architecture: Any = transformers.MODEL_MAPPING[type(config)]
        with torch.device("meta"):
            meta_model = architecture(config, **options)
        if meta_model.num_parameters() > pretrained.weights.stat().st_size:
            raise ValueError(
                f"its config describes {meta_model.num_parameters():,} parameters, "
                "which is more weights than its file holds"
            )
        net, report = architecture.from_pretrained(
            pretrained.directory,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            **options,
        )
    if report["missing_keys"]:
        raise ValueError(f"its file lacks {sorted(report['missing_keys'])[:3]}")
    return net


def find_tokenizer(spec: Backbone) -> Path:
    return download_files(spec.id, spec.revision, [TOKENIZER_FILE]) / TOKENIZER_FILE


def read_tokenizer(path: Path, length: int, pad_id: int | None = None) -> Tokenizer:
    """Return a tokenizer that truncates at `length` tokens and, given `pad_id`, pads to it.

    It takes hundreds of megabytes and is shared within the process, so do not modify it.
    """
    with _tokenizer_lock:
        return _read_shared_tokenizer(path, path.stat().st_mtime_ns, length, pad_id)


@lru_cache(4)
def _read_shared_tokenizer(path: Path, mtime_ns: int, length: int, pad_id: int | None) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise CheckpointError(f"The tokenizer {path} is damaged: {error}", path) from error
    tokenizer.enable_truncation(length)  # The remaining tokens are in `overflowing`.
    if pad_id is None:
        tokenizer.no_padding()
    else:
        # SigLIP attends to its padding, so the token must match training. SigLIP 2 specifies it
        # in its tokenizer, and SigLIP 1, which pads with "</s>", only in its config.
        pad_id = tokenizer.padding["pad_id"] if tokenizer.padding else pad_id
        tokenizer.enable_padding(length=length, pad_id=pad_id)
    return tokenizer


def _select_shape_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Other settings can name code to download and run, such as an attention kernel."""
    if settings.get("num_hidden_layers", 0) > MAX_LAYER_COUNT:
        raise ValueError(f"it has more than {MAX_LAYER_COUNT} layers")
    selected = {}
    for name, value in settings.items():
        if name in ("text_config", "vision_config"):
            selected[name] = _select_shape_settings(dict(value))
        elif name in ("model_type", "architecture") or name.endswith(SHAPE_SETTINGS):
            selected[name] = value
    return selected


@contextmanager
def _suppress_load_report(logging: Any) -> Iterator[None]:
    """Suppress transformers' progress bar, and its report of the intentionally unused weights."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)
