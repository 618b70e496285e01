"""The image and video files of a post, classified by content."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from PIL import Image

from gramufen import limits
from gramufen.errors import InputError
from gramufen.inputs.image_files import find_opener
from gramufen.inputs.images import ImageSource, is_animated_gif, load_image, read_bytes
from gramufen.inputs.video import SIGNATURE_BYTES, VideoSource, detect_demuxer, sample_frames

MediaInput = ImageSource | Sequence[ImageSource]


@dataclass(frozen=True)
class MediaFile:
    source: bytes | Path | Image.Image  # Only a video stays a path, since it can be large.
    digest: str | None  # SHA-256 of the file; None for a PIL image.
    is_video: bool = False

    @property
    def is_container(self) -> bool:
        """Whether it is MP4, MOV or WebM. An animated GIF is a video in an image format."""
        source = self.source
        return isinstance(source, Path) or isinstance(source, bytes) and _is_video_container(source)

    @property
    def video_source(self) -> VideoSource | None:
        """`source` for a video, and None for an image."""
        return self.source if self.is_video and not isinstance(self.source, Image.Image) else None


def list_media_sources(image: MediaInput | None) -> list[ImageSource]:
    """Normalize None, one source or a sequence of sources to a list."""
    if image is None:
        return []
    if isinstance(image, bytearray | memoryview):
        return [bytes(image)]
    if isinstance(image, Sequence) and not isinstance(image, str | bytes):
        return list(cast(Sequence[ImageSource], image))
    return [image]


def open_media_file(source: ImageSource) -> MediaFile:
    """Check the size of `source` and detect whether it is a video, without decoding it."""
    if isinstance(source, Image.Image):
        return MediaFile(source, None)
    if isinstance(source, bytes) and _is_video_container(source):
        _check_video_size(len(source))
        return MediaFile(source, hashlib.sha256(source).hexdigest(), is_video=True)
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        with suppress(OSError), open(source, "rb") as file:  # `read_bytes` reports the error.
            if _is_video_container(file.read(SIGNATURE_BYTES)):
                _check_video_size(file.seek(0, os.SEEK_END))
                file.seek(0)
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                return MediaFile(Path(source).absolute(), digest, is_video=True)
    content = read_bytes(source)
    return MediaFile(content, hashlib.sha256(content).hexdigest(), is_animated_gif(content))


def load_preview(source: ImageSource) -> Image.Image:
    """Decode a downscaled copy of an image, or of a video's first frame."""
    file = open_media_file(source)
    video = file.video_source
    return load_image(sample_frames(video, max_count=1)[0].to_image() if video else file.source)


def _is_video_container(header: bytes) -> bool:
    """HEIC and AVIF share MP4's container, so an image signature takes precedence."""
    return detect_demuxer(header) is not None and find_opener(header) is None


def _check_video_size(byte_count: int) -> None:
    if byte_count > limits.MAX_VIDEO_BYTES:
        megabytes = limits.MAX_VIDEO_BYTES // 10**6
        raise InputError(f"The video is over {megabytes} MB. Trim it or shrink it first.")
