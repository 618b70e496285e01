"""Which posts of a run's corpora are trained on. No test set loses a post here."""

import random
from collections import Counter
from collections.abc import Hashable, Sequence

from gramufen.errors import InputError
from train.data.corpus import Corpus, compute_stable_hash
from train.data.example import Example
from train.data.overlap import Overlap
from train.data.spec import list_spec_ids
from train.recipe import Recipe

QUICK_GROUP_COUNT = 12  # For each corpus, split, fold and label.
QUICK_POSTS_PER_GROUP = 4  # For each group.


def select_posts(corpora: Sequence[Corpus], recipe: Recipe) -> list[Corpus]:
    """Without duplicates, leaks from any corpus's test set, and posts past the recipe's caps."""
    known = {*list_spec_ids(), *(corpus.spec.id for corpus in corpora)}
    if unknown := recipe.max_posts.keys() - known:
        raise InputError(f"max_posts names no corpus: {', '.join(sorted(unknown))}.")
    tested = [post for corpus in corpora for post in corpus.select_split("test")]
    overlap = Overlap(tested if recipe.drop_leaks else [])
    seen: dict[Hashable, str] = {}
    selected = []
    for corpus in corpora:
        corpus = corpus.drop_posts([_find_fault(post, seen, overlap) for post in corpus.posts])
        if cap := recipe.max_posts_per_image:
            corpus = _cap_posts_per_image(corpus, cap)
        if cap := recipe.max_posts.get(corpus.spec.id):
            corpus = _cap_posts(corpus, cap)
        selected.append(corpus)
    return selected


def sample_quick_posts(posts: Sequence[Example]) -> list[Example]:
    """A few posts of every stratum, for a trial."""
    strata: dict[Hashable, dict[str, list[Example]]] = {}
    for post in random.Random(0).sample(posts, len(posts)):
        groups = strata.setdefault((post.corpus, post.split, post.fold, post.label), {})
        groups.setdefault(post.group, []).append(post)
    sample = []
    for groups in strata.values():
        for group in list(groups.values())[:QUICK_GROUP_COUNT]:
            sample += group[:QUICK_POSTS_PER_GROUP]
    return sample


def _find_fault(post: Example, seen: dict[Hashable, str], tested: Overlap) -> str | None:
    """`seen` holds the corpus of each post that was kept so far, and gains this one."""
    if post.split == "test":
        return None
    identity = post.tokens.words, post.image_key, post.label
    if identity in seen:
        return "duplicate" if seen[identity] == post.corpus else f"also in {seen[identity]}"
    if post in tested:
        return "overlaps a test set"
    seen[identity] = post.corpus
    return None


def _cap_posts(corpus: Corpus, cap: int) -> Corpus:
    excess = set(_shuffle_training_indices(corpus)[cap:])
    indices = range(len(corpus.posts))
    return corpus.drop_posts(["over max_posts" if i in excess else None for i in indices])


def _cap_posts_per_image(corpus: Corpus, cap: int) -> Corpus:
    faults: list[str | None] = [None] * len(corpus.posts)
    counts = Counter[str]()
    for index in _shuffle_training_indices(corpus):
        if image := corpus.posts[index].image_key:
            counts[image] += 1
            if counts[image] > cap:
                faults[index] = "over max_posts_per_image"
    return corpus.drop_posts(faults)


def _shuffle_training_indices(corpus: Corpus) -> list[int]:
    """The training posts' positions, in an order that is the same for every seed and cap."""
    posts = corpus.posts
    indices = [i for i, post in enumerate(posts) if post.split == "train"]
    return sorted(indices, key=lambda i: compute_stable_hash(f"{posts[i].id} {posts[i].text}"))
