"""Splits a stream of posts into chunks of bounded size."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gramufen.inputs.media_files import MediaInput, list_media_sources
from gramufen.inputs.video import SIGNATURE_BYTES, detect_demuxer

IMAGES_PER_VIDEO = 12
BYTES_PER_IMAGE = 4_000_000  # A larger file takes the time and memory of several images.

PostInput = tuple[str | None, MediaInput | None]


class ChunkSize(NamedTuple):
    """A chunk ends when it reaches any of these limits."""

    post_count: int
    image_count: int  # By `estimate_image_count`.
    character_count: int


def read_chunk(pairs: Iterator[PostInput], max_size: ChunkSize) -> list[PostInput]:
    chunk: list[PostInput] = []
    image_count = character_count = 0
    for text, image in pairs:
        chunk.append((text, image))
        image_count += estimate_image_count(image)
        character_count += len(text) if isinstance(text, str) else 0
        size = ChunkSize(len(chunk), image_count, character_count)
        if any(count >= limit for count, limit in zip(size, max_size, strict=True)):
            break
    return chunk


def estimate_image_count(image: MediaInput | None) -> int:
    """Weigh a post's files without decoding them. Preprocessing reports any that are invalid."""
    image_count = 0
    for source in list_media_sources(image):
        header, byte_count = b"", 0
        if isinstance(source, bytes):
            header, byte_count = source[:SIGNATURE_BYTES], len(source)
        elif isinstance(source, str | os.PathLike) and os.path.isfile(source):
            with suppress(OSError), open(source, "rb") as file:
                header, byte_count = file.read(SIGNATURE_BYTES), file.seek(0, os.SEEK_END)
        is_video = detect_demuxer(header) is not None
        image_count += max(IMAGES_PER_VIDEO if is_video else 1, byte_count // BYTES_PER_IMAGE)
    return image_count
