"""A file's EXIF, XMP, IIM, PNG text and container tags, as strings by field name."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lxml import etree
from PIL import ExifTags

from gramufen.inputs.image_files import IIM_RESOURCE_ID, Metadata
from gramufen.inputs.images import ImageSource, read_exif_tags, read_metadata, read_raw_profile
from gramufen.inputs.video import VideoSource, read_video_metadata

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
MAX_DISPLAY_CHARACTERS = 200
MAX_XMP_PACKET_COUNT = 8
IIM_DATASET_HEADER = re.compile(rb"\x1c\x02(.)([\x00-\x7f].)", re.DOTALL)  # Number and length.
XMP_NAMES_BY_IIM_DATASET = {
    40: "Instructions",
    65: "CreatorTool",
    80: "creator",
    110: "Credit",
    115: "Source",
    120: "description",
}
XMP_NAMES_BY_CONTAINER_TAG = {  # Of two tags with one name, the later takes precedence.
    "make": "Make",
    "com.android.manufacturer": "Make",
    "com.apple.quicktime.make": "Make",
    "model": "Model",
    "com.android.model": "Model",
    "com.apple.quicktime.model": "Model",
    "com.apple.quicktime.software": "CreatorTool",
    "com.apple.quicktime.creationdate": "DateCreated",
    "creation_time": "ModifyDate",  # Each remux resets it.
    "location": "GPSLatitude",
    "com.apple.quicktime.location.ISO6709": "GPSLatitude",
}


@dataclass(frozen=True, kw_only=True)
class Tags:
    exif: dict[str, str] = field(default_factory=dict)  # The tags that hold text.
    gps: dict[str, Any] = field(default_factory=dict)
    iim: dict[str, str] = field(default_factory=dict)  # By the equivalent XMP name.
    xmp: dict[str, str]  # Without namespaces. A structure's field is "Structure/Field".
    texts: dict[str, str]  # PNG text chunks, a JPEG's "comment", or a video's container tags.

    def list_fields(self) -> list[tuple[str, str]]:
        return [*self.exif.items(), *self.xmp.items(), *self.iim.items(), *self.texts.items()]

    def get_values(self, *names: str) -> list[str]:
        """Return the non-empty values of the fields `names`, compared without case."""
        fields = self.list_fields()
        values = (value for name in names for key, value in fields if key.lower() == name.lower())
        return list(filter(None, map(str.strip, values)))


def read_image_tags(source: ImageSource) -> Tags:
    metadata = read_metadata(source)
    exif = read_exif_tags(metadata) | read_exif_tags(metadata, ExifTags.IFD.Exif)
    gps = read_exif_tags(metadata, ExifTags.IFD.GPSInfo)
    packet = metadata.get("xmp") or metadata.get("XML:com.adobe.xmp")
    return Tags(
        exif={
            ExifTags.TAGS[n]: _decode_exif_value(n, v)
            for n, v in exif.items()
            if n in ExifTags.TAGS
        },
        gps={ExifTags.GPSTAGS[n]: value for n, value in gps.items() if n in ExifTags.GPSTAGS},
        iim=_parse_iim(_find_iim_block(metadata, exif)),
        xmp=_parse_xmp(packet or read_raw_profile(metadata, "xmp")),
        texts={
            key: _decode_text(value)
            for key, value in metadata.items()
            if isinstance(key, str)
            and key not in ("exif", "xmp", "icc_profile", "XML:com.adobe.xmp")
        },
    )


def read_video_tags(source: VideoSource) -> Tags:
    texts = read_video_metadata(source)
    xmp = {name: texts[tag] for tag, name in XMP_NAMES_BY_CONTAINER_TAG.items() if tag in texts}
    return Tags(xmp=_parse_xmp(texts.pop("xmp", "")) | xmp, texts=texts)


def sanitize_text(value: object) -> str | None:
    """Truncate `value` to one line of printable characters; None if it is empty or no string."""
    text = value[:MAX_DISPLAY_CHARACTERS] if isinstance(value, str) else ""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(printable.split()) or None


def _decode_exif_value(tag_id: int, value: object) -> str:
    if isinstance(value, str):  # Pillow reads it as Latin-1, and phones write UTF-8.
        value = value.encode("latin-1", errors="replace")
    if not isinstance(value, bytes):
        return ""
    if tag_id == ExifTags.Base.UserComment:  # Often UTF-16. Only its ASCII is searched.
        return _decode_text(value.replace(b"\0", b""))
    return _decode_text(value.partition(b"\0")[0]).strip()


def _decode_text(value: object) -> str:
    if not isinstance(value, bytes):
        return value if isinstance(value, str) else ""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("cp1252", errors="replace")


def _find_iim_block(metadata: Metadata, exif: dict[int, Any]) -> bytes:
    """JPEG stores IIM in APP13, PNG in a raw profile, and TIFF in a tag."""
    resources = metadata.get("photoshop")
    blocks = [
        resources.get(IIM_RESOURCE_ID) if isinstance(resources, dict) else None,
        read_raw_profile(metadata, "iptc"),
        read_raw_profile(metadata, "8bim"),
        exif.get(ExifTags.Base.IPTCNAA),
        exif.get(ExifTags.Base.ImageResources),
    ]
    return next((block for block in blocks if block and isinstance(block, bytes)), b"")


def _parse_iim(block: bytes) -> dict[str, str]:
    """Scan for record 2's datasets, independently of any resource header around them."""
    datasets = {}
    offset = 0
    while header := IIM_DATASET_HEADER.search(block, offset):
        offset = header.end() + int.from_bytes(header[2])
        if name := XMP_NAMES_BY_IIM_DATASET.get(header[1][0]):
            datasets[name] = _decode_text(block[header.end() : offset])
    return datasets


def _parse_xmp(content: object) -> dict[str, str]:
    """Merge the NUL-separated packets in `content`. The first takes precedence."""
    content = content.encode(errors="replace") if isinstance(content, str) else content
    packets = re.findall(rb"<[^\0]+", content) if isinstance(content, bytes) else []
    parser = etree.XMLParser(recover=True, huge_tree=True, resolve_entities=False, no_network=True)
    properties: dict[str, str] = {}
    for packet in packets[:MAX_XMP_PACKET_COUNT]:
        with suppress(etree.XMLSyntaxError):
            if (root := etree.fromstring(packet, parser)) is not None:
                properties = _read_xmp_properties(root) | properties
    return properties


def _read_xmp_properties(root: Any) -> dict[str, str]:
    """Nested properties get a prefix, so that a layer's are not taken for the file's."""
    properties: dict[str, str] = {}
    for description in root.iter(f"{RDF}Description"):
        if next(description.iterancestors(f"{RDF}Description"), None) is not None:
            continue
        properties |= _read_xmp_fields(description)
        for child in description.iterchildren(etree.Element):
            for structure in child, *child.iterchildren(f"{RDF}Description"):
                for name, value in _read_xmp_fields(structure).items():
                    properties[f"{_strip_namespace(child.tag)}/{name}"] = value
    return properties


def _read_xmp_fields(element: Any) -> dict[str, str]:
    """Return the attributes of `element`, and the first text or URI of each child."""
    fields = {_strip_namespace(name): value.strip() for name, value in element.items()}
    for child in element.iterchildren(etree.Element):
        texts = filter(None, map(str.strip, child.itertext()))
        fields[_strip_namespace(child.tag)] = next(texts, child.get(f"{RDF}resource", ""))
    return fields


def _strip_namespace(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]
