from dataclasses import replace
from itertools import chain
from pathlib import Path

import pytest
import torch

from gramufen.classifier.calibration import Calibration, Calibrator, Thresholds
from gramufen.preprocessing.tokens import tokenize_text
from tests.conftest import SMALL_MODEL_SETTINGS
from train.data.example import Example
from train.data.features import FeatureStore
from train.data.splits import Split
from train.data.synthetic import EDIT_TEMPLATES, generate_denials, generate_edits, generate_pairs
from train.fit.calibration import calibrate
from train.fit.folds import Fold, fit
from train.fit.reliability import compute_reliability_bins
from train.fit.weights import compute_post_weights
from train.recipe import load_recipe


def build_post(number, label, corpus="claims", word_count=6, word="word", **fields):
    text = f"claim {number} " + f"{word} " * (word_count - 2)
    fields |= {"corpus": corpus, "tokens": tokenize_text(text), "language": "en"}
    return Example(str(number), text, label, "train", **fields)


CLAIMS = [build_post(n, ["real", "fake"][n % 2], word=["rain", "ghost"][n % 2]) for n in range(40)]
SMALL_TALK = [build_post(number, "real", "small talk") for number in range(100, 140)]
CALIBRATION = Calibration(
    text=Calibrator(weights={"text": 1}),
    image=Calibrator(weights={"image": 1}),
    pair=Calibrator(),
    agreement=Calibrator(),
    text_typical_from=0,
    image_typical_from=0,
    thresholds=Thresholds(),
)


def test_a_denial_quotes_its_claim_and_has_the_other_label():
    denials = generate_denials(CLAIMS + SMALL_TALK, share=1)
    for claim, denial in zip(CLAIMS, denials, strict=True):
        assert claim.running_text in denial.text and len(denial.tokens) > len(claim.tokens)
        assert denial.fake != claim.fake


def test_pairs_put_texts_of_both_labels_over_genuine_images_only():
    with_images = [
        build_post(200, label, "images", image=Path(label), image_key=label)
        for label in ("real", "fake")
    ]
    pairs = generate_pairs(CLAIMS + with_images, share=1)
    assert [pair.label for pair in pairs] == [claim.label for claim in CLAIMS]
    assert {pair.image_key for pair in pairs} == {"real"}
    assert generate_pairs(CLAIMS, share=1) == []


def test_no_edit_of_the_development_checks_is_trained_on():
    training = chain.from_iterable(EDIT_TEMPLATES["training"].values())
    development = chain.from_iterable(map(dict.values, EDIT_TEMPLATES["development"].values()))
    assert not {tokenize_text(t).words for t in training} & {
        tokenize_text(t).words for t in development
    }


def test_the_consistency_loss_reduces_the_shift_from_an_edit(tmp_path):
    originals, edited = zip(*generate_edits(CLAIMS, share=1), strict=True)
    shifts = []
    for consistency in 0, 5:
        settings = {"words.vectors": "learned", "synthetic.edits": 1, "text.epochs": 10}
        settings |= {"text.consistency": consistency, "text.parts.text_encoder.lr": 0.02}
        recipe = load_recipe("twitter").to_text_only().override(SMALL_MODEL_SETTINGS | settings)
        store = FeatureStore(recipe.model, torch.device("cpu"))
        learner, _ = fit(recipe, store, Split("all", CLAIMS, []), tmp_path / str(consistency))
        before, after = (
            torch.tensor([signals["text"] for signals in learner.compute_signals(posts)])
            for posts in (originals, edited)
        )
        assert before[1::2].min() > before[::2].max()
        shifts.append((after - before).abs().mean() / before.std())
    assert shifts[1] < 0.7 * shifts[0]


def test_neither_corpus_nor_length_predicts_the_label():
    cells = [("fake", 60, 30), ("fake", 6, 3), ("real", 60, 2), ("real", 6, 9)]
    mostly_long_fakes = [
        build_post(f"{label}{word_count}x{number}", label, word_count=word_count)
        for label, word_count, post_count in cells
        for number in range(post_count)
    ]
    posts = mostly_long_fakes + [replace(claim, corpus="other") for claim in CLAIMS[1:8]]
    totals = {}
    for post, weight in zip(posts, compute_post_weights(posts, "corpora").tolist(), strict=True):
        cell = totals.setdefault((post.corpus, len(post.tokens)), {"fake": 0, "real": 0})
        cell[post.label] += weight
    assert len(totals) == 3
    for cell in totals.values():
        assert cell["fake"] == pytest.approx(cell["real"], rel=1e-4)


def test_reliability_bins_weight_the_labels_equally():
    outcomes = [("fake", 0.8)] * 2 + [("real", 0.8)] * 2 + [("real", 0.2)] * 6
    rows = [
        (build_post(number, label), {"text": torch.tensor(p).logit().item(), "text_typicality": 1})
        for number, (label, p) in enumerate(outcomes)
    ]
    record = compute_reliability_bins(rows, CALIBRATION)
    assert list(record) == ["text"]
    assert [(b.low, b.posts, b.share_fake) for b in record["text"]] == [(0.15, 6, 0), (0.7, 4, 0.8)]


def test_a_viral_image_is_one_observation_in_its_bin():
    signals = {"image": 1.0, "image_typicality": 1}
    posts = [build_post(number, "fake", image_key="viral") for number in range(50)]
    posts.append(build_post(50, "real", image_key="other"))
    (bin_,) = compute_reliability_bins([(post, signals) for post in posts], CALIBRATION)["image"]
    assert (bin_.posts, bin_.share_fake) == (2, 0.5)


def test_the_gains_scale_what_an_image_adds():
    def build_signals(text, image):
        typicality = {"text_typicality": 1, "image_typicality": 1}
        return {"text": text, "image": image, "fused": text + image, **typicality}

    fold = Fold("1", CLAIMS, [build_signals(p.fake - 0.5, 2 * p.fake - 1) for p in CLAIMS], [], {})
    full, half = (
        calibrate(
            [fold], load_recipe("default").override({"photo_gain": gain, "pair_gain": gain})
        ).compute_log_odds(build_signals(0, 3))
        for gain in (1, 0.5)
    )
    assert half.image == pytest.approx(full.image / 2, abs=1e-3)
    assert half.combined - half.text == pytest.approx((full.combined - full.text) / 2, abs=1e-3)
    assert full.combined > full.text + 1
