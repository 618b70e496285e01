import errno
import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageDraw

from gramufen import InputError, limits
from gramufen.inputs.images import load_image
from tests.conftest import run_python
from tests.inputs.variants import encode_oriented_image, generate_bad_files, generate_variants
from tests.synthetic import encode_image, generate_scene

FIXTURE_DIRECTORY = Path(__file__).parent / "photos"
HUGE_TEXT = zlib.compress(bytes(3_000_000))
IMAGE = generate_scene(0, (80, 60)).resize((320, 240))


def compute_mean_difference(a, b):
    return np.abs(np.asarray(a.convert("RGB"), float) - np.asarray(b.convert("RGB"), float)).mean()


@pytest.mark.parametrize("variant", generate_variants(IMAGE), ids=lambda variant: variant[0])
def test_each_encoding_decodes_to_the_expected_pixels(variant):
    _, expected, data = variant
    for source in data, Image.open(io.BytesIO(data)):
        loaded = load_image(source)
        assert loaded.mode == "RGB"
        assert compute_mean_difference(loaded, expected) < 3


@pytest.mark.parametrize("bad_file", generate_bad_files(IMAGE), ids=lambda bad_file: bad_file[0])
def test_a_bad_file_is_refused_by_cause(bad_file):
    with pytest.raises(InputError, match=bad_file[2]):
        load_image(bad_file[1])


def test_a_colour_profile_is_applied():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red : red + 4], profile[blue : blue + 4] = b"bXYZ", b"rXYZ"
    data = encode_image(Image.new("RGB", (8, 8), "red"), icc_profile=bytes(profile))
    assert load_image(data).getpixel((0, 0)) == pytest.approx((0, 0, 255), abs=3)


@pytest.mark.parametrize(("colour", "background_level"), [("white", 96), ("black", 255)])
def test_text_on_transparency_keeps_its_contrast(colour, background_level):
    image = Image.new("RGBA", (400, 100))
    ImageDraw.Draw(image).text((10, 30), "The bridge is closed", colour, font_size=36)
    assert load_image(image).getpixel((0, 0)) == (background_level,) * 3


def test_paths_and_sizes(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no photo file"):
        load_image(tmp_path)
    with pytest.raises(InputError, match="path, bytes or a PIL image"):
        load_image(np.zeros((4, 4)))
    IMAGE.resize((4000, 3000)).save(tmp_path / "big.jpg")
    assert load_image(tmp_path / "big.jpg").size == (500, 375)
    monkeypatch.setattr(limits, "MAX_IMAGE_BYTES", 1000)
    with pytest.raises(InputError, match="is over"):
        load_image(tmp_path / "big.jpg")


def test_the_source_image_is_not_mutated():
    image = IMAGE.copy()
    image.info["mine"] = 1
    load_image(image)
    assert image.info == {"mine": 1}


@given(
    st.sampled_from(["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "I", "I;16", "F", "YCbCr"]),
    st.integers(1, 900),
    st.integers(1, 900),
)
def test_any_mode_and_size_loads(mode, width, height):
    loaded = load_image(Image.new(mode, (width, height)))
    assert loaded.mode == "RGB" and 0 < min(loaded.size) < 720


@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP", "BMP", "AVIF", "HEIF"]), st.floats(0, 0.9))
def test_a_truncated_file_is_refused(kind, fraction):
    data = encode_image(IMAGE.resize((64, 48)), kind)
    with pytest.raises(InputError):
        load_image(data[: int(len(data) * fraction)])


def test_a_heic_is_decoded_from_its_primary_image_and_not_its_thumbnail():
    assert load_image(FIXTURE_DIRECTORY / "stale_thumb.heic").getpixel((5, 5)) == pytest.approx(
        (255, 0, 0), abs=3
    )


@pytest.mark.parametrize(
    "name",
    [
        "exif_gps_lat_signed.jpg",
        "exif_gps_alt_ascii.jpg",
        "exif_garbage.png",
        "png_big_xmp.png",
        "jpeg_no_eoi.jpg",
    ],
)
def test_malformed_metadata_does_not_prevent_decoding(name):
    expected = load_image(FIXTURE_DIRECTORY / "exif_gps_0_0.jpg")
    loaded = load_image(FIXTURE_DIRECTORY / name)
    if loaded.size != expected.size:  # Two of them record an orientation of 6.
        loaded = loaded.transpose(Image.Transpose.ROTATE_90)
    assert compute_mean_difference(loaded, expected) < 5


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "AVIF", "HEIF"]), st.data())
def test_damaged_exif_changes_no_pixel(kind, data):
    exif = Image.Exif()
    exif.update({0x010F: "Acme", 0x011A: 72.0, 0x0128: 2, 0x8825: {2: (1.0, 2.0, 3.0)}})
    expected = encode_image(IMAGE.resize((32, 24)), kind, exif=exif.tobytes())
    start = expected.index(b"MM\0*")
    damaged = bytearray(expected)
    positions = st.integers(start, start + len(exif.tobytes()) - 7)
    for position in data.draw(st.lists(positions, min_size=1, max_size=8)):
        damaged[position] = data.draw(st.sampled_from([0, 1, 2, 5, 10, 128, 255]))
    assert load_image(bytes(damaged)) == load_image(expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_rotates_an_image_and_a_stale_copy_in_xmp_does_not(kind):
    assert compute_mean_difference(load_image(encode_oriented_image(IMAGE, 6, kind)), IMAGE) < 3
    xmp = b'<rdf:Description tiff:Orientation="6"/>'
    stale = encode_image(IMAGE, kind, xmp=xmp, tiffinfo={700: xmp}, quality=98)
    assert compute_mean_difference(load_image(stale), IMAGE) < 3


def test_broken_segments_and_chunks_are_skipped():
    jpeg = encode_oriented_image(IMAGE, 6)
    for marker, body in (0xE0, b"JFIF"), (0xED, b"Photoshop 3.0\x008BIM\0\1"), (0xE2, b"MPF\0?"):
        segment = struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body
        assert load_image(jpeg[:2] + segment + jpeg[2:]) == load_image(jpeg)
    png = encode_image(IMAGE)
    for kind, body in (b"pHYs", b"?"), (b"iCCP", b"a\0\0?"), (b"zTXt", b"a\0\0" + HUGE_TEXT):
        chunk = struct.pack(">I", len(body)) + kind + body + b"\0bad"
        assert load_image(png[:33] + chunk + png[33:]) == load_image(png)
    webp = encode_image(IMAGE, "WEBP", xmp=b"x" * 100)
    assert load_image(webp[:-50]) == load_image(webp)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_scan_data(options):
    jpeg = encode_image(IMAGE, "JPEG", **options)
    assert load_image(jpeg[:-2]) == load_image(jpeg)
    for missing in range(10, 400, 13):
        with pytest.raises(InputError, match="cut short"):
            load_image(jpeg[:-missing])


def test_an_unreadable_file_is_not_called_damaged_or_missing(monkeypatch):
    def raise_permission_error(path):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "read_bytes", raise_permission_error)
    with pytest.raises(InputError, match="stale_thumb.heic.* cannot be opened: Permission denied"):
        load_image(FIXTURE_DIRECTORY / "stale_thumb.heic")


def test_loading_an_image_changes_no_global_setting():
    script = """
import io, warnings, numpy
from PIL import Image, ImageFile
warnings.simplefilter("error")
filters = list(warnings.filters)
from gramufen.inputs.images import load_image
Image.new("RGB", (80, 60)).save(file := io.BytesIO(), "JPEG")
load_image(file.getvalue())
assert warnings.filters == filters and not ImageFile.LOAD_TRUNCATED_IMAGES
assert "HEIF" not in Image.OPEN
"""
    result = run_python("-c", script)
    assert result.returncode == 0, result.stderr
