import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen.classifier.calibration import Calibration, Calibrator, ReliabilityBin, Thresholds
from gramufen.classifier.prediction import (
    DENIAL_NOTE,
    build_multi_image_prediction,
    build_prediction,
)
from gramufen.preprocessing.tokens import TokenizedText, tokenize_text

TOKENS = tokenize_text("one two three four")
RECORD = {
    kind: [ReliabilityBin(low=0, high=1, posts=post_count, share_fake=0.5)]
    for kind, post_count in {"text": 100, "image": 200, "pair": 300}.items()
}
CALIBRATION = Calibration(
    text=Calibrator(weights={"text": 1}),
    image=Calibrator(weights={"image": 1}),
    pair=Calibrator(weights={"calibrated_text": 1, "calibrated_image": 1}),
    agreement=Calibrator(),
    text_typical_from=0.5,
    image_typical_from=0.5,
    thresholds=Thresholds(),
    record=RECORD,
)
LOG_ODDS = st.floats(-8, 8)
TYPICALITIES = st.tuples(st.booleans(), st.booleans())


def build_signals(text=None, image=None, typicality=(1, 1)):
    signals = {}
    if text is not None:
        signals |= {"text": text, "text_typicality": typicality[0]}
    if image is not None:
        signals |= {"image": image, "image_typicality": typicality[1]}
    if text is not None and image is not None:
        signals |= {"fused": text + image, "cosine": 0.1}
    return signals


def predict(text=None, image=None, typicality=(1, 1), **calibration_settings):
    tokens = TokenizedText() if text is None else TOKENS
    calibration = CALIBRATION.model_copy(update=calibration_settings)
    signals = build_signals(text, image, typicality)
    return build_prediction(signals, tokens, len(tokens), calibration)


def predict_images(log_odds):
    signals = [build_signals(image=value) for value in log_odds]
    return build_multi_image_prediction(signals, TokenizedText(), 0, CALIBRATION)


@given(LOG_ODDS, LOG_ODDS, TYPICALITIES)
def test_the_score_shown_decides_the_label(text, image, typicality):
    prediction = predict(text, image, typicality, photo_relief=0)
    thresholds = CALIBRATION.thresholds
    assert prediction.has_lean == any(typicality)
    is_fake = prediction.has_lean and prediction.p_fake >= thresholds.fake_from
    is_real = prediction.has_text_lean and prediction.p_fake <= thresholds.real_up_to
    assert (prediction.label == "fake", prediction.label == "real") == (is_fake, is_real)


@pytest.mark.parametrize(
    ("typicality", "score", "post_count"),
    [((1, 0), "p_fake_text", 100), ((0, 1), "p_fake_image", 200)],
)
def test_an_out_of_distribution_modality_is_left_out_of_the_score(typicality, score, post_count):
    prediction = predict(1, 2, typicality)
    assert prediction.p_fake == getattr(prediction, score)
    assert prediction.record.posts == post_count
    assert predict(1, 2).record.posts == 300


@pytest.mark.parametrize(
    ("text", "signals"),
    [
        ("too short", build_signals(5)),
        ("one two three four", build_signals(5, typicality=(0, 0))),
        ("no word is known", {}),
        ("", {}),
    ],
)
def test_a_short_strange_or_unscored_post_has_no_lean_and_no_record(text, signals):
    tokens = tokenize_text(text)
    prediction = build_prediction(signals, tokens, len(tokens), CALIBRATION)
    assert (prediction.label, prediction.has_lean, prediction.record) == ("unsure", False, None)
    assert (prediction.p_fake_text is None) == (not signals)


def test_an_unscored_text_has_no_placeholder_scores():
    prediction = build_prediction(build_signals(image=1), TOKENS, 0, CALIBRATION)
    assert prediction.p_fake_text is prediction.agreement is None


@pytest.mark.parametrize(
    ("text", "image", "typicality", "label", "reason"),
    [
        (1, 1, (1, 1), "fake", None),
        (-2, -1, (1, 1), "real", None),
        (-1, -1, (1, 1), "unsure", "weak evidence"),
        (3, -3, (1, 1), "fake", None),
        (-4, 1, (1, 1), "unsure", "conflicting evidence"),
        (3, 3, (0, 0), "unsure", "unfamiliar"),
        (0, 5, (1, 0), "unsure", "unfamiliar"),
        (0, 5, (0, 1), "fake", None),
        (None, -5, (1, 1), "unsure", "weak evidence"),
        (None, 5, (1, 1), "fake", None),
    ],
)
def test_the_modality_rule(text, image, typicality, label, reason):
    prediction = predict(text, image, typicality, label_rule="modality")
    assert (prediction.label, prediction.unsure_because) == (label, reason)


def test_the_modality_rule_can_hold_an_image_to_a_higher_threshold():
    settings = {"label_rule": "modality", "thresholds": Thresholds(photo_fake_from=0.95)}
    cases = [(2, None), (1, 1), (None, 2), (1, 3), (None, 4)]
    labels = [predict(*case, **settings).label for case in cases]
    assert labels == ["fake", "unsure", "unsure", "fake", "fake"]


@given(LOG_ODDS, LOG_ODDS)
def test_a_denial_weakens_a_lean_and_never_reverses_it(text, denial):
    signals = build_signals(text) | {"denial": denial}
    prediction = build_prediction(signals, TOKENS, len(TOKENS), CALIBRATION)
    low, high = sorted([0.5, predict(text).p_fake])
    assert low <= prediction.p_fake <= high
    assert (DENIAL_NOTE in prediction.notes) == (denial > 0)


@pytest.mark.parametrize("label_rule", ["score", "modality"])
@given(text=LOG_ODDS, image=LOG_ODDS, typicality=TYPICALITIES)
def test_an_image_never_makes_a_post_real(label_rule, text, image, typicality):
    alone, paired = (predict(text, x, typicality, label_rule=label_rule) for x in (None, image))
    assert paired.label != "real" or alone.label == "real"


@given(LOG_ODDS, LOG_ODDS)
def test_without_relief_an_image_never_lowers_the_score(text, image):
    prediction = predict(text, image, photo_relief=0)
    assert prediction.p_fake >= prediction.p_fake_text


def test_more_genuine_images_raise_no_more_false_alarms():
    rng = random.Random(0)  # N(-0.5, 1) against N(0.5, 1) makes the log odds calibrated.
    albums = [[rng.gauss(-0.5, 1) for _ in range(10)] for _ in range(500)]
    alarm_counts = [
        sum(predict_images(album[:count]).label == "fake" for album in albums)
        for count in (1, 3, 10)
    ]
    assert alarm_counts[0] > 5 and alarm_counts == sorted(alarm_counts, reverse=True)


def test_one_clearly_fake_image_outweighs_genuine_ones_and_copies_add_nothing():
    album = predict_images([-1] * 9 + [5])
    assert (album.label, album.record) == ("fake", None)
    assert predict_images([1] * 10).p_fake == pytest.approx(predict(image=1).p_fake)
