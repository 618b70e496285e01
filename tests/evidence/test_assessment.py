from dataclasses import fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen import messages
from gramufen.classifier.calibration import ReliabilityBin
from gramufen.classifier.prediction import Prediction
from gramufen.evidence.fact_checks.check import FactCheck
from gramufen.evidence.finding import NotSearched
from gramufen.evidence.image_search.match import Match
from gramufen.model.graph import WordGraph
from gramufen.verdict import Verdict

EMPTY_PREDICTION = Prediction(**dict.fromkeys(field.name for field in fields(Prediction)))
FALSE_IMAGE = Match("flood", rating="Miscaptioned", similarity=0.9)


def build_check(stance, rating, **options):
    return FactCheck("1", "A claim", rating, "Desk", None, None, 0.9, stance=stance, **options)


def build_verdict(findings, label="unsure"):
    prediction = replace(EMPTY_PREDICTION, label=label, p_fake=0.7)
    return Verdict.from_prediction(prediction, WordGraph([], 4), findings)


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        ([], "no evidence"),
        ([build_check("related", "False")], "related evidence"),
        ([build_check("asserts", "False")], "false claim"),
        ([build_check("asserts", "Half True")], "related evidence"),
        ([build_check("asserts", "False", time_sensitive=True)], "related evidence"),
        ([build_check("asserts", "True", time_sensitive=True)], "true claim"),
        ([build_check("asserts", "False", found_in="reply")], "related evidence"),
        ([build_check("denies", "True")], "related evidence"),
        ([build_check("related", "False"), FALSE_IMAGE], "false image"),
        ([FALSE_IMAGE, build_check("denies", "False")], "debunk"),
    ],
)
def test_the_assessment_is_that_of_the_most_decisive_finding(findings, expected):
    verdict = build_verdict(findings)
    assert verdict.assessment == verdict.to_dict()["assessment"] == expected
    assert (verdict.decisive_finding is None) == (expected == "no evidence")


@given(
    st.lists(
        st.builds(
            build_check,
            st.sampled_from(["asserts", "denies", "related"]),
            st.sampled_from(["False", "True", None]),
            time_sensitive=st.booleans(),
        ),
        max_size=3,
    ),
    st.sampled_from(["fake", "real", "unsure"]),
)
def test_no_label_contradicts_a_stance_and_no_score_changes(checks, label):
    verdict = build_verdict(checks, label)
    stances = {(check.stance, check.rating) for check in checks}
    is_contradicted = {
        "real": ("asserts", "False") in stances,
        "fake": bool({("asserts", "True"), ("denies", "False")} & stances),
    }.get(label)
    assert verdict.label == ("unsure" if is_contradicted else label) and verdict.p_fake == 0.7
    assert not is_contradicted or verdict.unsure_because in messages.ABSTENTION_MESSAGES


def test_an_incomplete_search_never_reports_that_nothing_was_found():
    verdict = build_verdict([NotSearched("The archive is damaged.")])
    assert not verdict.is_search_complete
    assert messages.describe_assessment(verdict) == messages.INCOMPLETE_SEARCH_HEADLINE


def test_the_words_match_the_number():
    assert [messages.describe_lean(p) for p in (0.02, 0.3, 0.5, 0.546, 0.86)] == [
        "Leans strongly real",
        "Leans real",
        "Leans neither way",
        "Leans slightly fake",
        "Leans fake",
    ]
    record = ReliabilityBin(low=0.1, high=0.2, posts=200, share_fake=0.25)
    assert "right 75% of the time on 200" in messages.describe_reliability(record, 0.15)
    assert "not measured" in messages.describe_reliability(None, 0.15)
