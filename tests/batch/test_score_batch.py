"""`score_batch` on real verdicts and findings."""

from dataclasses import fields
from pathlib import Path

import pytest

from gramufen.batch.posts import TablePost, create_post_batch
from gramufen.batch.results import RESULT_SCHEMA
from gramufen.batch.score import score_batch
from gramufen.classifier.prediction import Prediction
from gramufen.evidence.fact_checks.check import FactCheck
from gramufen.evidence.finding import NotSearched
from gramufen.verdict import Verdict

CLAIM = "Garlic cures influenza."
pytestmark = pytest.mark.usefixtures("scripted_detector")


def create_check(rating, stance, **options):
    values = dict.fromkeys(field.name for field in fields(FactCheck)[2:]) | {"found_in": "text"}
    values |= {"claim": CLAIM, "rating": rating, "stance": stance, "url": "https://example.org/1"}
    return FactCheck(**values | options)


def score_post(findings, label="real", post=None):
    values = dict.fromkeys(field.name for field in fields(Prediction))
    prediction = Prediction(**values | {"label": label, "p_fake": 0.5, "notes": []})
    verdict = Verdict.from_prediction(prediction, None, findings)
    batch = score_batch(
        create_post_batch({7: post or TablePost("Text")}), lambda pairs: [verdict], None
    )
    assert batch.schema == RESULT_SCHEMA
    (result,) = batch.to_pylist()
    assert result["row_number"] == 7
    return result


@pytest.mark.parametrize(
    ("rating", "stance", "label", "assessment", "priority"),
    [
        ("False", "asserts", "real", "false claim", 1),
        ("False", "related", "real", "related evidence", 3),
        ("False", "related", "fake", "related evidence", 2),
        ("False", "denies", "fake", "debunk", 3),
        ("True", "asserts", "fake", "true claim", 3),
    ],
)
def test_assessment_sets_the_priority(rating, stance, label, assessment, priority):
    result = score_post([create_check(rating, stance)], label)
    assert (result["assessment"], result["priority"]) == (assessment, priority)
    assert result["checked_claim"] == CLAIM


@pytest.mark.parametrize(("label", "priority"), [("fake", 2), ("unsure", 4), ("real", 5)])
def test_label_sets_the_priority_without_evidence(label, priority):
    result = score_post([], label)
    assert (result["assessment"], result["priority"]) == ("no evidence", priority)
    assert result["checked_claim"] is None


def test_an_incomplete_search_is_reported():
    result = score_post([NotSearched("The archive is damaged.")])
    assert (result["is_search_complete"], result["priority"]) == (False, 3)
    assert result["notes"] == "The archive is damaged."


def test_each_finding_names_its_image():
    names = ("a.jpg", "clips/b.mp4")
    findings = [
        create_check("False", "related"),
        create_check("False", "related", media_index=0),
        create_check("False", "related", media_index=1, timestamp=75.4),
    ]
    result = score_post(findings, post=TablePost("", tuple(map(Path, names)), names))
    on_text, on_image, on_video = result["fact_check"].splitlines()
    assert (on_image, on_video) == (f"a.jpg: {on_text}", f"clips/b.mp4 at 1:15: {on_text}")
