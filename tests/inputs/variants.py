"""One image in the encodings that cameras and editors write."""

import numpy as np
import pillow_heif
from PIL import Image, ImageCms

from tests.synthetic import encode_image

pillow_heif.register_heif_opener()

T = Image.Transpose
# The transposition of the stored pixels, by EXIF orientation.
STORED_TRANSPOSITIONS = [
    None,
    T.FLIP_LEFT_RIGHT,
    T.ROTATE_180,
    T.FLIP_TOP_BOTTOM,
    T.TRANSPOSE,
    T.ROTATE_90,
    T.TRANSVERSE,
    T.ROTATE_270,
]


def encode_oriented_image(image, orientation, format="JPEG"):
    exif, transposition = Image.Exif(), STORED_TRANSPOSITIONS[orientation - 1]
    exif[0x0112] = orientation
    stored = image if transposition is None else image.transpose(transposition)
    return encode_image(stored, format, exif=exif.tobytes(), quality=98)


def generate_variants(image):
    """Return (name, expected image, file content) tuples."""
    grey, palette = image.convert("L"), image.quantize(255)
    sixteen_bit = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    corner = (0, 0, image.width // 3, image.height // 3)
    white, transparent, indexed = image.copy(), image.convert("RGBA"), palette.copy()
    white.paste("white", corner)
    transparent.paste((0, 0, 0, 0), corner)
    indexed.putpalette((palette.getpalette() + [0] * 768)[:768])
    indexed.paste(255, corner)
    white_indexed = palette.convert("RGB")
    white_indexed.paste("white", corner)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return [
        *((f"orientation-{n}.jpg", image, encode_oriented_image(image, n)) for n in range(1, 9)),
        ("turned.heic", image, encode_oriented_image(image, 6, "HEIF")),
        ("photo.avif", image, encode_image(image, "AVIF", quality=95, speed=10)),
        ("photo.webp", image, encode_image(image, "WEBP", quality=98)),
        ("cmyk.jpg", image, encode_image(image.convert("CMYK"), "JPEG", quality=98)),
        ("profile.png", image, encode_image(image, icc_profile=srgb)),
        ("bad-profile.png", image, encode_image(image, icc_profile=b"nonsense")),
        ("grey.png", grey, encode_image(grey)),
        ("sixteen_bit.png", grey, encode_image(sixteen_bit)),
        ("sixteen_bit.tiff", grey, encode_image(sixteen_bit, "TIFF")),
        ("alpha.png", white, encode_image(transparent)),
        ("palette.png", white_indexed, encode_image(indexed, transparency=255)),
        ("moving.gif", palette, encode_image(palette, "GIF", save_all=True, append_images=[grey])),
        ("really-a-png.jpg", image, encode_image(image)),
    ]


def generate_bad_files(image):
    """Return (name, file content, expected error pattern) tuples."""
    encoded = [(kind, encode_image(image, kind)) for kind in ("JPEG", "PNG", "WEBP", "GIF", "TIFF")]
    return [
        *((f"cut.{kind}", data[: len(data) // 2], "cut short") for kind, data in encoded),
        ("empty.jpg", b"", "empty"),
        (
            "paper.pdf",
            encode_image(image, "PDF"),
            "is a PDF, not a readable photo. Take a screenshot",
        ),
        ("drawing.svg", b'<svg xmlns="http://www.w3.org/2000/svg"/>', "not a readable photo"),
        ("huge.png", encode_image(Image.new("1", (12_000, 12_000))), "megapixels"),
    ]
