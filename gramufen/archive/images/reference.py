"""The pixels and text of an image, from which the differences of a later copy are found."""

import io
import json
import struct
from dataclasses import asdict, dataclass

import numpy as np
from PIL import Image

from gramufen.archive.images.geometry import normalize_image
from gramufen.inputs.images import load_image
from gramufen.preprocessing.media import Media, RelativeBox

CROP_BOX_HEADER = struct.Struct("<4f")
MAX_PHOTO_AREA = 300_000  # In pixels.
MAX_PAGE_AREA = 1_500_000  # Enough to resolve a single character.
PAGE_SHORT_SIDE = 1000


@dataclass(frozen=True)
class ReferenceText:
    post: str  # The post's paragraphs, one per line, without UI text and replies.
    full: str  # All recognized text.
    has_unread_text: bool
    is_screenshot: bool


@dataclass(frozen=True)
class Reference:
    image: Image.Image  # The whole image, in grayscale.
    crop_box: RelativeBox  # Of the part that the fingerprint describes.
    text: ReferenceText

    @classmethod
    def from_media(cls, media: Media) -> "Reference":
        image, max_area, ocr = media.original_image.image, MAX_PHOTO_AREA, media.ocr
        if ocr.text or media.cropped_image is not media.original_image:
            image = load_image(media.original_image.source, PAGE_SHORT_SIDE)
            max_area = MAX_PAGE_AREA
        pixels = normalize_image(image, min(max_area, image.width * image.height))
        # OCR is unreliable on the signs in a scene, and `post_text` excludes them.
        post = ocr.post_text if ocr.has_text_on_picture else ocr.search_text
        text = ReferenceText(post or "", ocr.text or "", ocr.has_unread_text, ocr.is_screenshot)
        return cls(Image.fromarray(pixels), media.crop_box, text)

    @classmethod
    def from_columns(cls, blob: bytes, text_json: str) -> "Reference":
        webp = io.BytesIO(blob[CROP_BOX_HEADER.size :])
        image = Image.open(webp, formats=["WEBP"]).convert("L")
        return cls(image, CROP_BOX_HEADER.unpack_from(blob), ReferenceText(**json.loads(text_json)))

    def to_columns(self) -> tuple[bytes, str]:
        """Return the arguments of `from_columns`."""
        webp = io.BytesIO()
        self.image.save(webp, "WEBP", quality=80, method=1)
        blob = CROP_BOX_HEADER.pack(*self.crop_box) + webp.getvalue()
        return blob, json.dumps(asdict(self.text), ensure_ascii=False)

    def crop_picture(self) -> Image.Image:
        left, top, right, bottom = np.multiply(self.crop_box, self.image.size * 2).round().tolist()
        return self.image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
