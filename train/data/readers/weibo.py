"""The Weibo corpus of Jin et al. (2017): three lines per post, and image directories."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gramufen.errors import InputError
from train.data.example import Example
from train.data.spec import File, Spec


def read_examples(spec: Spec, file: File, path: Path) -> Iterator[Example]:
    """With `spec.photos`, a post has its first image, as in the paper, or a fault."""
    assert file.label
    directory = path.parents[1] if path.parent.name == "tweets" else path.parent
    images = {image.name: image for image in sorted(directory.glob("*rumor_images/*"))}
    lines = path.read_bytes().decode("utf-8-sig").split("\n")
    for start in range(0, len(lines) - 2, 3):
        fields, urls, text = (line.strip() for line in lines[start : start + 3])
        if "|" not in fields or not urls.endswith("null"):
            raise InputError(f"{path}, line {start + 1}: expected three lines a post.")
        post = Example(fields.split("|")[0], text, file.label, file.split)
        if spec.photos:
            first_url = urls.split("|")[0]
            image = images.get(first_url.rpartition("/")[2])
            post = replace(post, image=image, fault=None if image else "no image file")
        yield post
