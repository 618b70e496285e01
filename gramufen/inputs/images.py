"""Decoding of image files to upright sRGB pixels."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile

from gramufen import limits
from gramufen.errors import InputError
from gramufen.inputs.image_files import Metadata, open_image_file, restore_end_marker

ImageSource = str | os.PathLike[str] | bytes | Image.Image

SHORT_SIDE = 360  # Enough for every backbone, and lets a 12-megapixel JPEG decode at 1/8 scale.
SRGB_PROFILE = ImageCms.createProfile("sRGB")
CONTRAST_BACKGROUND = "#606060"  # Both black and white text contrast with it.
MAX_BACKGROUND_TEST_PIXELS = 10_000_000
PIXEL_LIMIT_MESSAGE = (
    f"The photo has over {limits.MAX_IMAGE_PIXELS // 10**6} megapixels. Shrink it first."
)
TRANSPOSITIONS = {  # By EXIF orientation.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def load_image(source: ImageSource, short_side: int = SHORT_SIDE) -> Image.Image:
    """Decode `source` to upright sRGB without alpha, downscaled to under twice `short_side`."""
    with _translate_decode_errors():
        if isinstance(source, Image.Image):
            _check_pixels(source)
            image = source.copy()
            transposition = _get_transposition(source, source.info)
            profile = source.info.get("icc_profile")
        else:
            image, metadata = open_image_file(read_bytes(source))
            _check_pixels(image)
            transposition = _get_transposition(image, metadata)
            profile = metadata.get("icc_profile")
            if isinstance(image, JpegImageFile):  # A HEIC's draft would be its thumbnail.
                image = restore_end_marker(image)
                image.draft(None, (short_side, short_side))
            image.load()
        if transposition is not None:
            image = image.transpose(transposition)
        image = _flatten_to_8_bits(image)
        image = image.reduce(max(1, min(image.size) // short_side))
        image = _convert_to_srgb(image, profile)
    image.info = {}
    return image


def read_metadata(source: ImageSource) -> Metadata:
    if isinstance(source, Image.Image):
        return dict(source.info)
    with _translate_decode_errors():
        return open_image_file(read_bytes(source))[1]


def is_animated_gif(content: bytes) -> bool:
    with _translate_decode_errors():
        return content.startswith(b"GIF8") and GifImageFile(io.BytesIO(content)).is_animated


def read_exif_tags(metadata: Metadata, directory: ExifTags.IFD | None = None) -> dict[int, Any]:
    """Return the parsable tags of the EXIF `directory`, or of IFD0 if it is None."""
    tags = {}
    with suppress(Exception):  # Pillow raises errors of every type on malformed EXIF.
        exif = Image.Exif()
        exif.load(metadata.get("exif") or read_raw_profile(metadata, "exif"))
        entries = exif if directory is None else exif.get_ifd(directory)
        for tag in list(entries):
            with suppress(Exception):
                tags[tag] = entries[tag]
    return tags


def read_raw_profile(metadata: Metadata, kind: str) -> bytes:
    """ImageMagick writes EXIF and XMP into a PNG as hex, after a three-line header."""
    text = metadata.get(f"Raw profile type {kind}", "")
    try:
        text = text.decode() if isinstance(text, bytes) else text
        return bytes.fromhex(text.split("\n", 3)[-1])
    except ValueError:
        return b""


def read_bytes(source: str | os.PathLike[str] | bytes) -> bytes:
    """Return the content of an image file of at most MAX_IMAGE_BYTES."""
    if isinstance(source, bytes):
        _check_size(len(source))
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError("Give the photo as a path, bytes or a PIL image.")
    name = repr(os.fspath(source)[:200])
    try:
        status = os.stat(source)
        if not stat.S_ISREG(status.st_mode):
            raise FileNotFoundError
        _check_size(status.st_size)
        return Path(source).read_bytes()
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(f"There is no photo file at {name}.") from None
    except OSError as error:
        raise InputError(f"The photo file {name} cannot be opened: {error.strerror}.") from error


@contextmanager
def _translate_decode_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(PIXEL_LIMIT_MESSAGE) from None
    except MemoryError:
        raise InputError("There is not enough memory for the photo. Shrink it first.") from None
    except Exception as error:  # The decoders raise errors of every type.
        raise InputError("The photo is damaged or cut short. Save or download it again.") from error


def _check_size(size: int) -> None:
    if size == 0:
        raise InputError("The photo file is empty. Save or download it again.")
    if size > limits.MAX_IMAGE_BYTES:
        raise InputError(
            f"The photo is over {limits.MAX_IMAGE_BYTES // 10**6} MB. Shrink it first."
        )


def _check_pixels(image: Image.Image) -> None:
    if image.width * image.height > limits.MAX_IMAGE_PIXELS:
        raise InputError(PIXEL_LIMIT_MESSAGE)
    if 0 in image.size:
        raise InputError("The photo has no pixels.")


def _get_transposition(image: Image.Image, metadata: Metadata) -> Image.Transpose | None:
    """Read the orientation from EXIF only, as browsers do: XMP's copy is often stale."""
    if image.format in ("HEIF", "TIFF"):  # Their decoders apply the orientation.
        return None
    orientation = read_exif_tags(metadata).get(ExifTags.Base.Orientation)
    return TRANSPOSITIONS.get(orientation) if isinstance(orientation, int) else None


def _flatten_to_8_bits(image: Image.Image) -> Image.Image:
    """Convert to 8 bits per channel and remove alpha, in the file's colour space."""
    if image.mode.startswith("I") or image.mode == "F":
        levels = np.asarray(image)
        max_level = 65535 if image.mode.startswith("I;16") or levels.max() > 255 else 255
        scale = 255 if image.mode == "F" and levels.max() <= 1 else 255 / max_level
        return Image.fromarray((levels * np.float32(scale) + 0.5).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        canvas = Image.new("RGB", image.size, _choose_background(image))
        canvas.paste(image, mask=image)
        return canvas
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")


def _choose_background(image: Image.Image) -> str:
    """Return white, or grey if white would hide thin light shapes in the RGBA `image`."""
    stride = 1 + int((image.width * image.height / MAX_BACKGROUND_TEST_PIXELS) ** 0.5)
    size = max(1, image.width // stride), max(1, image.height // stride)
    subsampled = image.resize(size, Image.Resampling.NEAREST).convert("LA")
    luma, alpha = np.moveaxis(np.asarray(subsampled), -1, 0)
    is_opaque = alpha > 127
    is_outline = is_opaque & (cv2.erode(is_opaque.astype(np.uint8), np.ones((3, 3))) == 0)
    is_light = is_opaque & (luma > 200)
    hidden_count = np.count_nonzero(is_light & is_outline)
    is_hidden = hidden_count > max(0.25 * is_outline.sum(), 0.03 * is_light.sum())
    return CONTRAST_BACKGROUND if is_hidden else "white"


def _convert_to_srgb(image: Image.Image, profile: object) -> Image.Image:
    if profile and isinstance(profile, bytes):
        with suppress(ImageCms.PyCMSError):  # Browsers ignore a broken profile too.
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), SRGB_PROFILE, outputMode="RGB"
            )
            image = converted or image
    return image.convert("RGB")
