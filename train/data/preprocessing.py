"""Training posts' images through the detector's `preprocess_post`, cached on disk by content."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from gramufen import __version__
from gramufen.inputs.decoded_image import decode_image
from gramufen.preprocessing.post import preprocess_post
from gramufen.storage import get_cache_directory, write_atomically
from train.data.example import Example


class PreprocessedImage(NamedTuple):
    scored_image: Path | None  # The file itself, its crop, or None for an image of text.
    scored_image_key: str | None
    text: str  # What the model reads if the post has no typed words.


def preprocess_images(posts: Sequence[Example]) -> list[Example]:
    """Replace each post's image with the one that the detector scores, if there is any."""
    paths = {post.image_key: post.image for post in posts if post.image_key and post.image}
    progress = tqdm(paths.items(), "Preprocessing images", delay=2)
    results = {key: preprocess_image_file(path, key) for key, path in progress}
    return [
        replace(post, image=result.scored_image, image_key=result.scored_image_key)
        if (result := results.get(post.image_key or ""))
        else post
        for post in posts
    ]


def preprocess_image_file(path: Path, image_key: str) -> PreprocessedImage:
    """`image_key` is the digest of the file at `path`."""
    record_path = get_cache_directory() / "preprocessed" / __version__ / f"{image_key}.json"
    crop_path = record_path.with_suffix(".png")
    if not record_path.exists():
        record_path.parent.mkdir(parents=True, exist_ok=True)
        _write_record(path, image_key, record_path, crop_path)
    scored_key, text = json.loads(record_path.read_bytes())
    scored_image = {None: None, image_key: path}.get(scored_key, crop_path)
    return PreprocessedImage(scored_image, scored_key, text)


def _write_record(path: Path, image_key: str, record_path: Path, crop_path: Path) -> None:
    post = preprocess_post(None, path)
    scored_key = post.scored_image.digest if post.scored_image else None
    if post.scored_image and scored_key != image_key:
        with write_atomically(crop_path) as temporary_path:
            post.scored_image.image.save(temporary_path, "PNG")
        scored_key = decode_image(crop_path).digest
    with write_atomically(record_path) as temporary_path:
        temporary_path.write_text(json.dumps([scored_key, "".join(post.tokens.pieces)]))
