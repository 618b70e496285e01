import io
import time
from contextlib import suppress
from datetime import timedelta

import c2pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen.evidence.provenance.credentials import MANIFEST_STORE
from gramufen.evidence.provenance.finder import ProvenanceFinder
from gramufen.evidence.provenance.validation import classify_failures
from gramufen.preprocessing.post import preprocess_post
from tests.evidence.provenance.files import (
    FORMATS,
    IMAGE,
    JPEG,
    build_xmp,
    encode_with_xmp,
    read_provenance,
)
from tests.servers import serve_responses
from tests.signing import SOURCE_TYPES, Signer, build_created_action
from tests.synthetic import encode_image, generate_scene
from tests.videos import encode_video, generate_clip

SIGNER = Signer()
SIGNED = SIGNER.sign(JPEG)
CROP = [{"action": "c2pa.cropped"}]


def replace_scan(jpeg):
    other = encode_image(generate_scene(1, (64, 48)), "JPEG")
    marker = b"\xff\xda\0\x0c"
    return jpeg[: jpeg.rindex(marker)] + other[other.rindex(marker) :]


def replace_generator(content):
    return content.replace(b"Example App", b"Another App", 1)


def assert_tampered(content, fault):
    finding = read_provenance(content)
    assert (finding.credentials, finding.assessment) == ("invalid", "broken credentials")
    assert fault in finding.summary


@pytest.mark.parametrize("image_format", [*FORMATS, "GIF"])
def test_intact_credentials_name_an_unverified_signer_and_what_was_done(image_format):
    actions = [build_created_action(), {"action": "c2pa.color_adjustments"}]
    finding = read_provenance(
        SIGNER.sign(encode_image(IMAGE, image_format), actions, f"image/{image_format.lower()}")
    )
    assert (finding.credentials, finding.objection, finding.note) == ("valid", None, None)
    assert finding.facts == {
        "Declared as": "taken with a camera",
        "Made with": "Example App",
        "Content Credentials": "intact",
        "Signer": "Example News (not verified: anyone can use a name)",
        "Recorded steps": "created, color adjustments",
    }


def test_tampering_is_detected_and_named():
    assert_tampered(replace_scan(SIGNED), "the image was changed")
    assert_tampered(replace_generator(SIGNED), "they were changed")
    assert_tampered(SIGNED.replace(b"digitalCapture", b"digitalCaptive"), "they were changed")


def test_unreadable_credentials_are_reported_without_an_objection():
    finding = read_provenance(SIGNED.replace(b"cbor", b"????"))
    assert (finding.credentials, finding.objection, finding.note) == ("unverifiable", None, None)
    assert "damaged" in finding.summary


def test_an_expired_certificate_is_not_tampering_and_hides_none():
    content = Signer(lifetime=timedelta(seconds=2)).sign(JPEG)
    edited = SIGNER.sign(JPEG, CROP, parent=content)
    time.sleep(3)
    finding = read_provenance(content)
    assert (finding.credentials, finding.objection) == ("expired", None)
    assert "has expired, though no change was found" in finding.summary
    assert read_provenance(edited).facts["Content Credentials"] == "intact"
    assert_tampered(replace_scan(content), "the image was changed")
    assert_tampered(replace_generator(content), "they were changed")


def test_incomplete_coverage_is_not_tampering_and_hides_none():
    content = SIGNER.sign_with_wide_exclusion(JPEG)
    finding = read_provenance(content)
    assert (finding.credentials, finding.objection) == ("incomplete", None)
    assert "do not cover the whole file" in finding.summary
    assert read_provenance(SIGNER.sign(JPEG, CROP, parent=content)).ingredient_faults == []
    assert_tampered(replace_scan(content), "the image was changed")
    assert_tampered(replace_generator(content), "they were changed")


@pytest.mark.parametrize(
    "code",
    [
        "signingCredential.ocsp.revoked",
        "signingCredential.invalid",
        "algorithm.unsupported",
        "assertion.action.ingredientMismatch",
        "claim.hardBindings.missing",
        "some.future.code",
    ],
)
def test_other_failures_are_neither_tampering_nor_valid(code):
    failures = [{"code": code}, {"code": "signingCredential.expired"}]
    assert classify_failures(failures).state == "unverifiable"


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [(replace_generator, "has an invalid signature"), (replace_scan, "was changed after")],
)
def test_a_tampered_ingredient_is_shown_without_an_objection(tamper, fault):
    edited = SIGNER.sign(JPEG, CROP, parent=tamper(SIGNED), parent_fields={"title": "a.jpg"})
    for content in edited, SIGNER.sign(JPEG, CROP, parent=edited):
        finding = read_provenance(content)
        assert (finding.credentials, finding.assessment) == ("valid", "related evidence")
        assert f"the ingredient “a.jpg” {fault}" in finding.summary
        assert "intact" not in finding.summary


def test_changing_an_ingredients_manifest_after_the_last_signing_is_tampering():
    edited = SIGNER.sign(JPEG, CROP, parent=SIGNED)
    assert_tampered(edited.replace(b"digitalCapture", b"digitalCaptive"), "they were changed")


@given(st.integers(SIGNED.index(MANIFEST_STORE), SIGNED.index(b"\xff\xdb\0C") - 1), st.data())
def test_a_changed_byte_in_the_credentials_never_raises_or_changes_what_is_valid(position, data):
    damaged = (
        SIGNED[:position] + data.draw(st.binary(min_size=1, max_size=1)) + SIGNED[position + 1 :]
    )
    finding = read_provenance(damaged)
    assert finding.credentials != "valid" or finding.actions == ["created"]


def test_credentials_declare_ai_even_after_an_edit():
    generated = SIGNER.sign(
        JPEG, [build_created_action("trainedAlgorithmicMedia", softwareAgent="Dreamer")]
    )
    edited = SIGNER.sign(JPEG, [{"action": "c2pa.cropped"}], parent=generated)
    for finding in map(read_provenance, (generated, edited)):
        assert (finding.credentials, finding.generator) == ("valid", "Dreamer")
        assert finding.objection == "declared AI image"
    assert finding.actions == ["created", "opened", "cropped"]


def test_an_ingredient_without_a_manifest_can_declare_ai():
    fields = {"digital_source_type": SOURCE_TYPES + "trainedAlgorithmicMedia"}
    finding = read_provenance(SIGNER.sign(JPEG, CROP, parent=JPEG, parent_fields=fields))
    assert finding.declaration == "AI-generated, in an earlier version or a part"


@pytest.mark.parametrize("container_format", ["mp4", "mov"])
def test_a_videos_credentials_are_read_once_with_its_index(container_format, tmp_path):
    video = encode_video(generate_clip(0, size=(64, 48)), container_format)
    actions = [build_created_action("trainedAlgorithmicMedia")]
    (path := tmp_path / "clip").write_bytes(SIGNER.sign(video, actions, container_format))
    post = preprocess_post(None, [JPEG, path, video])
    [findings] = ProvenanceFinder().find([post])
    states = [(f.media_index, f.credentials, f.declared_ai) for f in findings]
    assert states == [(0, None, False), (1, "valid", True), (2, None, False)]

    content = bytearray(SIGNER.sign(video, media_type=container_format))
    content[content.rindex(b"mdat") + 100] ^= 1
    assert_tampered(bytes(content), "the video was changed")

    path.unlink()
    assert [f.is_search_gap for f in ProvenanceFinder().find([post])[0]] == [False, True, False]


def test_no_url_in_a_file_is_fetched(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    requests = []
    with serve_responses(lambda *request: requests.append(request) or (404, {}, b"")) as url:
        remote = SIGNER.sign(JPEG, remote_url=f"{url}/manifest")
        revocable = Signer(ocsp_url=url).sign(JPEG)
        entity = f'<!DOCTYPE x SYSTEM "{url}/dtd" [<!ENTITY e SYSTEM "{url}/entity">]>'
        for content in remote, remote + MANIFEST_STORE:
            summary = read_provenance(content).summary
            assert summary == "Content Credentials: kept online, and not fetched"
        assert read_provenance(revocable).credentials == "valid"
        xmp = entity.encode() + build_xmp('a:Make="Acme"', "<a:b>&e;</a:b>")
        assert read_provenance(encode_with_xmp(xmp)).camera
        assert requests == []

        # Control: with fetching enabled, the same files reach the server.
        for content in remote, revocable:
            with suppress(c2pa.C2paError):
                context = c2pa.Context.from_dict({"verify": {"ocsp_fetch": True}})
                c2pa.Reader("image/jpeg", io.BytesIO(content), context=context)
        assert len(requests) == 2


def test_the_public_test_files(real_data):
    findings = {
        path.stem.removeprefix("adobe-20220124-"): read_provenance(path)
        for path in (real_data / "provenance").iterdir()
        if path.name != "automatic1111_cropped.png"
    }
    assert {name: f.credentials for name, f in findings.items() if f.credentials} == {
        **dict.fromkeys(["C", "CA", "CAI", "CIE-sig-CA"], "valid"),
        **dict.fromkeys(["E-dat-CA", "E-sig-CA", "XCA"], "invalid"),
        "nikon-20221019-building": "expired",
        "truepic-20230212-camera": "incomplete",
    }
    broken = {name for name, f in findings.items() if f.assessment == "broken credentials"}
    assert broken == {"E-dat-CA", "E-sig-CA", "XCA"}
    assert "“E-sig-CA.jpg” has an invalid signature" in findings["CIE-sig-CA"].summary
    assert findings["cloud"].has_remote_credentials
    generators = sorted(f.generator for f in findings.values() if f.declared_ai)
    assert generators == ["ComfyUI", "InvokeAI", "NovelAI", "Stable Diffusion web UI"]
