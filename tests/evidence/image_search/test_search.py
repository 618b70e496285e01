import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.copies import COPY_TRANSFORMS, crop_randomly
from gramufen.archive.database import Archive, open_archives
from gramufen.archive.images.shingles import compute_jaccard_similarities, hash_shingles
from gramufen.archive.images.store import remove_appearances
from gramufen.evidence.image_search.comparison import EDITED_TEXT_THRESHOLD
from gramufen.evidence.image_search.search import MAX_FAILED_CANDIDATES
from gramufen.inputs.images import load_image
from gramufen.model.config import Backbone
from tests.screenshots import render_screenshot, render_tv_still
from tests.synthetic import generate_scene

HOAX = "Tap water is poisoned. Do not drink it. Tell everyone you know tonight."
NEWS = "Polling stations are open until ten tonight."


def get_keys(matches):
    return [(match.id, match.matched_on) for match in matches]


def test_a_text_screenshot_is_matched_by_its_words(add_entry, find_matches):
    add_entry("hoax", render_screenshot(0, HOAX))
    assert find_matches(render_screenshot(0, NEWS)) == []
    assert get_keys(find_matches(render_screenshot(9, HOAX))) == [("hoax", "words")]


def test_a_photo_and_its_screenshot_match_in_both_directions(add_entry, find_matches):
    screenshots = [render_screenshot(0, HOAX, generate_scene(seed)) for seed in range(3)]
    add_entry("post", screenshots[0])
    add_entry("photo", generate_scene(1))
    assert get_keys(find_matches(generate_scene(0))) == [("post", "picture")]
    assert get_keys(find_matches(screenshots[1])) == [("photo", "picture")]
    assert find_matches(screenshots[2]) == []


def test_a_banner_does_not_hide_a_photo_from_the_encoder(tmp_path, add_entry, find_matches, photos):
    archive = Archive.create(tmp_path / "siglip.sqlite")
    coffee, rocket = (load_image(photos / name) for name in ("coffee.png", "rocket.jpg"))
    add_entry("still", render_tv_still(HOAX, rocket), archive)
    add_entry("photo", coffee, archive)
    coffee_still = render_tv_still(HOAX, coffee)
    assert get_keys(find_matches(coffee_still, [archive])) == [("photo", "picture")]
    assert get_keys(find_matches(rocket, [archive])) == [("still", "picture")]


@given(st.integers(), st.integers(10, 300))
def test_shingle_similarity_ignores_layout_and_case(seed, word_count):
    rng = random.Random(seed)
    words, other_words = (
        ["".join(rng.choices("etaoinshrdlu", k=5)) for _ in range(word_count)] for _ in range(2)
    )
    stored = hash_shingles(" ".join(words))[:, None]
    reflowed, other = hash_shingles("\n".join(words).upper()), hash_shingles(" ".join(other_words))
    assert compute_jaccard_similarities(reflowed, stored) == pytest.approx([1])
    assert compute_jaccard_similarities(other, stored) < EDITED_TEXT_THRESHOLD


def test_a_greeting_is_too_short_to_match():
    assert hash_shingles("Good morning, everyone!") is None


def test_verified_candidates_do_not_count_toward_the_limit(add_entry, find_matches):
    rng = random.Random(0)
    for index in range(MAX_FAILED_CANDIDATES + 2):
        add_entry(str(index), crop_randomly(generate_scene(0), rng))
    assert len(find_matches(generate_scene(0))) == MAX_FAILED_CANDIDATES + 2


def test_open_archives_reflect_additions_and_removals(
    tmp_path, monkeypatch, resnet, add_entry, find_matches
):
    monkeypatch.setenv("GRAMUFEN_ARCHIVE", str(tmp_path / "user.sqlite"))
    monkeypatch.setattr("gramufen.archive.database.SHIPPED_ARCHIVE", tmp_path / "missing.sqlite")
    archives = open_archives(None)

    def find_ids():
        return [match.id for match in find_matches(generate_scene(0), archives)]

    assert find_ids() == []
    archive = Archive.create(tmp_path / "user.sqlite", Backbone(id=str(resnet)))
    for entry_id in "first", "second":
        add_entry(entry_id, generate_scene(0), archive)
        assert entry_id in find_ids()
    with archive.connect(write=True) as db:
        remove_appearances(db, "first")
    assert find_ids() == ["second"]


def test_a_file_without_detail_matches_itself(add_entry, find_matches):
    blank = generate_scene(0).resize((1, 1)).resize((300, 200))
    add_entry("blank", blank)
    assert get_keys(find_matches(blank)) == [("blank", "picture")]


def test_a_missing_encoder_is_reported_only_for_an_image(
    archive, add_entry, find_matches, tmp_path
):
    add_entry("flood", generate_scene(0))
    archive.encoder = Backbone(id=str(tmp_path))
    assert find_matches(None) == []
    (finding,) = find_matches(generate_scene(0))
    assert finding.is_search_gap


def test_the_shipped_archive_finds_a_training_photo(detector, real_data, photos):
    path = next(real_data.rglob("sandy_fake_15.*"))
    for transform in COPY_TRANSFORMS:
        matches = detector.predict(None, transform(load_image(path), random.Random(0))).matches
        (match,) = [match for match in matches if match.id == path.stem]
        assert (match.label, match.event, match.date[:7]) == ("fake", "Hurricane Sandy", "2012-10")
        assert match.url.startswith("https://x.com/i/status/")
    assert detector.predict(None, photos / "rocket.jpg").matches == []
