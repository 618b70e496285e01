import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import pytest

from gramufen import Detector, InputError
from gramufen.classifier import scorer
from gramufen.inputs.chunks import ChunkSize
from tests import synthetic

RNG = random.Random(3)
TEXT, PHOTO = synthetic.generate_text("fake", RNG), synthetic.generate_photo("fake", RNG)


def test_one_modality_is_scored_by_its_classifier(tiny_detector):
    both, text, image = (
        tiny_detector.predict(*pair) for pair in [(TEXT, PHOTO), (TEXT, None), (None, PHOTO)]
    )
    assert text.p_fake == both.p_fake_text and image.p_fake == both.p_fake_image
    assert text.p_fake_image is text.agreement is image.p_fake_text is image.agreement is None
    assert both.graph.words == TEXT.split() and 0 <= both.agreement <= 1
    assert json.loads(json.dumps(image.to_dict()))["graph"] == {"words": [], "edges": []}


@pytest.mark.parametrize(
    "pair", [(None, None), ("  ", None), ("http://t.co/x @a", None), (TEXT, b"junk"), (3, None)]
)
def test_nothing_usable_is_an_input_error(tiny_detector, pair):
    with pytest.raises(InputError):
        tiny_detector.predict(*pair)


def test_unknown_words_get_no_confident_score(tiny_detector):
    verdict = tiny_detector.predict("zzz qqq xxx yyy")
    assert (verdict.label, verdict.p_fake, verdict.p_fake_text) == ("unsure", 0.5, None)
    assert verdict.unsure_because == "unfamiliar" and "knows none" in verdict.notes[0]
    assert (
        tiny_detector.predict("zzz qqq", PHOTO).p_fake == tiny_detector.predict(None, PHOTO).p_fake
    )


def test_many_posts_keep_their_order_and_their_errors(tiny_detector):
    pairs = [
        (synthetic.generate_text("real", RNG) * (1 + i % 3), [PHOTO, None, b"junk"][i % 3])
        for i in range(150)
    ]
    for pair, result in zip(pairs, tiny_detector.predict_many(iter(pairs)), strict=True):
        if pair[1] == b"junk":
            assert isinstance(result, InputError)
        else:
            assert result.p_fake_uncalibrated == pytest.approx(
                tiny_detector.predict(*pair).p_fake_uncalibrated, abs=1e-5
            )


def test_an_edited_text_does_not_encode_its_photo_again(tiny, monkeypatch):
    detector = Detector.load(tiny, archive=False)
    run = Mock(wraps=detector.scorer.images.run)
    monkeypatch.setattr(detector.scorer.images, "run", run)
    for text in "a shark", "a ghost":
        detector.predict(text, synthetic.encode_image(PHOTO))
    assert run.call_count == 1


def test_threads_share_a_detector(tiny):
    detector = Detector.load(tiny, archive=False)
    pairs = [
        (synthetic.generate_text(label, RNG), synthetic.generate_photo(label, RNG))
        for label in ["fake", "real"] * 6
    ]
    with ThreadPoolExecutor(6) as pool:
        scores = list(pool.map(lambda pair: detector.predict(*pair).p_fake, pairs))
    assert scores == pytest.approx([detector.predict(*pair).p_fake for pair in pairs])


def test_the_explanation_finds_the_planted_word_and_region(tiny_detector):
    effects = tiny_detector.explain("the city near shark street today").word_effects
    assert effects.index(max(effects)) == 3
    photo = synthetic.generate_photo("real", RNG, (224, 224))
    photo.paste(synthetic.generate_photo("fake", RNG, (112, 224)))
    regions = tiny_detector.explain(None, photo).region_effects
    assert all(sum(row[: len(row) // 2]) > sum(row[-(len(row) // 2) :]) for row in regions)


def test_a_repeated_post_is_checked_once(tiny_detector, monkeypatch):
    predict_batch = Mock(wraps=tiny_detector.predict_batch)
    monkeypatch.setattr(tiny_detector, "predict_batch", predict_batch)
    monkeypatch.setattr(tiny_detector, "chunk_sizes", [ChunkSize(5, 5, 1000)])
    photo, other_photo = (synthetic.encode_image(synthetic.generate_scene(seed)) for seed in (0, 1))
    pairs = [(TEXT, photo), (TEXT, other_photo), ("", None), (TEXT, None)] * 4
    results = list(tiny_detector.predict_many(pairs))
    assert sum(len(call.args[0]) for call in predict_batch.call_args_list) == 3
    for pair, result in zip(pairs, results, strict=True):
        if pair[0]:
            assert result.p_fake == pytest.approx(tiny_detector.predict(*pair).p_fake, abs=1e-5)
        else:
            assert isinstance(result, InputError)


def test_every_image_of_an_album_is_scored_in_any_order_and_batch(tiny_detector):
    rng = random.Random(5)
    real, fake = (synthetic.generate_photo(label, rng) for label in ("real", "fake"))
    pairs = [(TEXT, image) for image in (real, fake, [real, fake], [fake, real], [real, real])]
    low, high, *albums, repeated = (v.p_fake_image for v in tiny_detector.predict_many(pairs))
    assert low < albums[0] < high and repeated == pytest.approx(low)
    assert albums == pytest.approx([tiny_detector.predict(*pairs[2]).p_fake_image] * 2, abs=1e-5)


def test_a_post_with_nothing_to_score_has_no_lean_and_an_empty_explanation(tiny_detector):
    post = tiny_detector.preprocess(None, PHOTO)
    post = replace(post, media=(replace(post.media[0], cropped_image=None),))
    (verdict,) = tiny_detector.predict_batch([post])
    assert (verdict.label, verdict.has_lean, verdict.p_fake_image) == ("unsure", False, None)
    explanation = tiny_detector.explain_post(post)
    assert explanation.phrases == explanation.region_effects == [] and explanation.box is None


@pytest.mark.parametrize("fixture", ["tiny_detector", "detector"])
def test_the_model_reads_a_bounded_prefix_and_says_so(request, monkeypatch, fixture):
    detector = request.getfixturevalue(fixture)
    monkeypatch.setattr(scorer, "MAX_POST_TOKENS", 520)
    monkeypatch.setattr(detector, "finders", detector.finders[-1:])
    text = "a shark in the street " * 120
    verdict, longer = detector.predict(text), detector.predict(text + "council meeting " * 50)
    assert 300 < len(verdict.graph.words) <= 520 and verdict.p_fake == longer.p_fake
    assert f"first {len(verdict.graph.words)} of 600 words" in verdict.notes[0]
    assert detector.explain(text).words == verdict.graph.words
