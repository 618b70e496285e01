"""Training scores the same pixels and reads the same words as the detector."""

from dataclasses import replace

import pytest

from gramufen.inputs.decoded_image import decode_image
from gramufen.preprocessing.post import preprocess_post
from tests.conftest import ROOT
from tests.synthetic import generate_scene
from train.data import preprocessing
from train.data.source import Source

SCREENSHOT = ROOT / "tests/archive/cases/post_checked.png"


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAMUFEN_CACHE", str(tmp_path / "cache"))
    generate_scene(0).save(tmp_path / "scene.png")
    (tmp_path / "screenshot.png").write_bytes(SCREENSHOT.read_bytes())
    (tmp_path / "posts.csv").write_text("text,image,label\n,screenshot.png,fake\nhi,scene.png,real")
    return str(tmp_path / "posts.csv")


def test_a_screenshot_without_typed_words_is_read_as_the_detector_reads_it(table):
    originals = Source().read_corpus(table).posts
    screenshot, scene = preprocessing.preprocess_images(originals)
    served = preprocess_post(None, SCREENSHOT)
    assert len(screenshot.tokens) > 3 and screenshot.tokens.words == served.tokens.words
    assert screenshot.image != originals[0].image
    assert (screenshot.image is None) == (served.scored_image is None)
    assert scene == originals[1]


def test_a_crop_is_cached_and_replaces_its_screenshot(table, monkeypatch):
    post = Source().read_corpus(table).posts[1]
    served, crop = preprocess_post(None, post.image), decode_image(generate_scene(1, (200, 200)))
    cropped = replace(served, media=(replace(served.media[0], cropped_image=crop),))
    monkeypatch.setattr(preprocessing, "preprocess_post", lambda *_: cropped)
    (first,) = preprocessing.preprocess_images([post])
    assert decode_image(first.image).image.tobytes() == crop.image.tobytes()
    assert first.image_key != post.image_key
    monkeypatch.delattr(preprocessing, "preprocess_post")
    assert preprocessing.preprocess_images([post]) == [first]
