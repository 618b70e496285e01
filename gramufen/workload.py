"""Rough estimates of a request's running time on two CPU cores, for scheduling only."""

from collections.abc import Iterable

from gramufen.inputs.chunks import estimate_image_count
from gramufen.inputs.media_files import MediaInput
from gramufen.preprocessing.post import Post

SECONDS_PER_CHARACTER = 1e-4
SECONDS_PER_IMAGE = 0.15
# Added to an estimate, these let any short post's verdict run first.
EXPLANATION_OFFSET_SECONDS = 1.5
TABLE_OFFSET_SECONDS = 3.5


def estimate_input_seconds(text: str | None, image: MediaInput | None) -> float:
    character_count = len(text) if isinstance(text, str) else 0
    return SECONDS_PER_CHARACTER * character_count + SECONDS_PER_IMAGE * estimate_image_count(image)


def estimate_prediction_seconds(posts: Iterable[Post]) -> float:
    return sum(
        SECONDS_PER_CHARACTER * sum(map(len, post.tokens.words))
        + SECONDS_PER_IMAGE * len(post.scored_media)
        for post in posts
    )
