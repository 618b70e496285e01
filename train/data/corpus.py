"""A corpus in memory: its usable posts, and counts of the dropped ones."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from gramufen.errors import InputError
from gramufen.inputs.images import load_image, read_bytes
from gramufen.preprocessing.post import preprocess_post
from train.data.example import Example
from train.data.overlap import compute_difference_hash, find_clusters
from train.data.preprocessing import preprocess_image_file
from train.data.spec import Spec

log = logging.getLogger(__name__)
Counts = dict[str, dict[str, dict[str, int]]]  # By split, then "kept" or a fault, then label.
MAX_LOGGED_LABELS = 20


@dataclass(frozen=True)
class Corpus:
    spec: Spec
    posts: list[Example]
    dropped: Counter[tuple[str, str, str]]  # By split, fault and label.

    @property
    def name(self) -> str:
        return self.spec.name

    def select_split(self, *names: str) -> list[Example]:
        return [post for post in self.posts if post.split in names]

    def drop_posts(self, faults: Sequence[str | None]) -> "Corpus":
        """Without the posts that have a fault, given one or None for each post."""
        kept = []
        dropped = self.dropped.copy()
        for post, fault in zip(self.posts, faults, strict=True):
            if fault:
                dropped[post.split, fault, post.label] += 1
            else:
                kept.append(post)
        return Corpus(self.spec, kept, dropped)

    @property
    def counts(self) -> Counts:
        kept = Counter((post.split, "kept", post.label) for post in self.posts)
        counts: Counts = {}
        for (split, outcome, label), count in [*kept.items(), *self.dropped.items()]:
            counts.setdefault(split, {}).setdefault(outcome, {})[label] = count
        return counts

    def log_counts(self) -> None:
        for split, outcomes in self.counts.items():
            for outcome, labels in outcomes.items():
                most_common = sorted(Counter(labels).most_common(MAX_LOGGED_LABELS))
                named = [f"{count:,} {label[:40] or 'blank'}" for label, count in most_common]
                if other_count := sum(labels.values()) - sum(count for _, count in most_common):
                    named.append(f"{other_count:,} with other labels")
                verb = outcome if outcome == "kept" else f"dropped ({outcome})"
                log.info("%s %s: %s %s", self.name, split, verb, ", ".join(named))


def assemble_corpus(
    spec: Spec, records: Iterable[Example], translations: Mapping[str, str] | None = None
) -> Corpus:
    """Hash each post's image and tokenize its text, and drop the posts that have a fault."""
    hash_image = cache(_hash_image)
    posts = []
    for post in records:
        post = replace(post, corpus=spec.name, language=post.language or spec.language)
        if not post.fault and post.image:
            try:
                key, image_hash = hash_image(post.image)
                post = replace(post, image_key=key, image_hash=image_hash)
            except InputError:
                post = replace(post, fault="unreadable image")
        if not post.fault:
            post = _tokenize_post(post, translations)
        posts.append(post)
    return Corpus(spec, posts, Counter()).drop_posts([post.fault for post in posts])


def assign_test_split(corpus: Corpus) -> Corpus:
    """Move a fifth of the clusters to the test set, by a hash of their ids and not by label."""
    posts = list(corpus.posts)
    for cluster in find_clusters(posts):
        name = min(posts[i].event or posts[i].id for i in cluster)
        if compute_stable_hash(name) % 5 == 0:
            for i in cluster:
                posts[i] = replace(posts[i], split="test")
    return replace(corpus, posts=posts)


def compute_stable_hash(name: str) -> int:
    """A 64-bit hash of `name` that is the same in every process."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8])


def _hash_image(path: Path) -> tuple[str, bytes]:
    content = read_bytes(path)
    digest = hashlib.sha256(content)
    image_hash = compute_difference_hash(load_image(content))
    # Every uniform image has the same perceptual hash, so its digest identifies it.
    return digest.hexdigest(), image_hash if any(image_hash) else digest.digest()


def _tokenize_post(post: Example, translations: Mapping[str, str] | None) -> Example:
    text = post.text if translations is None else translations.get(post.id)
    if text is None:
        return replace(post, fault="no translation")
    try:
        tokens = preprocess_post(text, None).tokens
    except InputError:
        return replace(post, fault="text over the limit")
    if not tokens and post.image and post.image_key:
        if post.split == "test":  # The detector reads and scores its image.
            return replace(post, text=text)
        if translations is None:
            text = preprocess_image_file(post.image, post.image_key).text
            tokens = preprocess_post(text, None).tokens
    return replace(post, text=text, tokens=tokens, fault=None if tokens else "no words")
