"""What an archive stores of an image."""

import io
from dataclasses import dataclass, replace
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gramufen.archive.images.geometry import NORMALIZED_AREA, Geometry
from gramufen.archive.images.reference import Reference
from gramufen.archive.images.shingles import hash_shingles
from gramufen.encoders.images import ImageEncoder
from gramufen.inputs.decoded_image import DecodedImage, decode_image
from gramufen.inputs.images import ImageSource
from gramufen.inputs.media_files import open_media_file
from gramufen.preprocessing.media import Media
from gramufen.preprocessing.post import preprocess_file

MAX_STORED_KEYFRAME_COUNT = 48  # More than a query has, since a trimmed copy selects others.
KEYFRAME_AREA = 100_000  # In pixels. Larger cells tolerate motion and video compression.
THUMBNAIL_SIZE = 160, 160
CENTER_BOX = 0.2, 0.16, 0.8, 0.68  # Left, top, right and bottom. Excludes most logos and banners.


@dataclass(frozen=True)
class ImageFingerprint:
    """Describes a photo, the picture in a screenshot, or a whole screenshot without a picture."""

    digest: str  # Of the whole file.
    signs: NDArray[np.uint64]
    center_signs: NDArray[np.uint64] | None
    geometry: Geometry
    has_picture: bool
    word_bits: NDArray[np.uint64] | None
    thumbnail: bytes | None
    reference: Reference | None
    timestamp: float | None = None  # In seconds, for a keyframe.
    later_keyframes: tuple["ImageFingerprint", ...] = ()  # Of the video that this keyframe starts.

    @classmethod
    def from_media(cls, media: Media, encoder: ImageEncoder) -> "ImageFingerprint":
        views, is_still = select_views(media), media.timestamp is None
        signs, *center_signs = embed_as_bits(views, encoder)
        return cls(
            digest=media.original_image.digest,
            signs=signs,
            center_signs=next(iter(center_signs), None),
            geometry=Geometry.from_image(
                views[0].image, NORMALIZED_AREA if is_still else KEYFRAME_AREA
            ),
            has_picture=media.cropped_image is not None,
            word_bits=hash_shingles(media.ocr.post_text),
            thumbnail=_encode_thumbnail(media.original_image.image),
            # Motion makes any two keyframes differ, so their pixels are never compared.
            reference=Reference.from_media(media) if is_still else None,
            timestamp=media.timestamp,
        )

    def strip_content(self) -> "ImageFingerprint":
        """Drop every field that reveals the image, for an archive that is published."""
        keyframes = tuple(keyframe.strip_content() for keyframe in self.later_keyframes)
        return replace(self, thumbnail=None, reference=None, later_keyframes=keyframes)


def fingerprint_file(source: ImageSource, encoder: ImageEncoder) -> ImageFingerprint:
    """Fingerprint an image, or the keyframes of a video."""
    file = open_media_file(source)
    first, *later = (
        ImageFingerprint.from_media(media, encoder)
        for media in preprocess_file(file, MAX_STORED_KEYFRAME_COUNT)
    )
    return replace(first, digest=file.digest or first.digest, later_keyframes=tuple(later))


def select_views(media: Media) -> list[DecodedImage]:
    """Return the images to embed: the picture, or else the whole image, and perhaps its center.

    The center is added for a picture with text on it, which dominates an embedding.
    """
    if media.cropped_image is None:
        return [media.original_image]
    if not media.ocr.has_text_on_picture:
        return [media.cropped_image]
    image = media.cropped_image.image
    left, top, right, bottom = np.multiply(CENTER_BOX, [*image.size, *image.size])
    center = image.crop((floor(left), floor(top), ceil(right), ceil(bottom)))
    return [media.cropped_image, decode_image(center)]


def embed_as_bits(images: list[DecodedImage], encoder: ImageEncoder) -> list[NDArray[np.uint64]]:
    """Return the packed signs of each image's features."""
    return [
        np.packbits(np.pad(features.numpy() > 0, (0, -len(features) % 64))).view(np.uint64)
        for features in encoder.embed(images)
    ]


def _encode_thumbnail(image: Image.Image) -> bytes:
    thumbnail, buffer = image.copy(), io.BytesIO()
    thumbnail.thumbnail(THUMBNAIL_SIZE)
    thumbnail.save(buffer, "JPEG", quality=70)
    return buffer.getvalue()
