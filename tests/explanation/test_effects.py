import json
import random
from dataclasses import asdict
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gramufen import Detector
from gramufen.classifier.calibration import Calibrator
from gramufen.classifier.scorer import Scorer
from gramufen.explanation import effects, words
from gramufen.explanation.words import split_phrases
from gramufen.preprocessing.tokens import TokenizedText
from tests.conftest import ROOT
from tests.synthetic import generate_photo, generate_scene

TEXT = (
    "unbelievable photo shows a shark swimming down the flooded street in the city centre "
    "after the storm last night and police say people should stay inside their homes"
)


@pytest.fixture(scope="module")
def twitter():
    detector = Detector.load("twitter", archive=False)
    detector.scorer.calibration = detector.calibration.model_copy(update={"own_scores": True})
    return detector


@pytest.fixture(params=["detector", "twitter"])
def shipped(request):
    return request.getfixturevalue(request.param)


def delete_words(start, stop, text=TEXT):
    return " ".join(text.split()[:start] + text.split()[stop:])


@pytest.mark.parametrize("photo", [None, "coffee.png"])
def test_a_words_effect_is_what_deleting_it_does(shipped, photos, photo):
    image = photo and photos / photo
    explanation = shipped.explain(TEXT, image)
    assert [phrase.text for phrase in explanation.phrases] == explanation.words == TEXT.split()
    p_fake = shipped.predict(TEXT, image).p_fake
    for i in 0, 4, 27:
        expected = p_fake - shipped.predict(delete_words(i, i + 1), image).p_fake
        assert explanation.word_effects[i] == pytest.approx(expected, abs=0.02 if photo else 1e-5)
    assert len(set(explanation.word_effects)) > 20
    assert np.shape(explanation.region_effects) == ((14, 14) if photo else (0,))
    json.dumps(asdict(explanation))


def test_a_long_post_is_explained_by_phrases(twitter):
    text = " ".join([TEXT + "."] * 4)
    explanation = twitter.explain(text)
    phrase = explanation.phrases[3]
    assert phrase.text == " ".join(text.split()[phrase.start : phrase.stop])
    remainder = delete_words(phrase.start, phrase.stop, text)
    expected = twitter.predict(text).p_fake - twitter.predict(remainder).p_fake
    assert phrase.effect == pytest.approx(expected, abs=1e-6)
    assert sum(explanation.word_effects[phrase.start : phrase.stop]) == pytest.approx(phrase.effect)


@given(st.integers(0, 3000), st.integers(1, 40))
def test_phrases_cover_every_word_once(length, sentence):
    marks = tuple("." * (i % sentence == 0) for i in range(length))
    spans = split_phrases(TokenizedText(("word",) * length, marks, ("",) * length), length)
    assert [i for span in spans for i in span] == list(range(length))
    assert all(spans)
    assert len(spans) == length if length <= 100 else len(spans) * length <= max(4000, 6 * length)


def test_a_phrase_ends_at_punctuation_that_is_near():
    marks = tuple("." * (i % 19 == 18) for i in range(400))
    spans = split_phrases(TokenizedText(("word",) * 400, marks, ("",) * 400), 400)
    assert all(marks[span.stop - 1] for span in spans[:-1])


def test_the_map_of_a_resnet_finds_where_the_subject_is(photos):
    resnet = Detector.load(ROOT / "tests/fixtures/format1/vocabulary", archive=False)
    image = Image.new("RGB", (448, 224), "grey")  # The network sees the middle square.
    image.paste(Image.open(photos / "astronaut.png").resize((96, 96)), (240, 0))
    explanation = resnet.explain(image=image)
    assert explanation.box == (0.25, 0, 0.75, 1)
    magnitudes = np.abs(explanation.uncalibrated.photo_effects)
    assert magnitudes[:7, 7:].mean() > 2 * magnitudes[7:, :7].mean()


def test_a_checkpoint_that_shows_uncalibrated_scores_has_them_explained(twitter, detector):
    scores = [twitter.predict(text).p_fake_uncalibrated for text in (TEXT, delete_words(4, 5))]
    effect = twitter.explain(TEXT).uncalibrated.word_effects[4]
    assert effect == pytest.approx(scores[0] - scores[1], abs=1e-5)
    assert detector.explain("a shark").uncalibrated is None


def test_a_photo_that_does_not_count_still_has_a_map_of_the_image_score(
    detector, photos, monkeypatch
):
    calibration = detector.calibration
    relieving = calibration.pair.model_copy(update={"bias": -100})
    ignoring = calibration.model_copy(update={"pair": relieving, "photo_relief": 0})
    monkeypatch.setattr(detector.scorer, "calibration", ignoring)
    explanation = detector.explain("a shark in the street", photos / "coffee.png")
    assert np.abs(explanation.region_effects).max() < 1e-5
    assert np.abs(explanation.photo_effects).max() > 1e-3
    assert abs(explanation.image_effect) < 1e-5 and not explanation.is_map_faithful


def test_the_map_reuses_the_verdicts_image_pass(detector, photos, monkeypatch):
    detector.explain(image=photos / "coffee.png")  # The first map also encodes a grey image.
    post = detector.preprocess(TEXT, generate_scene(101))
    run = Mock(wraps=detector.scorer.images.run)
    monkeypatch.setattr(detector.scorer.images, "run", run)
    monkeypatch.setattr(effects, "MIN_IMAGE_EFFECT", 1)  # No deletion test.
    detector.scorer.predict([post])
    detector.explain_post(post)
    assert run.call_count == 1


@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_map_is_faithful_only_if_covering_confirms_it(tiny_detector, monkeypatch, is_reversed):
    rng, encoder = random.Random(3), tiny_detector.scorer.images
    photo = generate_photo("real", rng, (224, 224))
    photo.paste(generate_photo("fake", rng, (130, 224)))
    if is_reversed:
        erase_cells = encoder.erase_cells
        monkeypatch.setattr(encoder, "erase_cells", lambda image: erase_cells(image).flip(0))
    monkeypatch.setattr(effects, "MIN_COVERING_SPREAD", 1e-3)  # The small model's effects are weak.
    monkeypatch.setattr(effects, "MIN_IMAGE_EFFECT", 0)
    calibration = tiny_detector.calibration.model_copy(update={"image_typical_from": -1})
    monkeypatch.setattr(tiny_detector.scorer, "calibration", calibration)
    assert tiny_detector.explain(None, photo).is_map_faithful is not is_reversed


def test_the_map_of_an_album_is_of_its_most_suspect_image(tiny_detector, monkeypatch):
    calibration = tiny_detector.calibration.model_copy(update={"image_typical_from": -1})
    monkeypatch.setattr(tiny_detector.scorer, "calibration", calibration)
    rng = random.Random(3)
    album = [generate_photo(label, rng) for label in ("real", "fake", "real")]
    explanation = tiny_detector.explain(None, album)
    assert (explanation.media_index, explanation.timestamp) == (1, None)
    assert explanation.image_effect == pytest.approx(
        tiny_detector.predict(None, album).p_fake - 0.5
    )


@pytest.mark.parametrize(
    "text", ["qzxjkvwpfy" * 600, "a b " * 3000], ids=["few long words", "many words"]
)
def test_a_long_post_is_encoded_a_bounded_number_of_times(detector, monkeypatch, text):
    token_counts = []

    def count_tokens(ids, mask):
        token_counts.append(int(mask.sum()))
        return torch.ones(*ids.shape, detector.config.word_size)

    scorer = Scorer(detector.checkpoint, detector.device, detector.encoders)
    monkeypatch.setattr(scorer.words, "run", count_tokens)
    post = detector.preprocess(text, None)
    assert len(effects.explain_post(scorer, post).phrases) >= 6
    assert sum(token_counts) <= scorer.words.count_tokens(post.tokens) + words.MAX_ENCODED_TOKENS


def test_the_map_of_a_transformer_shows_the_subject_and_not_its_registers(detector, photos):
    image = Image.new("RGB", (224, 224), "grey")
    image.paste(Image.open(photos / "chelsea.png").resize((112, 112)), (32, 96))
    magnitudes = np.abs(detector.explain(image=image).photo_effects)
    row, column = np.unravel_index(magnitudes.argmax(), magnitudes.shape)
    assert 5 <= row <= 13 and 1 <= column <= 9  # The cat, or a cell that touches it.


@pytest.mark.parametrize(("bias", "deviation", "expected"), [(-9, 1, 1), (9, 0, 1), (9, 1, 5)])
def test_captions_are_encoded_again_only_where_they_matter(
    detector, photos, monkeypatch, bias, deviation, expected
):
    update = {
        "text": Calibrator(weights={"text": 1}),
        "pair": Calibrator(weights={"fused": 1}, bias=bias),
        "photo_relief": 0,
    }
    scorer = Scorer(detector.checkpoint, detector.device, detector.encoders)
    scorer.calibration = detector.calibration.model_copy(update=update)
    run = Mock(wraps=scorer.captions.run)
    monkeypatch.setattr(scorer.captions, "run", run)
    monkeypatch.setattr(words, "DOMINANT_TEXT_DEVIATION", deviation)
    effects.explain_post(scorer, detector.preprocess("shark in the street", photos / "coffee.png"))
    assert sum(len(call.args[0]) for call in run.call_args_list) == expected
