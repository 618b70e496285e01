import pytest
from PIL import Image, ImageOps

from gramufen.preprocessing.keyframes import extract_keyframes
from tests.inputs.test_video import compute_mean_difference
from tests.videos import draw_caption, encode_video, generate_clip, generate_shot

CLIP = generate_clip(1, shot_count=4)


def extract_shot_indices(frames, max_count=12, **options):
    keyframes = extract_keyframes(encode_video(frames, **options), max_count)
    return [int(keyframe.timestamp) for keyframe in keyframes]


def test_each_distinct_shot_has_one_keyframe():
    blank = [Image.new("RGB", CLIP[0].size)] * 10
    assert extract_shot_indices(blank + CLIP + CLIP[:10]) in ([1, 2, 3, 4], [2, 3, 4, 5])
    assert extract_shot_indices(blank) == [0]


def test_the_longest_shots_are_selected_first():
    assert extract_shot_indices([*CLIP[:10], *CLIP[19:22], *CLIP[30:]], max_count=2) == [0, 1]


def test_a_new_caption_on_the_same_shot_is_distinct():
    captions = "The bridge closes on Monday", "The bridge reopens in spring"
    assert extract_shot_indices([draw_caption(CLIP[0], c) for c in captions], fps=1) == [0, 1]


@pytest.mark.parametrize(
    ("border", "colour"), [((0, 160), "black"), ((80, 0), "black"), ((40, 60), "white")]
)
def test_a_trimmed_recompressed_letterboxed_copy_has_the_same_keyframes(border, colour):
    frames = [ImageOps.expand(frame, border, colour) for frame in CLIP[14:]]
    keyframes = extract_keyframes(encode_video(frames, codec_options={"crf": "32"}), 12)
    for keyframe, expected in zip(keyframes, CLIP[10::10], strict=True):
        assert keyframe.image.size == pytest.approx(expected.size, abs=6)
        assert compute_mean_difference(keyframe.image.resize(expected.size), expected) < 15


def test_text_in_a_border_or_on_a_plain_background_is_not_cropped_away():
    slide = draw_caption(Image.new("RGB", (320, 240)), "The bridge closes on Monday")
    assert extract_keyframes(encode_video([slide] * 2), 12)[0].image.size == slide.size
    letterboxed = draw_caption(ImageOps.expand(CLIP[0], (0, 60)), "The bridge closes on Monday")
    assert extract_keyframes(encode_video([letterboxed] * 2), 12)[0].image.height > 270


def test_the_frames_of_a_brief_animation_are_not_keyframes():
    text = "The bridge closes on Monday"
    frames = [draw_caption(CLIP[0], text[:length]) for length in (4, 10, 18, *[len(text)] * 40)]
    assert len(extract_keyframes(encode_video(frames, fps=30), 12)) == 1


def test_keyframes_cover_a_continuous_pan():
    panorama = generate_shot(0, (1280, 120))
    frames = [panorama.crop((x, 0, x + 160, 120)) for x in range(0, 1100, 11)]
    keyframes = extract_keyframes(encode_video(frames), 12)
    assert len(keyframes) == 12
    assert {int(keyframe.timestamp / 2.5) for keyframe in keyframes} == {0, 1, 2, 3}
