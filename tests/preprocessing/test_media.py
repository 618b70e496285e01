from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from gramufen.evidence.image_text import ImageTextFinder
from gramufen.inputs.images import load_image
from gramufen.preprocessing.media import ImagePreprocessor, OcrResult, preprocess_image
from gramufen.preprocessing.ocr.network import OcrNetwork
from gramufen.preprocessing.post import (
    CROPPED_NOTE,
    TEXT_FROM_IMAGE_NOTE,
    TEXT_ONLY_IMAGE_NOTE,
    preprocess_post,
)
from gramufen.preprocessing.tokens import tokenize_text
from tests import screenshots
from tests.conftest import run_python
from tests.synthetic import encode_image

CASES = Path(__file__).parent / "cases"
TEXT = "The harbour bridge collapsed at dawn, and officials are hiding it from the public."
WATER_CLAIM = "The city will shut off all tap water for three weeks starting on Friday"


@pytest.fixture(scope="module")
def coffee(photos):
    return load_image(photos / "coffee.png")


@pytest.fixture
def network_calls(monkeypatch):
    """The task of each network call, in order."""
    tasks = []
    run = OcrNetwork.run
    monkeypatch.setattr(
        OcrNetwork,
        "run",
        lambda network, pixels: tasks.append(network.task) or run(network, pixels),
    )
    return tasks


def render_text(text, size=(900, 200), font_size=28, position=(20, 40)):
    return draw_text(Image.new("RGB", size, "white"), text, font_size, position)


def draw_text(image, text, font_size, position):
    font = ImageFont.truetype(screenshots.SANS[0], font_size)
    ImageDraw.Draw(image).text(position, text, "black", font)
    return image


@pytest.mark.parametrize("seed", [0, 9, 18, 27, 4, 13, 22, 31])  # Each app, light and dark.
def test_screenshots_post_and_picture_are_scored(seed, coffee):
    rendered = screenshots.render_app(seed, TEXT, coffee)
    post = preprocess_post(None, encode_image(rendered.image, "JPEG", quality=80))
    [media] = post.media
    assert media.ocr.post_text == TEXT and TEXT in media.ocr.search_text
    assert screenshots.REPLY not in media.ocr.search_text
    assert (post.text, post.tokens.words) == ("", tokenize_text(TEXT).words)
    assert post.notes == [TEXT_FROM_IMAGE_NOTE, CROPPED_NOTE]
    pair = post.scored_image.image, rendered.image.crop(rendered.picture_box)
    actual, expected = (np.asarray(image.resize((32, 32)), float) for image in pair)
    assert np.abs(actual - expected).mean() < 5
    expected_box = np.divide(rendered.picture_box, rendered.image.size * 2)
    assert media.crop_box == pytest.approx(expected_box, abs=0.02)


def test_typed_text_takes_precedence_and_text_alone_has_no_picture():
    image = screenshots.render_screenshot(8, TEXT)
    post = preprocess_post("Is this true?", image)
    assert post.tokens.words == tokenize_text("Is this true?").words
    assert post.media[0].ocr.post_text == TEXT
    assert (post.scored_image, post.notes) == (None, [TEXT_ONLY_IMAGE_NOTE])
    [[typed], [untyped]] = ImageTextFinder().find([post, preprocess_post(None, image)])
    assert (typed.scored, untyped.scored) == (False, True)
    assert typed.summary == f"“{TEXT}”" and "Views" in typed.text


@pytest.mark.parametrize("render_image", [screenshots.render_meme, screenshots.render_tv_still])
def test_caption_is_scored_with_entire_photo(render_image, coffee):
    post = preprocess_post(None, render_image("Coffee will be banned from next Monday", coffee))
    [media] = post.media
    assert media.ocr.post_text.lower() == "coffee will be banned from next monday"
    assert media.ocr.search_text == media.ocr.post_text and media.ocr.has_text_on_picture
    assert post.scored_image is media.original_image and post.notes == [TEXT_FROM_IMAGE_NOTE]


def test_caption_on_screenshots_picture_is_searched(coffee):
    meme = screenshots.render_meme("Coffee will be banned", coffee)
    ocr = preprocess_image(screenshots.render_screenshot(0, TEXT, meme)).ocr
    assert (ocr.post_text, ocr.search_text) == (TEXT, f"{TEXT}\nCOFFEE WILL BE BANNED")


def test_reply_is_not_part_of_post():
    ocr = preprocess_image(CASES / "post_with_reply.png").ocr
    assert ocr.search_text == ocr.post_text
    assert ocr.post_text.startswith("The library") and ocr.post_text.endswith("in the evening")
    assert ocr.reply_text == "Bananas sold this month have been injected with a flesh-eating virus"


@pytest.mark.parametrize("name", ["desktop_4k.png", "white_on_transparent.png"])
def test_text_that_a_white_thumbnail_loses_is_read(name):
    ocr = preprocess_image(CASES / name).ocr
    assert ocr.post_text == WATER_CLAIM and WATER_CLAIM in ocr.search_text


def test_small_window_on_4k_wallpaper_is_read(coffee):
    desktop = coffee.resize((3840, 2160))
    desktop.paste(render_text(TEXT, (1100, 700), font_size=16), (2000, 900))
    assert preprocess_image(desktop).ocr.search_text == TEXT


def test_full_page_screenshot_is_read_to_its_end():
    page = render_text(TEXT, (1280, 14000), font_size=16)
    ocr = preprocess_image(draw_text(page, WATER_CLAIM, 16, (20, 13900))).ocr
    assert (ocr.search_text, ocr.has_unread_text) == (f"{TEXT}\n{WATER_CLAIM}", False)


def test_justified_columns_are_read_downwards():
    assert preprocess_image(CASES / "columns.png").ocr.search_text.splitlines() == [
        f"{WATER_CLAIM}, according to a message that many residents received on Monday evening.",
        "In other news, the annual flower show will move to the old station hall this year "
        "because the park is being replanted after the storm.",
    ]


def test_sentence_continues_in_next_column():
    first = "Officials said on Monday that\nthe city will shut off all of its\ntap water, and that"
    second = "residents should all fill their\nbottles before the evening of\nFriday at the latest."
    image = draw_text(render_text(first, font_size=20), second, 20, (345, 40))
    assert preprocess_image(image).ocr.search_text == " ".join(f"{first} {second}".split())


def test_text_over_length_limit_is_reported_and_not_recognized(network_calls):
    preprocessor = ImagePreprocessor.create_default()
    preprocessor.pipeline.max_total_length = 30
    ocr = preprocessor.preprocess(render_text(f"{TEXT[:36]}\n" * 6, (900, 400))).ocr
    assert ocr.has_unread_text and ocr.search_text == TEXT[:36]
    assert network_calls.count("rec") == 1


def test_condensed_paragraph_is_decoded_twice_only_on_its_first_line(network_calls):
    lines = [TEXT[:51], WATER_CLAIM[:52], TEXT[38:]]
    image = render_text("\n".join(lines), (900, 200)).resize((560, 200))
    assert ImagePreprocessor.create_default().preprocess(image).ocr.text.split() == (
        " ".join(lines).split()
    )
    assert network_calls.count("rec") == len(lines) + 1


def test_vertical_text_is_reported_as_unread():
    image = render_text(TEXT[:36], (700, 700))
    image.paste(render_text(WATER_CLAIM[:35], (560, 100)).rotate(90, expand=True), (300, 120))
    assert preprocess_image(image).ocr.has_unread_text


def test_accents_are_kept():
    text = "Atenção: a água está envenenada, mañana habrá más."
    assert preprocess_image(render_text(text)).ocr.text == text


def test_findings_identify_their_image_and_report_a_repeated_caption_once():
    post = preprocess_post(None, render_text(TEXT[:36]))
    [still] = post.media
    keyframes = [replace(still, index=1, timestamp=timestamp) for timestamp in (2.0, 4.0)]
    unread = replace(still, index=2, ocr=OcrResult(has_unread_text=True))
    [findings] = ImageTextFinder().find([replace(post, media=(still, *keyframes, unread))])
    assert [(f.media_index, f.timestamp, f.is_search_gap) for f in findings] == [
        (0, None, False),
        (1, 2.0, False),
        (2, None, True),
    ]


def test_photo_without_text_is_not_cropped_or_recognized(photos, network_calls):
    preprocessor = ImagePreprocessor.create_default()
    for name in "coffee.png", "chelsea.png", "rocket.jpg", "astronaut.png", "brick.png":
        media = preprocessor.preprocess(photos / name)
        assert media.cropped_image is media.original_image and media.ocr == OcrResult()
    assert "rec" not in network_calls and len(network_calls) <= 2


def test_concurrent_requests_share_one_recognition(network_calls):
    text = "Polling stations close early tonight."
    with ThreadPoolExecutor(4) as executor:
        preprocess = ImagePreprocessor.create_default().preprocess
        results = list(executor.map(preprocess, [encode_image(render_text(text))] * 8))
    assert {media.ocr.text for media in results} == {text}
    assert network_calls.count("rec") == 1


@settings(max_examples=20)
@given(*[st.sampled_from([1, 2, 13, 40, 300])] * 2, st.sampled_from([1, 12]), st.integers(4, 40))
def test_any_image_size_is_accepted(width, height, stretch, font_size):
    image = render_text(TEXT * 3, (width * stretch, height), font_size, position=(0, 0))
    media = preprocess_image(image)
    assert media.cropped_image or media.ocr.text or media.ocr.has_unread_text


def test_latin_ocr_is_silent_and_offline(tmp_path):
    render_text(TEXT[:40]).save(tmp_path / "text.png")
    script = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.addaudithook(lambda event, _: event == "socket.connect" and os._exit(3))
from gramufen.preprocessing.media import preprocess_image
assert "onnxruntime" not in sys.modules
assert preprocess_image(sys.argv[1]).ocr.text
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
assert not {"rapidocr.main", "tesserocr"} & set(sys.modules)
"""
    result = run_python("-c", script, tmp_path / "text.png")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
