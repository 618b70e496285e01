"""Image format detection, and separation of pixel data from metadata.

Pillow rejects a file whose metadata it cannot parse, so its decoders receive only the pixel data.
"""

import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from PIL import ExifTags, Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif import HeifImageFile

from gramufen.errors import InputError

Metadata = dict[Any, Any]  # Keyed as Pillow's `info`: "exif", "xmp", "icc_profile", PNG keywords.
OpenedImage = tuple[Image.Image, Metadata]

JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")  # Those that are followed by a length.
IIM_RESOURCE_ID = 0x0404  # In Photoshop's image resources.
JPEG_END = b"\xff\xd9"
MAX_PNG_TEXT_BYTES = 32_000_000  # Decompressed total. Photoshop's XMP can reach several megabytes.


def open_image_file(content: bytes) -> OpenedImage:
    """Return the lazily decoded image in `content`, and its metadata."""
    if opener := find_opener(content):
        return opener(content)
    if b"%PDF-" in content[:1024]:
        raise InputError(
            "That file is a PDF, not a readable photo. Take a screenshot of the page, "
            "or export the page as a PNG or JPEG, and check that."
        )
    raise InputError(
        "That file is not a readable photo or video. Use a JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF, "
        "BMP, MP4, MOV or WebM; for anything else, take a screenshot."
    )


def find_opener(header: bytes) -> Callable[[bytes], OpenedImage] | None:
    """Return the opener of the image format whose signature starts `header`."""
    openers = (opener for key, opener in OPENERS.items() if re.match(key, header, re.DOTALL))
    return next(openers, None)


def restore_end_marker(jpeg: JpegImageFile) -> JpegImageFile:
    """Accept a JPEG without an EOI marker if its pixels do not depend on appended padding."""
    assert isinstance(jpeg.fp, io.BytesIO)
    content = jpeg.fp.getvalue()
    if JPEG_END in content:
        return jpeg
    # Given the marker, libjpeg fills missing rows with grey. Only a progressive file needs it.
    end = JPEG_END if jpeg.info.get("progressive") else b""
    endings = [content + filler * 16 + end for filler in (b"\x00", b"\xaa")]
    checksums = {zlib.crc32(JpegImageFile(io.BytesIO(ending)).tobytes()) for ending in endings}
    if len(checksums) > 1:
        raise EOFError("The JPEG scan data is truncated.")
    return JpegImageFile(io.BytesIO(endings[0]))


def _open_jpeg(content: bytes) -> OpenedImage:
    pixel_parts = [content[:2]]
    metadata: Metadata = {}
    profile_parts, xmp_packets, comments, photoshop_parts = [], [], [], []
    for marker, segment in _iterate_jpeg_segments(content):
        body = segment[4:]
        is_metadata = 0xE0 <= marker <= 0xEF or marker == 0xFE
        defines_colour_space = body.startswith((b"JFIF", b"Adobe")) and len(body) >= 12
        if not is_metadata or (marker in (0xE0, 0xEE) and defines_colour_space):
            pixel_parts.append(segment)
        elif body.startswith(b"Exif\0\0"):
            metadata.setdefault("exif", body)
        elif body.startswith(b"http://ns.adobe.com/xap/1.0/\0"):
            xmp_packets.append(body.partition(b"\0")[2])
        elif body.startswith(b"ICC_PROFILE\0"):
            profile_parts.append(body)
        elif marker == 0xFE:
            comments.append(body)
        elif marker == 0xED:
            photoshop_parts.append(body.removeprefix(b"Photoshop 3.0\0"))
    metadata["xmp"] = b"\0".join(xmp_packets)
    metadata["comment"] = b"\n".join(comments)
    metadata["photoshop"] = {IIM_RESOURCE_ID: b"".join(photoshop_parts).partition(b"8BIM\4\4")[2]}
    metadata["icc_profile"] = b"".join(part[14:] for part in sorted(profile_parts))
    return JpegImageFile(io.BytesIO(b"".join(pixel_parts))), metadata


def _iterate_jpeg_segments(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each marker and segment. The first SOS segment extends to the end of `content`."""
    end = 2
    while match := JPEG_MARKER.search(content, end):
        start = match.start()
        marker = content[start + 1]
        length = int.from_bytes(content[start + 2 : start + 4])
        end = len(content) if marker == 0xDA else start + 2 + length
        yield marker, content[start:end]


def _open_png(content: bytes) -> OpenedImage:
    pixel_parts = [content[:8]]
    metadata: Metadata = {}
    remaining_bytes = MAX_PNG_TEXT_BYTES
    start = 8
    while start + 8 <= len(content):
        length, chunk_type = struct.unpack_from(">I4s", content, start)
        chunk = content[start : start + length + 12]
        start += length + 12
        if chunk_type == b"IEND":
            break
        if chunk_type in (b"IHDR", b"PLTE", b"tRNS", b"IDAT"):
            pixel_parts.append(chunk)
        elif chunk_type == b"eXIf":
            metadata["exif"] = chunk[8:-4]
        elif chunk_type in (b"tEXt", b"zTXt", b"iTXt", b"iCCP") and remaining_bytes > 0:
            with suppress(zlib.error):
                keyword, value = _parse_png_entry(chunk_type, chunk[8:-4], remaining_bytes)
                metadata[keyword] = value
                remaining_bytes -= len(value)
    return PngImageFile(io.BytesIO(b"".join(pixel_parts))), metadata


def _parse_png_entry(chunk_type: bytes, body: bytes, remaining_bytes: int) -> tuple[str, bytes]:
    keyword, _, value = body.partition(b"\0")
    is_compressed = chunk_type != b"tEXt"
    if chunk_type == b"iTXt":  # A flag and a method, then a language and a translated keyword.
        is_compressed = value.startswith(b"\1")
        value = value[2:].split(b"\0", 2)[-1]
    elif is_compressed:
        value = value[1:]
    if is_compressed:
        value = zlib.decompressobj().decompress(value, remaining_bytes)
    return "icc_profile" if chunk_type == b"iCCP" else keyword.decode("latin-1"), value


def _open_webp(content: bytes) -> OpenedImage:
    keys = {b"EXIF": "exif", b"XMP ": "xmp", b"ICCP": "icc_profile"}
    pixel_parts = [b"WEBP"]
    metadata: Metadata = {}
    start = 12
    end = min(len(content), 8 + int.from_bytes(content[4:8], "little"))
    while start + 8 <= end:
        chunk_type, length = struct.unpack_from("<4sI", content, start)
        chunk = content[start : start + 8 + length + length % 2]
        start += len(chunk)
        if chunk_type in keys:
            metadata[keys[chunk_type]] = chunk[8 : 8 + length]
        else:
            pixel_parts.append(chunk)
    body = b"".join(pixel_parts)
    return WebPImageFile(io.BytesIO(b"RIFF" + struct.pack("<I", len(body)) + body)), metadata


def _open_heif(content: bytes) -> OpenedImage:
    """Open HEIC or AVIF. Both store rotation outside EXIF, so malformed EXIF can be skipped."""
    brands = content[8 : int.from_bytes(content[:4])]
    decoder = AvifImageFile if b"avif" in brands or b"avis" in brands else HeifImageFile
    try:
        image = decoder(io.BytesIO(content))
    except Exception:  # An item of an unknown type is skipped.
        image = decoder(io.BytesIO(content.replace(b"Exif", b"skip", 1)))
    return image, dict(image.info)


class _TiffFile(TiffImageFile):
    def getexif(self) -> Image.Exif:
        """Pillow reads every tag while decoding, and needs only the orientation."""
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = self.tag_v2.get(ExifTags.Base.Orientation, 1)
        return exif


def _open_tiff(content: bytes) -> OpenedImage:
    image = _TiffFile(io.BytesIO(content))
    metadata = image.info | {"exif": content}  # EXIF is a TIFF file's own layout.
    image.info.pop("xmp", None)
    image.tag_v2.pop(ExifTags.Base.XMLPacket, None)
    return image, metadata


def _open_gif(content: bytes) -> OpenedImage:
    """Pillow reads a comment, but not the application extension that holds XMP."""
    image = GifImageFile(io.BytesIO(content))
    packet = content.partition(b"\x21\xff\x0bXMP DataXMP")[2].partition(b"\x01\xff\xfe")[0]
    return image, {"comment": image.info.get("comment"), "xmp": packet}


OPENERS: dict[bytes, Callable[[bytes], OpenedImage]] = {
    rb"\xff\xd8\xff": _open_jpeg,
    rb"\x89PNG\r\n\x1a\n": _open_png,
    rb"RIFF....WEBP": _open_webp,
    rb"....ftyp(avi[fs]|he[iv][cxms]|m[is]f1)": _open_heif,
    rb"II[*+]\0|MM\0[*+]": _open_tiff,
    rb"GIF8[79]a": _open_gif,
    rb"BM.{13}\0\0\0": lambda content: (BmpImageFile(io.BytesIO(content)), {}),
}
