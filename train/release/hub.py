"""Publishing and deploying to the Hugging Face Hub. Only explicitly listed files are uploaded."""

import json
import re
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi, SpaceCard, SpaceHardware

from gramufen.archive.database import Archive
from gramufen.archive.specs import CATALOG_INDEX, CLAIM_INDEX
from gramufen.classifier.checkpoint import (
    TUNED_BACKBONE_DIRECTORY,
    VOCABULARY_FILE,
    Checkpoint,
    list_shipped_checkpoints,
    load_checkpoint,
)
from gramufen.encoders.loading import BACKBONE_FILES, TOKENIZER_FILE
from gramufen.errors import InputError
from gramufen.evidence.fact_checks.stance import NLI_MODEL
from gramufen.model.config import Backbone
from train.release.output import CARD, CHARTS, METRICS, RECIPE, RECORD
from train.release.repository import Upload, connect_to_hub

ROOT = Path(__file__).parents[2]
APP_FILES = ("app.py", "requirements.txt", "gramufen/**/*.py")
EVIDENCE_FILES = ("checkpoints/archive.sqlite", "checkpoints/catalog/*.tsv")
MANUAL_FILES = ("docs/*.md", "docs/*.png", "CHANGELOG.md", "CITATION.cff")  # The README's links.
USER_ARCHIVE = "own-archive.sqlite"
FREE_HARDWARE = SpaceHardware.ZERO_A10G  # ZeroGPU, the only kind that a free account may create.


def publish(source: str | Path, repo: str, public: bool = False, dry_run: bool = False) -> None:
    checkpoint = load_checkpoint(source)
    if checkpoint.manifest.quick:
        raise InputError("A --quick run is a trial and is not worth publishing.")
    for spec in list_frozen_backbones(checkpoint):
        if Path(spec.id).is_absolute():
            raise InputError(
                f"Its backbone is the directory {spec.id}, which nobody else could load."
            )
    optional = (
        VOCABULARY_FILE,
        CARD,
        METRICS,
        RECIPE,
        RECORD,
        f"{TUNED_BACKBONE_DIRECTORY}/*",
        f"{CHARTS}/*",
    )
    with TemporaryDirectory() as directory:
        files = list_checkpoint_files(checkpoint)
        if RECIPE in files:
            files[RECIPE] = _strip_directories(files[RECIPE], Path(directory, RECIPE))
        upload = Upload(repo, "model", files, replaces=optional, confidential=VOCABULARY_FILE)
        upload.describe(public, dry_run)
        if not dry_run:
            with connect_to_hub() as api:
                upload.send(api, public)


def deploy(
    repo: str,
    public: bool = False,
    dry_run: bool = False,
    hardware: str | None = None,
    archive: Path | None = None,
) -> None:
    """An existing Space keeps its hardware and its user archive unless new ones are given."""
    checkpoints = [load_checkpoint(name) for name in list_shipped_checkpoints()]
    with TemporaryDirectory() as directory:
        files = list_space_files(checkpoints)
        files[CARD] = _write_space_card(checkpoints, Path(directory, CARD))
        if archive is not None:
            files[USER_ARCHIVE] = _copy_archive(archive, Path(directory, USER_ARCHIVE))
        directories = "gramufen/*", "checkpoints/*/*", "docs/*"
        upload = Upload(repo, "space", files, replaces=directories, confidential=USER_ARCHIVE)
        upload.describe(public, dry_run)
        if dry_run:
            return
        with connect_to_hub() as api:
            repo = upload.send(
                api, public, space_sdk="gradio", space_hardware=hardware or FREE_HARDWARE
            )
            if archive is not None:
                api.add_space_variable(repo, "GRAMUFEN_ARCHIVE", USER_ARCHIVE)
            if hardware is not None:
                _request_hardware(api, repo, hardware)


def list_frozen_backbones(checkpoint: Checkpoint) -> dict[Backbone, list[str]]:
    """The backbones that loading `checkpoint` fetches, each with the files that it reads."""
    config = checkpoint.manifest.model
    with_tokenizer = [*BACKBONE_FILES, TOKENIZER_FILE]
    backbones = {}
    if config.text_backbone:
        backbones[config.text_backbone] = with_tokenizer
    if config.image_backbone and not checkpoint.manifest.tuned_backbone:
        backbones[config.image_backbone] = with_tokenizer if config.prior else [*BACKBONE_FILES]
    return backbones


def list_checkpoint_files(checkpoint: Checkpoint) -> dict[str, Path]:
    charts = (
        f"{CHARTS}/{name}.png"
        for name in ("learning-curves", "lengths", "confusion", "reliability")
    )
    names = [*checkpoint.manifest.files, CARD, METRICS, RECIPE, RECORD, *charts]
    return {name: path for name in names if (path := checkpoint.directory / name).is_file()}


def list_space_files(checkpoints: list[Checkpoint]) -> dict[str, Path]:
    patterns = [*APP_FILES, *EVIDENCE_FILES, *_list_package_data(), *MANUAL_FILES]
    paths = [path for pattern in patterns for path in sorted(ROOT.glob(pattern)) if path.is_file()]
    for checkpoint in checkpoints:
        paths += list_checkpoint_files(checkpoint).values()
    return {path.relative_to(ROOT).as_posix(): path for path in paths}


def _list_package_data() -> list[str]:
    """Patterns of the templates, styles and other files that the wheel holds beside the code."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return [
        f"{package.replace('.', '/')}/{pattern}"
        for package, patterns in project["tool"]["setuptools"]["package-data"].items()
        for pattern in patterns
    ]


def _list_evidence_backbones() -> dict[Backbone, list[str]]:
    """The text models of the fact-check search. The image search shares the default's backbone."""
    encoders = [*CLAIM_INDEX.encoders, *CATALOG_INDEX.encoders]
    specs = [*(encoder.backbone for encoder in encoders), NLI_MODEL]
    return {spec: [*BACKBONE_FILES, TOKENIZER_FILE] for spec in specs}


def _write_space_card(checkpoints: list[Checkpoint], path: Path) -> Path:
    """The README, set to download the backbones when the Space is built, not at every start."""
    backbones = _list_evidence_backbones()
    for checkpoint in checkpoints:
        backbones |= list_frozen_backbones(checkpoint)
    models, preloads = set(), set()
    for spec, files in backbones.items():
        commit = f" {spec.revision}" if re.fullmatch("[0-9a-f]{40}", spec.revision) else ""
        models.add(spec.id)
        preloads.add(f"{spec.id} {','.join(files)}{commit}")
    card = SpaceCard.load(ROOT / CARD)
    card.data["models"] = sorted(models)
    card.data["preload_from_hub"] = sorted(preloads)
    card.save(path)
    return path


def _copy_archive(source: Path, path: Path) -> Path:
    """A consistent snapshot of `source`, without the pages of deleted rows."""
    Archive(source)  # Refuses a file that the Space could not open.
    with closing(sqlite3.connect(source)) as db:
        db.execute("VACUUM INTO ?", [str(path)])
    return path


def _request_hardware(api: HfApi, repo: str, hardware: str) -> None:
    runtime = api.space_info(repo).runtime
    if runtime is not None and runtime.requested_hardware != hardware:
        api.request_space_hardware(repo, SpaceHardware(hardware))


def _strip_directories(recipe: Path, copy: Path) -> Path:
    """Copy `recipe` without the directories of absolute paths, which reveal the user's machine."""

    def strip_paths(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strip_paths(part) for key, part in value.items()}
        if isinstance(value, list):
            return [strip_paths(part) for part in value]
        return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value

    settings = strip_paths(json.loads(recipe.read_bytes()))
    copy.write_text(json.dumps(settings, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    return copy
