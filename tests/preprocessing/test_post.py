import hashlib
import io

import pytest
from PIL import Image, ImageDraw

from gramufen.errors import InputError
from gramufen.preprocessing.post import (
    MAX_KEYFRAMES_PER_POST,
    TEXT_ONLY_IMAGE_NOTE,
    VIDEO_NOTE,
    preprocess_post,
)
from tests.videos import encode_video, generate_clip, generate_shot

CLAIMS = "The harbour bridge closes on Monday", "All ferries are free until March"
VIDEO = encode_video(generate_clip(0))


def render_text(text):
    image = Image.new("RGB", (720, 400), "white")
    ImageDraw.Draw(image).text((360, 200), text, "black", font_size=36, anchor="mm")
    return image


def test_an_album_keeps_the_index_and_timestamp_of_each_item(tmp_path):
    (path := tmp_path / "clip.jpg").write_bytes(VIDEO)
    generate_shot(1).save(buffer := io.BytesIO(), "PNG")
    post = preprocess_post("A caption", (generate_shot(0), path, buffer.getvalue()))
    assert [media.index for media in post.media] == [0, 1, 1, 1, 2]
    seconds = [media.timestamp and int(media.timestamp) for media in post.media]
    assert seconds == [None, 0, 1, 2, None]
    assert [file.is_video for file in post.files] == [False, True, False]
    assert post.files[1].digest == hashlib.sha256(VIDEO).hexdigest()
    assert post.scored_images == [media.original_image for media in post.media]
    assert post.notes == [f"File 2 of 3: {VIDEO_NOTE}"]


def test_a_sequence_of_one_or_none_equals_the_single_call():
    image = generate_shot(0)
    assert preprocess_post("A caption", [image]) == preprocess_post("A caption", image)
    assert preprocess_post("A caption", []) == preprocess_post("A caption", None)


def test_duplicates_and_images_of_text_are_not_scored():
    post = preprocess_post(
        "A caption", [render_text(CLAIMS[0]), generate_shot(0), generate_shot(0)]
    )
    assert [media.index for media in post.scored_media] == [1]
    assert post.scored_image is post.media[1].original_image
    assert post.notes == [f"File 1 of 3: {TEXT_ONLY_IMAGE_NOTE}"]


def test_untyped_text_is_joined_from_every_image_or_keyframe():
    slides = [render_text(claim) for claim in (*CLAIMS, CLAIMS[0])]
    for image in slides, encode_video(slides, fps=1):
        post = preprocess_post(None, image)
        assert post.is_text_from_image and post.scored_images == []
        assert sorted(post.tokens.words) == sorted(" ".join(CLAIMS).lower().split())


def test_videos_share_the_keyframe_budget():
    video = encode_video(generate_clip(0, shot_count=14, frames_per_shot=1, size=(64, 48)))
    assert len(preprocess_post(None, video).media) == 12
    assert len(preprocess_post(None, [video] * 10).media) == MAX_KEYFRAMES_PER_POST


@pytest.mark.parametrize(
    ("image", "message"),
    [
        ([b"junk"] * 11, "^The post has 11 images or videos, and the limit is 10"),
        ([VIDEO, b"junk"], "^File 2 of 2: That file is not a readable photo or video"),
        ([VIDEO[:500], VIDEO], "^File 1 of 2: The video is damaged"),
        ([VIDEO, None], "^File 2 of 2: Give the photo as"),
        ([[VIDEO]], "^Give the photo as"),
        ("missing.mp4", "^There is no photo file at 'missing.mp4'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_identifies_its_file(image, message):
    with pytest.raises(InputError, match=message):
        preprocess_post("A caption", image)
