import random
from pathlib import Path

import pytest
from PIL import ImageOps

from benchmarks.copies import COPY_TRANSFORMS, photograph_at_angle, recompress_image
from benchmarks.frames import FRAMES
from gramufen.inputs.images import load_image
from tests.screenshots import render_screenshot
from tests.synthetic import generate_scene

CASES = Path(__file__).parent / "cases"
POST = "The city paid 3 million dollars for the new bridge, and it is now open to traffic."


@pytest.fixture(scope="module")
def photo():
    return load_image(CASES / "photo.jpg")


@pytest.fixture(scope="module")
def doctored_photo(photo):
    """The patch covers x from 0.6 to 0.8, and y from 0.2 to 0.5."""
    doctored = photo.copy()
    doctored.paste(generate_scene(0).crop((0, 0, 120, 120)), (360, 80))
    return doctored


def remove_references(archive):
    with archive.connect(write=True) as db:
        db.execute("UPDATE photos SET reference = NULL, text = NULL")


def test_an_inserted_word_is_an_alteration(add_entry, find_matches):
    add_entry("genuine", CASES / "post_genuine.png", rating="True")
    (match,) = find_matches(CASES / "post_altered.png")
    (change,) = match.word_changes
    assert (change.archived, change.current, change.after) == ("", "not", "safe to drink")
    assert match.assessment == match.objection == "altered image"
    assert "“not” added" in match.summary


@pytest.mark.parametrize(("old", "new"), [("3", "340"), ("3", "8"), ("million", "billion")])
def test_a_changed_word_beside_a_picture_is_an_alteration(add_entry, find_matches, photo, old, new):
    add_entry("post", render_screenshot(0, POST, photo), rating="True")
    (match,) = find_matches(render_screenshot(0, POST.replace(old, new), photo))
    assert [(change.archived, change.current) for change in match.word_changes] == [(old, new)]
    assert match.assessment == "altered image"


def test_a_picture_under_other_words_has_a_caveat(add_entry, find_matches, photo):
    add_entry("post", render_screenshot(0, POST, photo), rating="True")
    (match,) = find_matches(render_screenshot(0, "Coffee will be banned from Monday.", photo))
    assert (match.assessment, match.is_compared) == ("related evidence", False)


def test_an_ocr_error_in_the_archive_is_no_alteration(archive, add_entry, find_matches):
    add_entry("genuine", CASES / "post_genuine.png", rating="True")
    with archive.connect(write=True) as db:
        db.execute("UPDATE photos SET text = replace(text, 'water', 'waiter')")
    copy = recompress_image(load_image(CASES / "post_genuine.png"), random.Random(0))
    (match,) = find_matches(copy)
    assert not match.has_changes
    assert match.caveat is None


def test_a_cropped_screenshot_is_no_alteration(add_entry, find_matches):
    add_entry("genuine", CASES / "post_genuine.png", rating="True")
    (match,) = find_matches(load_image(CASES / "post_genuine.png").crop((0, 0, 660, 200)))
    assert not match.has_changes


def test_words_missing_from_a_narrower_screenshot_are_undecided(add_entry, find_matches):
    add_entry("post", render_screenshot(0, POST), rating="True")
    (match,) = find_matches(render_screenshot(6, POST.replace("new ", "")))
    assert (match.has_changes, match.is_compared) == (False, False)


def test_similar_words_of_another_account_are_no_alteration(add_entry, find_matches):
    add_entry("post", render_screenshot(0, POST), rating="True")
    (match,) = find_matches(render_screenshot(8, POST.replace("now", "never")))
    assert match.word_changes
    assert match.assessment == "related evidence"


@pytest.mark.parametrize("has_reference", [True, False])
def test_an_original_does_not_inherit_the_rating_of_its_doctored_copy(
    archive, add_entry, find_matches, photo, doctored_photo, has_reference
):
    add_entry("screenshot", CASES / "post_altered.png", rating="False")
    add_entry("photo", doctored_photo, rating="Altered photo")
    if not has_reference:
        remove_references(archive)
    for original in CASES / "post_genuine.png", photo:
        (match,) = find_matches(original)
        assert match.assessment == "related evidence"
        assert match.caveat in match.summary
    (match,) = find_matches(recompress_image(doctored_photo, random.Random(0)))
    assert match.assessment == "false image"


def test_an_entry_without_a_reference_has_a_caveat(archive, add_entry, find_matches):
    add_entry("genuine", CASES / "post_genuine.png", rating="True")
    remove_references(archive)
    (match,) = find_matches(CASES / "post_altered.png")
    assert not match.is_compared
    assert match.caveat in match.summary
    (identical,) = find_matches(CASES / "post_genuine.png")
    assert identical.caveat is None


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (lambda image: image, (0.6, 0.2, 0.8, 0.5)),
        (ImageOps.mirror, (0.2, 0.2, 0.4, 0.5)),
        (lambda image: image.crop((100, 0, 600, 300)), (0.52, 0.267, 0.76, 0.667)),
    ],
)
def test_a_pasted_region_is_outlined(
    add_entry, find_matches, photo, doctored_photo, transform, expected
):
    add_entry("photo", photo, rating="True")
    (match,) = find_matches(transform(doctored_photo))
    (region,) = match.changed_regions
    assert tuple(vars(region).values()) == pytest.approx(expected, abs=0.03)
    assert match.assessment == "altered image"


def test_a_faithful_copy_is_no_alteration(add_entry, find_matches, photo):
    add_entry("photo", photo, rating="True")
    copies = [transform(photo, random.Random(0)) for transform in COPY_TRANSFORMS]
    for copy in copies + [add_frame(photo, 0) for add_frame in FRAMES]:
        (match,) = find_matches(copy)
        assert not match.has_changes


def test_a_picture_photographed_at_an_angle_finds_its_original(add_entry, find_matches, photo):
    add_entry("photo", photo, rating="Miscaptioned")
    copies = [photograph_at_angle(photo, random.Random(seed), 30) for seed in range(2)]
    for copy in CASES / "photo_at_angle.jpg", *copies:
        (match,) = find_matches(copy)
        assert match.assessment == "false image"
