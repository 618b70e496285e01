"""With the real encoders, because the thresholds mean nothing without them."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest

from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.store import add_claims
from gramufen.archive.database import SHIPPED_ARCHIVE, Archive
from gramufen.errors import CheckpointError
from gramufen.evidence.fact_checks.finder import FactCheckFinder
from gramufen.evidence.finding import NotSearched
from gramufen.preprocessing.post import preprocess_post
from tests.conftest import ROOT

CASES = Path(__file__).with_name("cases")
IMAGE_CASES = ROOT / "tests/preprocessing/cases"
WATER = "The city council has added sedatives to the tap water"
GARLIC = "Eating raw garlic cures COVID-19, tell everyone"
CLAIMS = [
    Claim(WATER, "Pants on Fire!", "Desk", "2024-03-04", "https://example.org/1", id="water"),
    Claim("The old harbour bridge will be closed for two years", "True", id="bridge"),
    Claim("सरकार देश के सभी छात्रों को मुफ्त में लैपटॉप दे रही है", "गलत", id="laptop"),
    Claim("微波炉加热的食物会导致癌症", "谣言", id="microwave"),
    Claim("The mayor of Riverton is dead", "False", id="mayor"),
]
SMALL_TALK = (
    "What a week it has been. The kids went back to school on Monday and the house is quiet. "
    "We finally painted the kitchen, a sort of pale green. My sister is visiting in March. "
    "The dog has learnt to open the fridge. Does anyone know a good plumber near the station? "
    "I have been reading a long novel about whales. Our team lost again on Saturday. "
)


def read_rows(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def find_checks(archives, encoders, text, image=None):
    return FactCheckFinder(archives, encoders).find([preprocess_post(text, image)])[0]


def list_assessments(checks):
    return [(check.id, check.assessment) for check in checks]


@pytest.fixture(scope="module")
def encoders(detector):
    return detector.encoders


@pytest.fixture(scope="module")
def desk(tmp_path_factory, encoders):
    archive = Archive.create(tmp_path_factory.mktemp("desk") / "desk.sqlite")
    rows = read_rows(IMAGE_CASES / "claims.csv")
    case_claims = [Claim(row["claim"], row["rating"], id=f"case-{row['id']}") for row in rows]
    add_claims(archive, CLAIMS + case_claims, encoders)
    return archive


@pytest.fixture(scope="module")
def shipped():
    return Archive(SHIPPED_ARCHIVE)


@pytest.mark.parametrize(
    ("text", "claim", "assessment"),
    [
        ("The council put SEDATIVES in our #TapWater! https://t.co/a", "water", "false claim"),
        (
            f"{SMALL_TALK}The council is adding sedatives to our tap water. {SMALL_TALK}",
            "water",
            "false claim",
        ),
        ("सभी छात्रों को सरकार मुफ्त लैपटॉप दे रही है", "laptop", "false claim"),
        ("千万别用微波炉，加热的食物会致癌！", "microwave", "false claim"),
        ("El viejo puente del puerto estará cerrado dos años", "bridge", "true claim"),
        ("No, the council has not put sedatives in the tap water.", "water", "debunk"),
        (f"{WATER}. That is what a chain message says, and it is false.", "water", "debunk"),
        ("Has the city council added sedatives to the tap water?", "water", "related evidence"),
        (
            "A blogger claims that the council added sedatives to the tap water",
            "water",
            "related evidence",
        ),
        ("The mayor of Riverton has died", "mayor", "related evidence"),
    ],
    ids="reworded long Hindi Chinese Spanish denied quoted question reported death".split(),
)
def test_a_posts_stance_decides_its_assessment(desk, encoders, text, claim, assessment):
    assert list_assessments(find_checks([desk], encoders, text))[0] == (claim, assessment)


def test_a_check_names_the_passage_the_claim_its_publisher_and_its_date(desk, encoders):
    check, *_ = find_checks([desk], encoders, f"{SMALL_TALK}{WATER}. See you all soon.")
    assert (check.passage, check.stance, check.is_own) == (f"{WATER}.", "asserts", True)
    assert check.objection == "checked as false" and check.link == "https://example.org/1"
    assert check.summary == (
        "The post repeats a claim that was checked by Desk on 2024-03-04 and rated "
        f"“Pants on Fire!”: {WATER}"
    )


@pytest.mark.parametrize("text", [SMALL_TALK, "今天的天气很好", "https://example.org/1 🙂"])
def test_a_post_with_no_near_claim_never_runs_the_cross_encoder(desk, encoders, text, monkeypatch):
    monkeypatch.setattr(encoders, "get_cross_encoder", None)
    assert find_checks([desk], encoders, text) == []


@pytest.mark.parametrize(
    "row", read_rows(CASES / "statements.tsv", "\t"), ids=lambda row: row["text"][:24]
)
def test_famous_hoaxes_are_false_claims_and_the_truth_about_them_is_not(detector, row):
    verdict = detector.predict(row["text"])
    assert (verdict.assessment == "false claim") == (row["kind"] == "hoax")
    if row["kind"] == "hoax":
        check = verdict.decisive_finding
        assert check.statement and check.publisher and check.link and verdict.label != "real"
        assert all(check.stance != "related" for check in verdict.fact_checks)
    else:
        assert not any(finding.objection for finding in verdict.findings)


@pytest.mark.parametrize(
    "row", read_rows(IMAGE_CASES / "disguised.csv"), ids=lambda row: row["edit"]
)
def test_a_disguise_hides_no_claim(desk, shipped, encoders, row):
    checks = find_checks([desk, shipped], encoders, row["text"])
    assert (f"case-{row['expected_check']}", "false claim") in list_assessments(checks)


def test_a_true_claim_is_not_accused_by_its_false_neighbor(archive, encoders):
    rows = read_rows(CASES / "true_and_false.csv")
    add_claims(archive, [Claim(r["claim"], r["rating"], url=r["url"]) for r in rows], encoders)
    checks = find_checks([archive], encoders, rows[0]["claim"])
    assert checks[0].assessment == "true claim" and not any(check.objection for check in checks)


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [
        ([("False", "2020-01-01", "feed"), ("True", "2021-01-01", "feed")], "true claim"),
        ([("True", "2020-01-01", "feed"), ("False", "2021-01-01", "feed")], "false claim"),
        ([("False", "2021-01-01", "feed"), ("True", "2019-01-01", "own")], "true claim"),
        ([("False", "2020-01-01", "own"), ("Unproven", "2021-01-01", "own")], "related evidence"),
    ],
)
def test_the_desks_rating_wins_and_then_the_newest(archive, encoders, ratings, expected):
    for index, (rating, date, origin) in enumerate(ratings):
        claim = Claim(WATER, rating, date=date, url=f"https://example.org/{index}")
        add_claims(archive, [claim], encoders, origin=origin)
    checks = find_checks([archive], encoders, WATER)
    assert [check.is_superseded for check in checks] == [False, True]
    assert checks[0].assessment == expected


def test_the_feeds_correction_overrides_a_catalog_statements_check(archive, shipped, encoders):
    for check in find_checks([shipped], encoders, GARLIC):
        assert check.assessment in ("false claim", "related evidence")
        correction = Claim("A wording that no search finds", "Unproven", url=check.url)
        add_claims(archive, [correction], encoders, origin="feed")
    first, *_ = find_checks([shipped], encoders, GARLIC)
    corrected = {check.url: check for check in find_checks([archive, shipped], encoders, GARLIC)}
    assert first.assessment == "false claim"
    assert first.url not in corrected or corrected[first.url].rating == "Unproven"


def test_a_wordless_check_is_only_related(archive, encoders):
    add_claims(archive, CLAIMS[:1], encoders, origin="shipped")
    (check,) = find_checks([archive], encoders, WATER)
    assert (check.claim, check.stance, check.objection) == (None, "related", None)


def test_a_rated_video_does_not_make_its_event_false(archive, encoders):
    claim = Claim("A video shows a shark swimming in the streets of Riverton", "Miscaptioned")
    add_claims(archive, [claim], encoders, origin="feed")
    (event,) = find_checks([archive], encoders, "A shark is swimming in the streets of Riverton")
    (video,) = find_checks([archive], encoders, claim.text)
    assert (event.assessment, video.assessment) == ("related evidence", "false claim")


def test_a_reply_in_a_screenshot_is_not_the_post(desk, encoders):
    checks = find_checks([desk], encoders, None, IMAGE_CASES / "post_with_reply.png")
    assert ("reply", "asserts", 0) in [(c.found_in, c.stance, c.media_index) for c in checks]
    assert not any(check.objection for check in checks)


@pytest.mark.parametrize("name", ["desktop_4k.png", "white_on_transparent.png"])
def test_the_words_in_an_image_are_searched_beside_the_text(desk, encoders, name):
    checks = find_checks([desk], encoders, CLAIMS[1].text, IMAGE_CASES / name)
    assert {"case-water": "image", "bridge": "text"}.items() <= {
        c.id: c.found_in for c in checks
    }.items()


def test_a_batch_gives_each_post_its_own_checks(desk, encoders):
    texts = "", WATER, SMALL_TALK, CLAIMS[1].text, WATER
    found = FactCheckFinder([desk], encoders).find([preprocess_post(t, None) for t in texts])
    assert found == [find_checks([desk], encoders, text) for text in texts]
    assert [bool(checks) for checks in found] == [False, True, False, True, True]


@pytest.mark.parametrize("method", ["get_sentence_encoder", "get_cross_encoder"])
def test_a_missing_encoder_is_reported_and_accuses_nothing(desk, encoders, method, monkeypatch):
    def fail(spec):
        raise CheckpointError("No network.")

    monkeypatch.setattr(encoders, method, fail)
    *checks, failure = find_checks([desk], encoders, WATER)
    assert isinstance(failure, NotSearched) and "No network." in failure.summary
    assert not any(check.objection for check in checks)
    assert find_checks([desk], encoders, "") == []


def test_a_damaged_archive_leaves_the_others_searched(archive, desk, encoders):
    archive.path.write_bytes(b"not an archive" * 100)
    check, *_, failure = find_checks([archive, desk], encoders, WATER)
    assert check == replace(check, id="water", stance="asserts")
    assert archive.path.name in failure.summary and str(archive.path.parent) not in failure.summary
