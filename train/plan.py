"""Command-line options to an experiment, whose recipe alone repeats the run."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from gramufen.classifier.checkpoint import list_shipped_checkpoints
from gramufen.cli.table_options import parse_table_options
from gramufen.download import download_files
from gramufen.encoders.captions import has_text_tower
from gramufen.encoders.loading import BACKBONE_FILES
from gramufen.errors import CheckpointError, InputError
from gramufen.inputs.tables.options import TableOptions
from gramufen.model.config import Backbone
from train import sizing
from train.data.corpus import Corpus
from train.data.example import Example
from train.data.source import Source, parse_data_path
from train.data.spec import list_spec_ids
from train.experiment import Experiment
from train.recipe import USER_TABLE_RECIPE, Recipe, list_recipe_names, load_recipe, parse_setting

log = logging.getLogger(__name__)
BACKBONE_OPTIONS = {
    "text_backbone": "--set model.text_backbone.id=HUB_ID",
    "image_backbone": "--image-backbone",
}


def resolve_recipe(args: Namespace) -> Recipe:
    """The recipe that `args` describe, before its corpora are read and its backbones pinned."""
    return _apply_options(_load_base_recipe(args), args)


def plan_experiment(args: Namespace, device: torch.device) -> Experiment:
    directory, _ = parse_data_path(args.data)
    base = _load_base_recipe(args)
    recipe = _apply_options(base, args)
    corpora = _read_corpora(recipe, directory)
    if _get_recipe_name(args) == USER_TABLE_RECIPE:
        if recipe.model.image_backbone and not sizing.has_enough_images(_list_posts(corpora)):
            log.info(
                "A label has under %d images, so this run learns from the text alone.",
                sizing.MIN_IMAGE_COUNT,
            )
            args = Namespace(**vars(args) | {"text_only": True})
            corpora = _read_corpora(recipe.to_text_only(), directory)
        recipe = _apply_options(base.override(sizing.derive_settings(_list_posts(corpora))), args)
    if recipe.model.denial:
        log.info("Training fits no denial probe, so model.denial is turned off.")
        recipe = recipe.override({"model.denial": False})
    if not recipe.start:
        recipe = _drop_unusable_prior(_pin_backbones(recipe, args))
    return Experiment(recipe, corpora, device, args.quick)


def _get_recipe_name(args: Namespace) -> str:
    _, table = parse_data_path(args.data)
    return args.recipe or (USER_TABLE_RECIPE if table else "default")


def _load_base_recipe(args: Namespace) -> Recipe:
    return _apply_data_options(_apply_start(load_recipe(_get_recipe_name(args)), args), args)


def _read_corpora(recipe: Recipe, directory: Path | None) -> list[Corpus]:
    if not recipe.corpora:
        raise InputError(f"The recipe {recipe.name} names no corpus, so it needs a table file.")
    with_images = recipe.model.image_backbone is not None
    return Source.from_recipe(recipe, directory).read_corpora(recipe.corpora, with_images)


def _list_posts(corpora: Sequence[Corpus]) -> list[Example]:
    return [post for corpus in corpora for post in corpus.select_split("train", "validation")]


def _apply_data_options(recipe: Recipe, args: Namespace) -> Recipe:
    """Paths are absolute, so that the saved recipe works from any directory."""
    _, table = parse_data_path(args.data)
    added = [name if name in list_spec_ids() else _resolve_path(name) for name in args.add_corpus]
    corpora = list(dict.fromkeys([*([str(table)] if table else recipe.corpora), *added]))
    settings: dict[str, Any] = {"corpora": corpora, "name": _derive_run_name(recipe, corpora)}
    if parse_table_options(args) != TableOptions():
        settings["table"] = parse_table_options(args)
    for name in "images", "translations":
        if path := getattr(args, name):
            settings[name] = str(path.resolve())
    return recipe.override(settings)


def _derive_run_name(recipe: Recipe, corpora: list[str]) -> str:
    """The recipe's name and the names of the added corpora, such as `twitter-mine`."""
    existing = {Path(name).stem for name in recipe.corpora}
    added = [Path(name).stem for name in corpora if Path(name).stem not in existing]
    parts = added if recipe.name == USER_TABLE_RECIPE else [recipe.name, *added]
    name = "-".join(parts) or USER_TABLE_RECIPE
    return f"{name}-table" if added and name in list_recipe_names() else name


def _apply_start(recipe: Recipe, args: Namespace) -> Recipe:
    if args.start == "none":
        return recipe.override({"start": None})
    if args.start:
        is_shipped = args.start in list_shipped_checkpoints()
        return recipe.with_start(args.start if is_shipped else _resolve_path(args.start))
    if recipe.name == USER_TABLE_RECIPE:
        if _apply_options(recipe, args).is_compatible_with_start():
            return recipe
        log.info("This model differs from %s, so it is trained from scratch.", recipe.start)
        return recipe.override({"start": None})
    return recipe


def _apply_options(recipe: Recipe, args: Namespace) -> Recipe:
    if args.seed is not None:
        recipe = recipe.override({"seed": args.seed})
    if args.word_vectors:
        recipe = recipe.override({"words.vectors": _resolve_path(args.word_vectors)})
    if args.image_backbone:
        recipe = recipe.override({"model.image_backbone": {"id": args.image_backbone}})
    if args.text_only:
        recipe = recipe.to_text_only()
    if args.quick:
        recipe = recipe.to_quick()
    return recipe.override(dict(map(parse_setting, args.set)))


def _resolve_path(name: str) -> str:
    """The absolute path if `name` exists as a path, and otherwise `name`."""
    return str(Path(name).resolve()) if Path(name).exists() else name


def _pin_backbones(recipe: Recipe, args: Namespace) -> Recipe:
    """Name each backbone by commit or absolute path, so that the checkpoint finds its weights."""
    for name, option in BACKBONE_OPTIONS.items():
        spec: Backbone | None = getattr(recipe.model, name)
        if spec is None:
            continue
        try:
            directory = download_files(spec.id, spec.revision, BACKBONE_FILES)
        except CheckpointError as error:
            if any(spec.id in value for value in [args.image_backbone or "", *args.set]):
                raise  # The user chose it, with the option that the advice would name.
            raise CheckpointError(f"{error}\nOr choose another with {option}.") from error
        is_local = Path(spec.id).is_dir()
        pin = {"id": str(directory.resolve())} if is_local else {"revision": directory.name}
        recipe = recipe.override({f"model.{name}": spec.model_dump() | pin})
    return recipe


def _drop_unusable_prior(recipe: Recipe) -> Recipe:
    backbone = recipe.model.image_backbone
    if recipe.model.prior and backbone and not has_text_tower(backbone):
        log.info("%s has no text tower, so the model has no zero-shot prior.", backbone.id)
        return recipe.override({"model.prior": None})
    return recipe
