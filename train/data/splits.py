"""Validation splits, which hold out whole corpora, events, images and paraphrases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from gramufen.errors import InputError
from train.data.corpus import Corpus
from train.data.example import Example
from train.data.overlap import NEAR_DUPLICATE, Overlap, find_clusters
from train.data.spec import Spec, list_spec_ids, load_spec
from train.recipe import Validation

MAX_PARAPHRASE_CLUSTERING_POSTS = (
    20_000  # Among more posts, stock phrases chain most of them together.
)


@dataclass(frozen=True)
class Split:
    name: str
    train: list[Example]
    held_out: list[Example]
    leaks: int = 0  # Posts taken out of `train` because they overlap held-out ones.


def assign_folds(corpora: Sequence[Corpus], validation: Validation) -> list[Example]:
    """The posts outside the test sets, each with the fold that holds it out.

    A corpus with a validation split of its own gets no folds. None depends on the run's seed.
    """
    fold_by_corpus = _assign_left_out_folds([corpus.spec for corpus in corpora], validation)
    assigned = []
    for corpus in corpora:
        posts = corpus.select_split("train", "validation")
        folds: Sequence[int | None]
        if corpus.name in fold_by_corpus:
            folds = [fold_by_corpus[corpus.name]] * len(posts)
        elif corpus.select_split("validation"):
            folds = [None] * len(posts)
        elif validation.split == "groups" and all(post.fold for post in posts):
            folds = [post.fold for post in posts]
        else:
            folds = _assign_stratified_folds(corpus.name, posts, validation)
        assigned += [replace(post, fold=fold) for post, fold in zip(posts, folds, strict=True)]
    return assigned


def build_splits(posts: Sequence[Example], validation: Validation) -> list[Split]:
    """One for each fold that is run. A corpus's own validation split is held out in them all."""
    numbers = validation.folds if any(post.fold for post in posts) else (1,)
    return [_build_split(posts, number, validation) for number in numbers]


def _build_split(posts: Sequence[Example], number: int, validation: Validation) -> Split:
    held_out, others = [], []
    for post in posts:
        if post.fold == number or (post.fold is None and post.split == "validation"):
            held_out.append(post)
        else:
            others.append(post)
    if not held_out:
        raise InputError(f"Fold {number} has no posts. Choose others with validation.folds.")
    train = others
    if validation.split == "groups":
        overlap = Overlap(held_out)
        train = [post for post in others if post not in overlap]
    if len({post.label for post in train}) < 2:
        raise InputError(
            f"Once fold {number} is held out with the posts that overlap it, what is left to "
            "train on does not have both fake and real posts."
        )
    return Split(str(number), train, held_out, leaks=len(others) - len(train))


def _assign_left_out_folds(specs: Sequence[Spec], validation: Validation) -> dict[str, int]:
    """The fold of each corpus that is left out whole. A corpus takes its family with it."""
    families: dict[str, str] = {}
    for spec in [*map(load_spec, list_spec_ids()), *specs]:
        family = spec.family or spec.name
        families |= {spec.id: family, family: family}
    fold_by_family: dict[str, int] = {}
    for number, names in enumerate(validation.leave_out, start=1):
        for name in names:
            if name not in families:
                raise InputError(f"validation.leave_out names no corpus or family: {name}.")
            if fold_by_family.setdefault(families[name], number) != number:
                raise InputError(f"validation.leave_out has {name} or its family in two folds.")
    return {
        spec.name: fold_by_family[families[spec.id]]
        for spec in specs
        if families[spec.id] in fold_by_family
    }


def _assign_stratified_folds(
    name: str, posts: Sequence[Example], validation: Validation
) -> list[int]:
    cluster_ids = np.arange(len(posts))
    if validation.split == "groups":
        for number, indices in enumerate(_cluster_related_posts(posts)):
            cluster_ids[indices] = number
    labels = np.array([post.fake for post in posts])
    max_fold_count = min(len(set(cluster_ids)), int(max(labels.sum(), (~labels).sum())))
    if max_fold_count < validation.fold_count:
        raise InputError(
            f"{name} has {len(posts)} posts in {len(set(cluster_ids))} unrelated groups (by event, "
            f"image and text), too few for {validation.fold_count} folds. Lower "
            "validation.fold_count, mark validation posts in a split column, or accept data "
            "leakage with --set validation.split=random."
        )
    splitter = StratifiedGroupKFold(validation.fold_count, shuffle=True, random_state=0)
    folds = np.zeros(len(posts), dtype=int)
    for number, (_, held_out) in enumerate(splitter.split(labels, labels, cluster_ids), start=1):
        folds[held_out] = number
    return folds.tolist()


def _cluster_related_posts(posts: Sequence[Example]) -> list[list[int]]:
    """Clusters of paraphrases, or of near-duplicates if one would hold half the posts."""
    if len(posts) <= MAX_PARAPHRASE_CLUSTERING_POSTS:
        paraphrases = find_clusters(posts)
        if 2 * max(map(len, paraphrases), default=0) <= len(posts):
            return paraphrases
    return find_clusters(posts, NEAR_DUPLICATE)
