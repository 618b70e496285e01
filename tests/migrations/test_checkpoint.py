"""Commit 12cdb89 wrote fixtures/format1 and d3ec5f6 wrote fixtures/format2. Never regenerate."""

import json

import pytest

from gramufen import Detector
from tests.conftest import ROOT


@pytest.mark.parametrize("name", ["format1/backbones", "format1/vocabulary", "format2/default"])
def test_a_released_checkpoint_gives_the_scores_it_gave(name, photos):
    directory = ROOT / "tests/fixtures" / name
    detector = Detector.load(directory, fast=False, archive=False)
    for post in json.loads((directory / "scores.json").read_bytes()):
        verdict = detector.predict(post["text"], post["photo"] and photos / post["photo"])
        scores = {score: getattr(verdict, score) for score in post["scores"]}
        assert scores == pytest.approx(post["scores"], abs=1e-4)
