"""Sample weights under which corpus, language and length do not predict the label."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence

import torch
from torch import Tensor

from gramufen.metrics import compute_group_weights
from train.data.example import Example
from train.recipe import Weighting

LENGTH_BIN_EDGES = torch.tensor([12, 24, 48])  # In words: the edges of the length bins.


def compute_post_weights(
    posts: Sequence[Example], weighting: Weighting, corpus_weights: Mapping[str, float] = {}
) -> Tensor:
    """Weights with mean 1 that balance the labels within each corpus.

    By "posts", that is all. By "events", an image counts once however many posts carry it, and an
    event by the square root of its size. By "corpora", so does a corpus, and the labels are also
    balanced within each length bin.
    """
    weights = torch.ones(len(posts)) if weighting == "posts" else _compute_event_weights(posts)
    by_corpus_and_label = [(post.corpus, post.label) for post in posts]
    weights = weights / _sum_by_key(weights, by_corpus_and_label)
    groups = {(post.corpus, post.group) for post in posts}
    corpus_sizes = Counter(corpus for corpus, _ in groups)
    sizes = torch.tensor([corpus_sizes[post.corpus] for post in posts])
    if weighting == "corpora":
        weights = _balance_by_length(weights, posts)
        weights = weights / _sum_by_key(weights, by_corpus_and_label) * sizes.sqrt()
    else:
        weights = weights * sizes
        weights = weights / _sum_by_key(weights, [post.label for post in posts])
    weights = weights * torch.tensor([corpus_weights.get(post.corpus, 1.0) for post in posts])
    return weights / weights.mean()


def _compute_event_weights(posts: Sequence[Example]) -> Tensor:
    groups = {(post.event, post.label, post.group) for post in posts}
    event_sizes = Counter((event, label) for event, label, _ in groups)
    sizes = [event_sizes[post.event, post.label] if post.event else 1 for post in posts]
    group_weights = torch.tensor(
        compute_group_weights([post.group for post in posts]), dtype=torch.float32
    )
    return group_weights / torch.tensor(sizes).sqrt()


def _balance_by_length(weights: Tensor, posts: Sequence[Example]) -> Tensor:
    """In each length bin of a corpus, both labels get the geometric mean of their two totals."""
    bins = torch.bucketize(
        torch.tensor([len(post.tokens) for post in posts]), LENGTH_BIN_EDGES
    ).tolist()
    cells = [(post.corpus, bin_index) for post, bin_index in zip(posts, bins, strict=True)]
    fake = torch.tensor([post.fake for post in posts])
    fakes, reals = _sum_by_key(weights * fake, cells), _sum_by_key(weights * ~fake, cells)
    same_label, other_label = torch.where(fake, fakes, reals), torch.where(fake, reals, fakes)
    return torch.where(other_label > 0, weights * (other_label / same_label).sqrt(), weights)


def _sum_by_key(weights: Tensor, keys: Sequence[Hashable]) -> Tensor:
    """For each post, the sum of the weights of all the posts with its key."""
    totals: dict[Hashable, float] = defaultdict(float)
    for key, weight in zip(keys, weights.tolist(), strict=True):
        totals[key] += weight
    return torch.tensor([totals[key] for key in keys])
