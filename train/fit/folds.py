"""Runs a recipe's stages on one split, and on each validation split in turn."""

import logging
import random
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gramufen.classifier.signals import Signals
from gramufen.errors import InputError
from train.data.example import Example
from train.data.features import FeatureStore
from train.data.splits import Split
from train.data.synthetic import add_synthetic_posts
from train.fit.learner import Learner
from train.fit.loop import Epoch, Loop, find_best_epoch
from train.recipe import Recipe

log = logging.getLogger(__name__)
Rows = Sequence[tuple[Example, Signals]]
History = dict[str, list[Epoch]]  # By stage.
MAX_MISMATCHES_PER_FOLD = 1000
MAX_MISMATCHES_PER_IMAGE = 4


@dataclass(frozen=True)
class Fold:
    """The signals of a split's held-out posts, from the model that was trained without them."""

    name: str
    posts: list[Example]
    signals: list[Signals]
    cosines: list[tuple[float, float]]  # Of a text with its image, and with a mismatched image.
    history: History


def fit(
    recipe: Recipe,
    store: FeatureStore,
    split: Split,
    work_directory: Path,
    schedules: Mapping[str, Sequence[float]] = {},
) -> tuple[Learner, History]:
    """`schedules` fixes, for each stage that it names, the `lr_scale` of every epoch."""
    _check_all_parts_are_trained(recipe)
    learner = Learner(recipe, split.train, store)
    augmented = replace(split, train=add_synthetic_posts(split.train, recipe.synthetic))
    history = {}
    for name, stage in recipe.stages.items():
        if stage.rates:
            state_path = work_directory / f"fold-{split.name}" / f"{name}.safetensors"
            loop = Loop(learner, recipe, name)
            history[name] = loop.run(augmented, schedules.get(name, ()), state_path)
    learner.fit_centroids(split.train)
    return learner, history


def cross_validate(
    recipe: Recipe, store: FeatureStore, splits: Sequence[Split], work_directory: Path
) -> tuple[Learner, list[Fold]]:
    """Return the last split's model, and every split's fold."""
    folds = []
    for split in splits:
        _log_split(split)
        learner, history = fit(recipe, store, split, work_directory)
        posts = add_synthetic_posts(split.held_out, recipe.synthetic)
        signals = learner.compute_signals(posts)
        cosines = _compute_cosine_pairs(learner, split.held_out, signals)
        folds.append(Fold(split.name, posts, signals, cosines, history))
    return learner, folds


def refit(
    recipe: Recipe,
    store: FeatureStore,
    posts: list[Example],
    folds: Sequence[Fold],
    work_directory: Path,
) -> Learner:
    """Train on all `posts`, with the epoch count and learning rates of the median fold."""
    schedules = {}
    for name in folds[0].history:
        histories = [fold.history[name] for fold in folds]
        if recipe.stages[name].keep == "best":
            histories = [history[: find_best_epoch(history)] for history in histories]
        epoch_count = statistics.median_high(map(len, histories))
        median = next(history for history in histories if len(history) == epoch_count)
        schedules[name] = [epoch["lr_scale"] for epoch in median]
    log.info("Refitting on all %d posts.", len(posts))
    learner, _ = fit(recipe, store, Split("all", posts, held_out=[]), work_directory, schedules)
    return learner


def _log_split(split: Split) -> None:
    names = sorted({post.event or post.corpus for post in split.held_out})
    log.info(
        "Fold %s holds out %d posts: %.200s", split.name, len(split.held_out), ", ".join(names)
    )
    log.info("It trains on %d, without %d that overlap those.", len(split.train), split.leaks)


def _compute_cosine_pairs(
    learner: Learner, posts: Sequence[Example], signals: Sequence[Signals]
) -> list[tuple[float, float]]:
    if not learner.predictor.config.image_backbone:
        return []
    swaps = _sample_hard_negatives(posts)
    mismatched = [
        replace(posts[i], image=posts[j].image, image_key=posts[j].image_key) for i, j in swaps
    ]
    positives = [signals[i]["cosine"] for i, _ in swaps]
    negatives = [row["cosine"] for row in learner.compute_signals(mismatched)]
    return list(zip(positives, negatives, strict=True))


def _sample_hard_negatives(posts: Sequence[Example]) -> list[tuple[int, int]]:
    """Index pairs of posts that have the same event and different images."""
    events: dict[str | None, dict[str, list[int]]] = {}
    for index, post in enumerate(posts):
        if post.image:
            events.setdefault(post.event, {}).setdefault(post.group, []).append(index)
    generator = random.Random(0)
    swaps = []
    for indices_by_image in events.values():
        groups = generator.sample(list(indices_by_image.values()), len(indices_by_image))
        for group, next_group in zip(groups, groups[1:] + groups[:1], strict=True):
            if group is not next_group:
                swaps += [(i, next_group[0]) for i in group[:MAX_MISMATCHES_PER_IMAGE]]
    return generator.sample(swaps, min(len(swaps), MAX_MISMATCHES_PER_FOLD))


def _check_all_parts_are_trained(recipe: Recipe) -> None:
    untrained = {"text_encoder", "text_head"}
    if recipe.model.image_backbone:
        untrained |= {"image_head", "text_projection", "image_projection", "classifier"}
    for stage in recipe.stages.values():
        untrained -= set(stage.rates)
    if untrained:
        raise InputError(f"No stage trains {', '.join(sorted(untrained))}; it would stay random.")
