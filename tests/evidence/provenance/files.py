"""Image files with chosen metadata."""

from pathlib import Path

from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from gramufen.evidence.provenance.finder import ProvenanceFinder
from gramufen.inputs.media_files import open_media_file
from tests.synthetic import encode_image, generate_scene

CASES_DIRECTORY = Path(__file__).parent / "cases"
IMAGE = generate_scene(0, (64, 48))
JPEG = encode_image(IMAGE, "JPEG")
FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"]


def read_provenance(source):
    return ProvenanceFinder().read(open_media_file(source), media_index=0)


def insert_segment(jpeg, marker, body):
    return jpeg[:2] + bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body + jpeg[2:]


def build_iim(datasets):
    return b"".join(
        bytes([0x1C, 2, number]) + len(text).to_bytes(2) + text.encode()
        for number, text in datasets.items()
    )


def encode_with_iim(datasets):
    iim = build_iim(datasets)
    resource = b"8BIM\4\4\0\0" + len(iim).to_bytes(4) + iim + bytes(len(iim) % 2)
    return insert_segment(JPEG, 0xED, b"Photoshop 3.0\0" + resource)


def encode_with_exif(image_format="JPEG", gps=None, xmp=b"", **tags):
    exif = Image.Exif()
    for name, value in tags.items():
        tag_id = ExifTags.Base[name]
        (exif.get_ifd(ExifTags.IFD.Exif) if tag_id > 0x8800 else exif)[tag_id] = value
    for name, value in (gps or {}).items():
        exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS[name]] = value
    return encode_image(IMAGE, image_format, exif=exif.tobytes(), xmp=xmp)


def build_xmp(attributes="", elements=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:a="urn:example" {attributes}>{elements}</rdf:Description>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()


def encode_with_xmp(xmp, image_format="JPEG"):
    if image_format == "PNG":
        return encode_with_chunks({"XML:com.adobe.xmp": xmp.decode()})
    return encode_image(IMAGE, image_format, xmp=xmp, tiffinfo={700: xmp})


def encode_with_chunks(texts):
    info = PngInfo()
    for keyword, text in texts.items():
        info.add_itxt(keyword, text, zip=True)
    return encode_image(IMAGE, pnginfo=info)
