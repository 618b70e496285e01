"""The posts that the speed and explanation benchmarks sample."""

import random
from collections.abc import Iterator
from pathlib import Path

from gramufen.preprocessing.tokens import tokenize_text
from train.data.source import Source

ROOT = Path(__file__).parent.parent
DEVELOPMENT_CORPORA = "pheme-news", "weibo-ced", "verite-half"
TEXT_CORPORA = "crisis", "everyday"

Pair = tuple[str, str | None]  # A text, and the path of its image.


def sample_image_posts(source: Source, seed: int) -> Iterator[Pair]:
    """Shuffle the development sets. No image occurs twice, so no cache is hit."""
    posts_by_image = {}
    for corpus in DEVELOPMENT_CORPORA:
        for post in source.read_records(corpus):
            if post.image and tokenize_text(post.text):
                posts_by_image[post.image.read_bytes()] = post.text, str(post.image)
    posts = list(posts_by_image.values())
    random.Random(seed).shuffle(posts)
    return iter(posts)


def sample_text_posts(source: Source, seed: int) -> Iterator[Pair]:
    """Shuffle distinct tweets that have no image."""
    records = (post for name in TEXT_CORPORA for post in source.read_records(name, False))
    texts = sorted({post.text for post in records})
    random.Random(seed).shuffle(texts)
    return ((text, None) for text in texts if tokenize_text(text))
