"""The settings of the `own` recipe that depend on the number of posts."""

import math
from collections.abc import Sequence
from typing import Any

from train.data.example import Example

MIN_IMAGE_COUNT = 10  # Of each label. With fewer, the model is text-only.
MAX_CROSS_VALIDATED_POSTS = 5_000  # Above it, one held-out tenth gives a stable figure.
MIN_STEP_COUNTS = {
    "text": 300,
    "image": 200,
    "joint": 100,
}  # By stage.
MIN_EPOCHS, MAX_EPOCHS = 3, 50


def has_enough_images(posts: Sequence[Example]) -> bool:
    images = {(post.label, post.image_key) for post in posts if post.image}
    labels = [label for label, _ in images]
    return min(labels.count("fake"), labels.count("real")) >= MIN_IMAGE_COUNT


def derive_settings(posts: Sequence[Example]) -> dict[str, Any]:
    pair_count = sum(post.image is not None for post in posts)
    settings: dict[str, Any] = {"validation": _derive_validation(posts)}
    if len(posts) <= MAX_CROSS_VALIDATED_POSTS:
        settings["model.word_dropout"] = 0.6  # A small table is overfitted quickly.
    for stage, count in {"text": len(posts), "image": pair_count, "joint": pair_count}.items():
        batch_size = 16 if count < 2_000 else 32 if count < 20_000 else 64
        epochs = math.ceil(MIN_STEP_COUNTS[stage] * batch_size / max(count, 1))
        settings[f"{stage}.batch_size"] = batch_size
        settings[f"{stage}.epochs"] = min(max(epochs, MIN_EPOCHS), MAX_EPOCHS)
    return settings


def _derive_validation(posts: Sequence[Example]) -> dict[str, Any]:
    is_small = len(posts) <= MAX_CROSS_VALIDATED_POSTS
    fold_count = 5 if is_small else 10
    events = {post.event for post in posts}
    if len(events) > 1 and None not in events:
        fold_count = min(fold_count, len(events))
    # The largest group of related posts goes to the first fold, so the last is the most typical.
    folds = list(range(1, fold_count + 1)) if is_small else [fold_count]
    return {"fold_count": fold_count, "folds": folds, "refit": is_small or fold_count < 10}
