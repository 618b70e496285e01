import shutil

import pytest
from PIL import ImageOps

from gramufen.archive.database import Archive
from gramufen.archive.images.fingerprint import fingerprint_file
from gramufen.archive.images.store import remove_appearances
from gramufen.errors import InputError
from gramufen.evidence.image_search.match import TimePair
from tests.screenshots import render_screenshot
from tests.synthetic import generate_scene
from tests.videos import encode_video


def generate_frames(seeds):
    """Return one second of each scene, at 10 frames a second."""
    return [scene for seed in seeds for scene in [generate_scene(seed, (320, 240))] * 10]


def count_rows(archive):
    with archive.connect() as db:
        return db.execute("SELECT count(*) FROM photos").fetchone()[0]


@pytest.fixture(scope="module")
def video():
    return encode_video(generate_frames(range(4)))


def test_each_match_names_its_image(add_entry, find_matches):
    add_entry("flood", generate_scene(1))
    matches = find_matches([generate_scene(seed) for seed in (0, 1, 2, 1)])
    assert [(match.media_index, match.timestamp) for match in matches] == [(1, None), (3, None)]


def test_a_trimmed_and_letterboxed_copy_finds_its_video_once(add_entry, find_matches, video):
    add_entry("video", video, rating="False")
    frames = [ImageOps.pad(frame, (240, 320)) for frame in generate_frames([2, 3])]
    (match,) = find_matches([generate_scene(9), encode_video(frames, "webm")])
    assert [(int(pair.current), int(pair.archived)) for pair in match.matched_times] == [
        (0, 2),
        (1, 3),
    ]
    assert (match.media_index, int(match.timestamp), match.assessment) == (1, 0, "false image")
    assert find_matches(encode_video(generate_frames([7, 8]))) == []


def test_stills_and_videos_match_in_both_directions(add_entry, find_matches, video):
    add_entry("video", video, rating="True")
    add_entry("still", generate_scene(7, (320, 240)), rating="False")
    (match,) = find_matches(generate_scene(1, (320, 240)))
    ((current, archived),) = (vars(pair).values() for pair in match.matched_times)
    assert (match.id, current, int(archived), match.is_compared) == ("video", None, 1, False)
    (match,) = find_matches(encode_video(generate_frames([5, 6, 7])))
    assert match.matched_times == [TimePair(match.timestamp, None)]
    assert (match.id, int(match.timestamp), match.assessment) == ("still", 2, "false image")


def test_a_videos_keyframes_are_replaced_and_removed_with_it(archive, add_entry, video):
    for entry_id in "first", "first", "second":
        add_entry(entry_id, video)
    with pytest.raises(InputError, match="different"):
        add_entry("first", encode_video(generate_frames([0, 5])))
    for entry_id in "first", "second":
        assert count_rows(archive) == 4
        with archive.connect(write=True) as db:
            remove_appearances(db, entry_id)
    assert count_rows(archive) == 0


def test_a_published_fingerprint_has_no_pixels_or_text(archive, encoders, video):
    encoder = encoders.get_image_encoder(archive.encoder)
    for source in generate_scene(0), video:
        fingerprint = fingerprint_file(source, encoder).strip_content()
        for row in fingerprint, *fingerprint.later_keyframes:
            assert row.thumbnail is row.reference is None


@pytest.mark.parametrize("column", ["signs", "keypoints", "pattern", "reference", "text", None])
def test_a_damaged_archive_is_reported_and_others_are_searched(
    archive, add_entry, find_matches, tmp_path, column
):
    add_entry("flood", generate_scene(0))
    damaged = Archive(shutil.copy(archive.path, tmp_path / "damaged.sqlite"))
    if column:
        with damaged.connect(write=True) as db:
            db.execute(f"UPDATE photos SET {column} = x'010203'")
    else:
        damaged.path.write_bytes(damaged.path.read_bytes()[:5000])
    match, failure = find_matches(generate_scene(0).resize((500, 375)), [damaged, archive])
    assert match.id == "flood"
    assert failure.is_search_gap
    assert str(tmp_path) not in failure.summary


def test_a_screenshot_is_encoded_once_and_only_its_picture(
    archive, add_entry, find_matches, encoders, monkeypatch
):
    add_entry("flood", generate_scene(0))
    encoder, images = encoders.get_image_encoder(archive.encoder), []
    prepare = encoder.network.prepare
    monkeypatch.setattr(
        encoder.network, "prepare", lambda image: images.append(image) or prepare(image)
    )
    screenshot = render_screenshot(0, "The bridge is closed until Monday.", generate_scene(77))
    for _ in range(2):
        assert find_matches(screenshot) == []
    assert len(images) == 1
