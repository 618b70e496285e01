"""Posts generated from other posts, for cases that no corpus holds."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from gramufen.preprocessing.tokens import tokenize_text
from train.data.corpus import compute_stable_hash
from train.data.example import SYNTHETIC_DENIALS, SYNTHETIC_PAIRS, Example
from train.recipe import SyntheticShares

DENIAL_TEMPLATES = tomllib.loads(Path(__file__).with_name("denials.toml").read_text("utf-8"))
EDIT_TEMPLATES = tomllib.loads(Path(__file__).with_name("edits.toml").read_text("utf-8"))
CLAIM_WORD_COUNTS = range(5, 41)


def add_synthetic_posts(posts: Sequence[Example], shares: SyntheticShares) -> list[Example]:
    """`posts`, then the posts generated from them alone, so that nothing crosses a split."""
    return [*posts, *generate_denials(posts, shares.denials), *generate_pairs(posts, shares.pairs)]


def generate_denials(posts: Sequence[Example], share: float) -> list[Example]:
    """Quote and deny a `share` of the claims, with the label inverted.

    Denying a false claim is true, so a debunk is not scored as the hoax that it quotes. Denying a
    true claim is false, so a hoax is not cleared by calling the facts a hoax.
    """
    denials = []
    for post in _sample_texts(posts, share, "denial"):
        if post.language in DENIAL_TEMPLATES and len(post.tokens) in CLAIM_WORD_COUNTS:
            denial = _apply_template(post, DENIAL_TEMPLATES[post.language])
            label = "real" if post.fake else "fake"
            denials.append(replace(denial, corpus=SYNTHETIC_DENIALS, label=label))
    return denials


def generate_pairs(posts: Sequence[Example], share: float) -> list[Example]:
    """Pair a `share` of the texts, of both labels, with the images of real posts."""
    donors = list({post.group: post for post in posts if post.image and not post.fake}.values())
    if not donors:
        return []
    pairs = []
    for post in _sample_texts(posts, share, "pair"):
        donor = donors[compute_stable_hash(post.text) % len(donors)]
        pairs.append(
            replace(post, corpus=SYNTHETIC_PAIRS, image=donor.image, image_key=donor.image_key)
        )
    return pairs


def generate_edits(posts: Sequence[Example], share: float) -> list[tuple[Example, Example]]:
    """(original, edited) pairs that differ by a greeting, a question or emoji.

    They cover a `share` of the claim-length posts, and all the model-written ones.
    """
    by_language = EDIT_TEMPLATES["training"]
    all_templates = list(chain.from_iterable(by_language.values()))
    return [
        (post, _apply_template(post, by_language.get(post.language, all_templates)))
        for post in posts
        if len(post.tokens) in CLAIM_WORD_COUNTS
        and post.corpus not in (SYNTHETIC_DENIALS, SYNTHETIC_PAIRS)
        and (post.is_synthetic or _is_sampled(post, share, "edit"))
    ]


def select_natural_two_class_posts(posts: Sequence[Example]) -> list[Example]:
    """The posts that are not synthetic, of the corpora that have both labels."""
    with_fake = {post.corpus for post in posts if post.fake}
    with_both = {post.corpus for post in posts if not post.fake} & with_fake
    return [post for post in posts if post.corpus in with_both and not post.is_synthetic]


def _sample_texts(posts: Sequence[Example], share: float, salt: str) -> list[Example]:
    candidates = select_natural_two_class_posts(posts)
    return [post for post in candidates if not post.image and _is_sampled(post, share, salt)]


def _is_sampled(post: Example, share: float, salt: str) -> bool:
    """The same in every fold, so that a generated post is encoded once."""
    return compute_stable_hash(salt + post.text) % 1000 < 1000 * share


def _apply_template(post: Example, templates: Sequence[str]) -> Example:
    template = templates[compute_stable_hash(post.text) % len(templates)]
    text = template.format(post.running_text)
    return replace(post, text=text, tokens=tokenize_text(text))
