import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen.evidence.provenance.finder import ABSENCE_NOTE, ProvenanceFinder
from gramufen.preprocessing.post import preprocess_post
from tests.evidence.provenance.files import (
    IMAGE,
    JPEG,
    build_xmp,
    encode_with_exif,
    encode_with_xmp,
    read_provenance,
)
from tests.inputs.test_images import FIXTURE_DIRECTORY
from tests.synthetic import encode_image
from tests.videos import encode_video


def test_absence_is_said_to_prove_nothing():
    for source in JPEG, IMAGE, encode_image(IMAGE, "JPEG", exif=b"Exif\0\0junk", xmp=b"<junk"):
        finding = read_provenance(source)
        assert (finding.credentials, finding.declared_ai, finding.objection) == (None, False, None)
        assert (finding.summary, finding.note) == ("", ABSENCE_NOTE)
    assert ProvenanceFinder().find([preprocess_post("No photo", None)]) == [[]]


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_capture_facts_say_that_there_is_a_location_but_not_where(image_format):
    content = encode_with_exif(
        image_format,
        gps={"GPSLatitude": (40.0, 42.0, 0.0)},
        Make="ACME CORPORATION",
        Model="Acme One",
        Software="Retoucher 2",
        DateTimeOriginal="2012:10:29 18:00:00",
        OffsetTimeOriginal="-04:00",
        DateTime="2024:01:02 03:04:05",
    )
    finding = read_provenance(content)
    assert finding.facts == {
        "Camera": "Acme One",
        "Taken or made": "2012-10-29 18:00:00 UTC-04:00",
        "Last saved": "2024-01-02 03:04:05 (time zone not recorded)",
        "Software": "Retoucher 2",
        "Location": "the file records one",
    }
    assert "42" not in json.dumps(asdict(finding))


@pytest.mark.parametrize(
    ("exif", "xmp", "fix", "captured"),
    [
        ("2012:10:29 18:00:00", "", None, "2012-10-29T18:00:00"),
        ("2012:10:29 18:00:00", "2012-10-29T18:00:00.25+05:30", None, "2012-10-29T18:00:00+05:30"),
        ("2012:10:29 18:00:00", "2020-01-01T10:00:00+01:00", None, "2012-10-29T18:00:00"),
        ("2012:10:29 18:00:00", "", (21, 59, 30), "2012-10-29T18:00:00-04:00"),
        ("2012:10:29 18:00:00", "", (21, 52, 0), "2012-10-29T18:00:00"),
        ("0000:00:00 00:00:00", "2012-10-29T18:00Z", None, "2012-10-29T18:00:00+00:00"),
        ("    :  :     :  :  ", "2012-10-29", None, "2012-10-29"),
        ("2012:13:45 99:00:00", "", None, None),
    ],
)
def test_a_time_zone_is_given_only_where_the_file_tells_it(exif, xmp, fix, captured):
    gps = fix and {"GPSTimeStamp": fix, "GPSDateStamp": "2012:10:29"}
    content = encode_with_exif(
        gps=gps, xmp=build_xmp(f'a:DateCreated="{xmp}"'), DateTimeOriginal=exif
    )
    assert read_provenance(content).dates.get("captured") == captured


def test_a_layers_properties_are_ignored():
    layer = '<a:Pantry><rdf:Description a:Model="Other" a:CreateDate="1999"/></a:Pantry>'
    assert (
        read_provenance(encode_with_xmp(build_xmp('a:Model="Own"', layer))).summary == "Camera: Own"
    )


def test_nonstandard_exif_is_read():
    assert not read_provenance(FIXTURE_DIRECTORY / "exif_gps_0_0.jpg").has_location
    assert read_provenance(FIXTURE_DIRECTORY / "exif_gps_lat_signed.jpg").has_location
    assert "华为" in read_provenance(FIXTURE_DIRECTORY / "exif_utf8_make.jpg").camera
    assert read_provenance(encode_with_exif(Make=b"Cam\xe9ra\x1b[2J\0junk")).camera == "Caméra [2J"


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.data())
def test_damaged_metadata_gives_plain_values_and_no_error(data):
    gps = {"GPSLatitude": (1, 2, 3), "GPSTimeStamp": (1, 2, 3), "GPSDateStamp": "2012:10:29"}
    xmp = build_xmp('a:ModifyDate="2020"', "<a:Credit>Someone</a:Credit>")
    content = bytearray(encode_with_exif(gps=gps, xmp=xmp, DateTimeOriginal="2012:10:29 18:00:00"))
    exif, packet_start = content.index(b"MM\0*"), content.index(xmp)
    positions = st.integers(exif, exif + 160) | st.integers(
        packet_start, packet_start + len(xmp) - 1
    )
    for position in data.draw(st.lists(positions, min_size=1, max_size=8)):
        content[position] = data.draw(st.sampled_from([0, 1, 2, 5, 10, 12, 60, 128, 255]))
    finding = read_provenance(bytes(content))
    assert finding.objection is None and finding.summary.isprintable()
    json.dumps(asdict(finding), allow_nan=False)


def test_a_phones_video_gives_its_capture_facts():
    tags = {
        "make": "Acme",
        "model": "Phone 9",
        "creationdate": "2012-10-29T18:00:00-0400",
        "location.ISO6709": "+40.7000-074.0000/",
    }
    metadata = {f"com.apple.quicktime.{name}": value for name, value in tags.items()}
    metadata["creation_time"] = "2012-10-29T22:00:00Z"
    options = {"movflags": "use_metadata_tags"}
    content = encode_video([IMAGE], "mov", metadata=metadata, container_options=options)
    assert read_provenance(content).facts == {
        "Camera": "Acme Phone 9",
        "Taken or made": "2012-10-29 18:00:00 UTC-04:00",
        "Location": "the file records one",
    }
