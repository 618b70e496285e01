"""A checkpoint directory: JSON and safetensors files that hold only what training changed."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from gramufen.classifier.calibration import Calibration
from gramufen.classifier.predictor import Predictor
from gramufen.download import download_files
from gramufen.encoders.images import ResNet
from gramufen.encoders.loading import BACKBONE_FILES
from gramufen.errors import CheckpointError
from gramufen.migrations.checkpoint import migrate_manifest, migrate_weights
from gramufen.model.config import Backbone, Config, Settings
from gramufen.storage import SHIPPED_DIRECTORY

FORMAT = 3
CONFIG_FILE, WEIGHTS_FILE, VOCABULARY_FILE = "config.json", "model.safetensors", "vocabulary.json"
TUNED_BACKBONE_DIRECTORY = "backbone"  # A fine-tuned ResNet, also valid as `--image-backbone`.
MAX_CONFIG_BYTES = 1_000_000


class Manifest(Settings):
    """The contents of config.json."""

    format: Literal[3] = 3
    name: str
    model: Config
    calibration: Calibration
    tuned_backbone: bool = False
    quick: bool = False

    @property
    def files(self) -> list[str]:
        """Every file that loading reads."""
        files = [CONFIG_FILE, WEIGHTS_FILE]
        if not self.model.text_backbone:
            files.append(VOCABULARY_FILE)
        if self.tuned_backbone:
            files += [f"{TUNED_BACKBONE_DIRECTORY}/{file}" for file in BACKBONE_FILES]
        return files


@dataclass(frozen=True)
class Checkpoint:
    directory: Path
    manifest: Manifest
    predictor: Predictor
    vocabulary: list[str]
    version: str  # A digest of the config and weights.

    @property
    def image_backbone(self) -> Backbone | None:
        if self.manifest.tuned_backbone:
            return Backbone(id=str(self.directory / TUNED_BACKBONE_DIRECTORY))
        return self.manifest.model.image_backbone


def list_shipped_checkpoints() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED_DIRECTORY.glob(f"*/{CONFIG_FILE}"))


def save_checkpoint(
    directory: Path,
    manifest: Manifest,
    predictor: Predictor,
    vocabulary: list[str],
    tuned_backbone: ResNet | None,
) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / CONFIG_FILE).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
    _save_weights(predictor, directory / WEIGHTS_FILE)
    if VOCABULARY_FILE in manifest.files:
        words = json.dumps(vocabulary, ensure_ascii=False)
        (directory / VOCABULARY_FILE).write_text(words, "utf-8")
    if tuned_backbone:
        backbone_directory = directory / TUNED_BACKBONE_DIRECTORY
        backbone_directory.mkdir(exist_ok=True)
        settings = {"architecture": tuned_backbone.architecture}
        (backbone_directory / CONFIG_FILE).write_text(json.dumps(settings))
        _save_weights(tuned_backbone.net, backbone_directory / WEIGHTS_FILE)


def load_checkpoint(source: str | Path, revision: str = "main") -> Checkpoint:
    """`source` is a shipped name, a directory or a Hub id, tried in that order."""
    name = str(source)
    if isinstance(source, str) and source in list_shipped_checkpoints():
        name = str(SHIPPED_DIRECTORY / source)
    elif not Path(name).is_dir() and not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        raise CheckpointError(
            f"No checkpoint is called {name!r}. Give a shipped name "
            f"({', '.join(list_shipped_checkpoints())}), a directory, or a Hub id such as "
            "owner/name."
        )
    directory = download_files(name, revision, [CONFIG_FILE])
    try:
        settings = _read_settings(directory / CONFIG_FILE)
        manifest = Manifest.model_validate(migrate_manifest(settings))
        commit = revision if Path(name).is_dir() else directory.name
        directory = download_files(name, commit, manifest.files)
        predictor = _read_predictor(
            manifest.model, directory / WEIGHTS_FILE, settings.get("format")
        )
        vocabulary = []
        if VOCABULARY_FILE in manifest.files:
            vocabulary = _read_vocabulary(manifest.model, directory / VOCABULARY_FILE)
    except CheckpointError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise CheckpointError(
            f"{source} is not a usable checkpoint: {field}: {first['msg']}"
        ) from error
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        RuntimeError,
        SafetensorError,
    ) as error:
        raise CheckpointError(f"{source} is not a usable checkpoint: {error!s:.400}") from error
    digest = hashlib.sha256(
        (directory / CONFIG_FILE).read_bytes() + (directory / WEIGHTS_FILE).read_bytes()
    )
    return Checkpoint(directory, manifest, predictor, vocabulary, digest.hexdigest()[:12])


def _read_settings(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise ValueError(f"its {CONFIG_FILE} is over {MAX_CONFIG_BYTES:,} bytes")
    settings = TypeAdapter(dict[str, Any]).validate_json(path.read_bytes())
    version = settings.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise ValueError(
            f"it is in format version {version} and this release reads up to {FORMAT}. "
            "Upgrade gramufen"
        )
    return settings


def _read_predictor(config: Config, path: Path, stored_format: object) -> Predictor:
    with torch.device("meta"):  # Allocates nothing, so the file's size bounds the memory.
        predictor = Predictor(config)
    weights = {name: tensor.float() for name, tensor in load_file(path).items()}
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ValueError("some of its weights are not finite numbers")
    predictor.load_state_dict(migrate_weights(weights, stored_format), strict=True, assign=True)
    return predictor.eval().requires_grad_(False)


def _read_vocabulary(config: Config, path: Path) -> list[str]:
    vocabulary = TypeAdapter(list[str]).validate_json(path.read_bytes())
    word_count = len(set(vocabulary))
    if word_count + 1 != config.vocabulary_size:  # Row 0 is the unknown word's.
        raise ValueError(
            f"{VOCABULARY_FILE} has {word_count:,} distinct words, and model.vocabulary_size="
            f"{config.vocabulary_size} needs {config.vocabulary_size - 1:,}"
        )
    return vocabulary


def _save_weights(module: nn.Module, path: Path) -> None:
    weights = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in module.state_dict().items()
    }
    save_file(weights, path)
    path.chmod(0o644)
