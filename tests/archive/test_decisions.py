"""A reviewer's decision changes the next verdict of a running detector."""

import pytest

from gramufen import Detector, InputError
from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.store import add_claims, list_claims
from gramufen.archive.entries import EntrySelector, list_entries, remove_entries
from gramufen.batch.decisions import record_match_decision, record_rating
from tests.synthetic import generate_scene

WATER = "The city will shut off all tap water for three weeks starting on Friday"
QUESTION = "Will the city shut off all tap water for three weeks starting on Friday?"
UNRELATED = "Fill your bathtubs before the weekend, you have been warned"


@pytest.fixture
def desk(detector, archive):
    return Detector(detector.checkpoint, detector.device, detector.encoders, [archive])


def test_a_rejected_check_is_dropped_for_that_post_only(desk, archive):
    checks = [Claim(WATER, "False", url=f"https://desk.example/{number}") for number in range(2)]
    add_claims(archive, checks, desk.encoders)
    check = desk.predict(WATER).fact_checks[0]
    record_match_decision(archive, WATER, [], check, False, "Ana", "A private note")
    verdict = desk.predict(WATER.lower())
    assert (verdict.assessment, verdict.fact_checks) == ("no evidence", [])
    assert "Ana rejected a match" in verdict.findings[-1].summary
    assert "private" not in str(verdict.to_dict())
    assert desk.predict(QUESTION).fact_checks
    record_match_decision(archive, WATER, [], check, True)
    assert desk.predict(WATER).assessment == "false claim"


def test_a_confirmed_check_is_asserted(desk, archive):
    add_claims(archive, [Claim(WATER, "False")], desk.encoders, origin="shipped")
    verdict = desk.predict(QUESTION)
    assert verdict.assessment == "related evidence"
    record_match_decision(archive, QUESTION, [], verdict.fact_checks[0], True)
    assert desk.predict(QUESTION).assessment == "false claim"


def test_a_rating_reaches_every_post_of_a_group_and_can_be_changed(desk, archive):
    posts = [(WATER, []), (UNRELATED, [])]
    details = {"url": "desk.example/1", "note": "Phoned", "reviewer": "Ana"}
    record_rating(archive, desk.encoders, posts, "False", **details)
    for text, _ in posts:
        verdict = desk.predict(text)
        assert verdict.assessment == "false claim"
        assert [check.link for check in verdict.fact_checks] == ["https://desk.example/1"]
    (stored,) = list_claims(archive)
    assert (stored.claim, stored.note, stored.reviewer) == (WATER, "Phoned", "Ana")
    assert b"bathtubs" not in archive.path.read_bytes()

    record_rating(archive, desk.encoders, posts, "True", url="https://desk.example/2")
    assert [desk.predict(text).assessment for text, _ in posts] == ["true claim"] * 2
    record_match_decision(archive, UNRELATED, [], desk.predict(UNRELATED).fact_checks[0], False)
    assert desk.predict(UNRELATED).assessment == "no evidence"
    remove_entries(archive, [claim.id for claim in list_claims(archive)], EntrySelector())
    assert desk.predict(WATER).findings == []


def test_a_rated_image_is_archived_without_its_question(desk, archive):
    image, caption = generate_scene(0), "Is this true?"
    record_rating(archive, desk.encoders, [(caption, [image])], "True")
    record_rating(archive, desk.encoders, [(caption, [image])], "False", note="From 2012")
    assert [(entry.rating, entry.note) for entry in list_entries(archive)] == [
        ("False", "From 2012")
    ]
    assert desk.predict(caption).assessment == "no evidence"
    verdict = desk.predict(None, image)
    assert verdict.assessment == "false image"
    record_match_decision(archive, None, [image], verdict.matches[0], False)
    assert desk.predict(None, image).matches == []


@pytest.mark.parametrize(
    ("post", "rating", "url"),
    [
        ((WATER, []), " ", None),
        ((WATER, []), "False", "javascript:void(0)"),
        (("🙂", []), "False", None),
        ((WATER, [b"not an image"]), "False", None),
    ],
)
def test_a_refused_rating_writes_nothing(desk, archive, post, rating, url):
    with pytest.raises(InputError):
        record_rating(archive, desk.encoders, [post], rating, url=url)
    assert list_entries(archive) == []
