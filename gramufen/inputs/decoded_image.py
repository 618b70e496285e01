"""A decoded image with its source and a digest of its content."""

import hashlib
from dataclasses import dataclass
from threading import Lock

from PIL import Image

from gramufen.inputs.images import ImageSource, load_image, read_bytes

_decode_lock = Lock()  # Several posts may share one lazily loaded PIL image.


@dataclass(frozen=True)
class DecodedImage:
    source: bytes | Image.Image  # The file's bytes with their metadata, or the caller's image.
    image: Image.Image  # Upright, sRGB and downscaled.
    digest: str  # SHA-256 of the content, so that copies under two names are one image.


def decode_image(source: ImageSource) -> DecodedImage:
    if isinstance(source, Image.Image):
        with _decode_lock:
            image = load_image(source)
        content = repr(image.size).encode() + image.tobytes()
        return DecodedImage(source, image, hashlib.sha256(content).hexdigest())
    content = read_bytes(source)
    return DecodedImage(content, load_image(content), hashlib.sha256(content).hexdigest())
