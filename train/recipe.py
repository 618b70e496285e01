"""Recipes: every setting of a run, read from a file and overridden from the command line."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationError

from gramufen.classifier.calibration import Probability, Thresholds
from gramufen.classifier.checkpoint import load_checkpoint
from gramufen.errors import InputError
from gramufen.inputs.tables.options import TableOptions
from gramufen.migrations.recipe import migrate_recipe
from gramufen.model.config import Backbone, Config, Settings

DIRECTORY = Path(__file__).parent / "recipes"
USER_TABLE_RECIPE = "own"  # The recipe for a user's table.
# The model's settings that can change while its weights are kept.
ADJUSTABLE_SETTINGS = {"word_dropout", "lstm_dropout", "text_dropout", "fusion_dropout", "window"}
STAGES = ("text", "image", "joint")
Weighting = Literal["posts", "events", "corpora"]
Part = Literal[
    "text_encoder",
    "text_head",
    "text_projection",
    "image_backbone",
    "image_head",
    "image_projection",
    "classifier",
]


class Rate(Settings):
    lr: NonNegativeFloat  # 0 freezes the part.
    weight_decay: NonNegativeFloat = 0.01  # AdamW's default, where the paper gives none.


class Stage(Settings):
    """One pass of the training loop. Parts that it does not list stay frozen."""

    epochs: NonNegativeInt = 0
    batch_size: PositiveInt = 64
    parts: dict[Part, Rate] = {}
    decay: bool = False  # Decay the learning rates linearly to 0, not at each plateau.
    plateau_factor: float = Field(default=0.8, gt=0, lt=1)
    plateau_patience: NonNegativeInt = 3
    label_smoothing: Probability = 0.0
    clip: float | None = None
    amp: bool = False
    similarity: NonNegativeFloat = 1.0  # Weight of the similarity loss, in the joint stage.
    similarity_form: Literal["paper", "contrastive"] = "paper"  # The paper's can collapse.
    prior_penalty: NonNegativeFloat = 0.0  # Weight of the squared residual to the prior's logits.
    # Weight of the squared change in a text's log odds under an edit that keeps its claim.
    consistency: NonNegativeFloat = 0.0
    posts_per_image: PositiveInt | None = None  # Each epoch draws at most this many per image.
    keep: Literal["best", "last"] = "best"  # By validation AUC.
    stop_after: PositiveInt | None = None  # Epochs without a new best.

    @property
    def rates(self) -> dict[Part, Rate]:
        return {part: rate for part, rate in self.parts.items() if rate.lr and self.epochs}


class Words(Settings):
    """The embedding table, for models without a text backbone."""

    # Or "word2vec", "word2vec-google-news-300", a word2vec file, or a text encoder, whose input
    # embeddings are taken.
    vectors: str | Backbone = "learned"
    min_count: PositiveInt = 2
    max_words: PositiveInt = 20_000


class SyntheticShares(Settings):
    """The shares of the texts from which train/data/synthetic.py generates further posts."""

    denials: Probability = 0.0
    pairs: Probability = 0.0
    edits: Probability = 0.0  # Read by a stage whose `consistency` is above 0.


class Validation(Settings):
    split: Literal["groups", "random"] = "groups"  # Whole events, else near-duplicates.
    fold_count: int = Field(default=4, ge=2)
    folds: tuple[PositiveInt, ...] = Field(default=(2,), min_length=1)  # The ones that are run.
    # For fold 1, 2 and so on, the corpora or families that it holds out whole. The corpora that
    # are named nowhere here are each divided among the folds.
    leave_out: tuple[tuple[str, ...], ...] = ()
    refit: bool = False  # Retrain the saved model on all folds.
    without_graph: bool = False  # Also validate the same model with no GraphSAGE layers.
    linear_probe: bool = False  # Also validate a logistic regression on the mean word vectors.


class Range(Settings):
    low: int | float
    high: int | float
    log: bool = False


class Recipe(Settings):
    name: str
    corpora: tuple[str, ...] = ()  # Specs' ids, specs' files, or tables.
    table: TableOptions = TableOptions()  # How to read the tables among them,
    images: str | None = None  # and their images' directory, if it is not the table's.
    translations: str | None = None  # A table of ids and texts, that replace the posts' texts.
    start: str | None = None  # A checkpoint whose weights initialize the model.
    max_posts: dict[str, PositiveInt] = {}  # By corpus, the maximum number of training posts.
    max_posts_per_image: PositiveInt | None = None
    drop_leaks: bool = True  # Train on no post that has a test post's image, or nearly its text.
    seed: NonNegativeInt = 0
    weighting: Weighting = "posts"
    corpus_weights: dict[str, NonNegativeFloat] = {}  # Further factors, by corpus.
    synthetic: SyntheticShares = SyntheticShares()
    calibration: Literal["temperature", "stacked", "stacked-with-image"] = "temperature"
    own_scores: bool = False  # Interfaces show the uncalibrated scores, as the paper does.
    photo_relief: Probability = 1.0  # The factor on an image's shift of the score toward "real".
    photo_gain: Probability = 1.0  # The factor on the calibrated log odds of an image alone,
    pair_gain: Probability = 1.0  # and on those that an image adds to a text's.
    restrict_scripts: bool = False  # Score no text in a script that the held-out posts lack.
    feature_amp: bool = False  # Run the frozen backbones as served: 8-bit on CPU, 16 on CUDA.
    text_apart: bool = False  # The text stage is only reported; the joint stage reinitializes.
    workers: NonNegativeInt = 0  # Processes that decode images while a backbone is fine-tuned.
    model: Config
    words: Words = Words()
    text: Stage = Stage()
    image: Stage = Stage()
    joint: Stage = Stage()
    validation: Validation = Validation()
    thresholds: Thresholds = Thresholds()
    search: dict[str, Range] = {}

    @property
    def stages(self) -> dict[str, Stage]:
        """The stages that run, in order."""
        if not self.model.image_backbone:
            return {"text": self.text}
        first = {} if self.text_apart else {"text": self.text}
        return first | {"image": self.image, "joint": self.joint}

    def override(self, settings: Mapping[str, Any]) -> "Recipe":
        """A copy with dotted names, such as `joint.parts.classifier.lr`, set to new values."""
        values = self.model_dump()
        for name, value in settings.items():
            *path, last = name.split(".")
            table = values
            for key in path:
                if not isinstance(table.get(key), dict):
                    table[key] = {}
                table = table[key]
            table[last] = value
        return _validate(values)

    def with_start(self, checkpoint: str) -> "Recipe":
        return self.override({"start": checkpoint, "model": _load_model_settings(checkpoint)})

    def is_compatible_with_start(self) -> bool:
        """Whether the starting checkpoint has weights for this model."""
        assert self.start
        start_recipe = self.with_start(self.start)
        if not self.model.image_backbone:
            start_recipe = start_recipe.to_text_only()
        models = [
            recipe.model.model_dump(exclude=ADJUSTABLE_SETTINGS) for recipe in (self, start_recipe)
        ]
        return models[0] == models[1]

    def to_text_only(self) -> "Recipe":
        return self.override({"model.image_backbone": None, "model.prior": None})

    def to_quick(self) -> "Recipe":
        """A trial of the same code path in a minute or two, whose model is not fit to serve."""
        settings: dict[str, Any] = {
            "image.posts_per_image": 1,
            "joint.posts_per_image": 2,
            "validation.folds": self.validation.folds[:1],
            "validation.without_graph": False,
            "validation.linear_probe": False,
            "validation.refit": False,
        }
        for name in STAGES:
            settings[f"{name}.epochs"] = min(2, getattr(self, name).epochs)
        return self.override(settings)


def list_recipe_names() -> list[str]:
    return sorted(path.stem for path in DIRECTORY.glob("*.toml"))


def load_recipe(name: str) -> Recipe:
    """By name, or from a TOML file or the recipe.json that a run saved.

    A file that `extends` a named recipe gives only what differs, under the names of `--set`.
    """
    path = DIRECTORY / f"{name}.toml" if name in list_recipe_names() else Path(name)
    if not path.is_file():
        raise InputError(f"No recipe is called {name!r}. Choose {', '.join(list_recipe_names())}.")
    parse = json.loads if path.suffix == ".json" else tomllib.loads
    try:
        values = parse(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} is not a recipe.")
    if base := values.pop("extends", None):
        if base not in list_recipe_names():
            raise InputError(f"{path} extends {base!r}. Choose {', '.join(list_recipe_names())}.")
        return load_recipe(base).override(values)
    if values.get("start") and "model" not in values:
        values["model"] = _load_model_settings(values["start"])
    return _validate(values)


def parse_setting(assignment: str) -> tuple[str, Any]:
    """`name=value`, where the value is JSON or else plain text."""
    name, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"Write a setting as name=value, not {assignment!r}.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _load_model_settings(name: str) -> dict[str, Any]:
    """The architecture of the checkpoint `name`, with the input and parts that training uses."""
    checkpoint = load_checkpoint(name)
    changes = {"image_backbone": checkpoint.image_backbone, "signs": True, "denial": False}
    return checkpoint.manifest.model.model_copy(update=changes).model_dump()


def _load_prior(name: str) -> dict[str, Any]:
    paths = {path.stem: path for path in sorted(DIRECTORY.glob("priors/*.toml"))}
    if name not in paths:
        raise InputError(f"model.prior={name!r} names no prior. Choose {', '.join(paths)}.")
    return tomllib.loads(paths[name].read_text(encoding="utf-8"))


def _validate(values: dict[str, Any]) -> Recipe:
    values = migrate_recipe(values)
    model = values.get("model")
    if isinstance(model, dict) and isinstance(model.get("prior"), str):
        model["prior"] = _load_prior(model["prior"])
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        messages = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError("The recipe has bad settings. " + "; ".join(messages)) from error
