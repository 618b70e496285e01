import pytest

from gramufen.evidence.image_search.aggregation import aggregate_matches
from gramufen.evidence.image_search.match import Match, TimePair
from gramufen.evidence.image_search.regions import Region
from gramufen.evidence.image_search.word_changes import WordChange

REGION = {"changed_regions": [Region(0.4, 0.4, 0.6, 0.6)]}
WORDS = {"word_changes": [WordChange("", "not", "is", "safe")]}


def create_match(rating, similarity=0.9, **fields):
    return Match(f"{rating} {fields}", rating=rating, similarity=similarity, **fields)


def list_assessments(*matches):
    return [match.assessment for match in aggregate_matches(matches, keyframe_count=1)]


@pytest.mark.parametrize(
    ("rating", "changes", "is_altered"),
    [
        ("True", REGION, True),
        ("True", WORDS, True),
        (None, REGION, True),
        ("Miscaptioned", REGION, True),
        ("Miscaptioned", WORDS, False),
        ("False", REGION, False),
        ("Altered photo", REGION, False),
        ("Satire", WORDS, False),
    ],
)
def test_only_a_change_from_a_presumed_original_is_an_alteration(rating, changes, is_altered):
    match = create_match(rating, **changes)
    expected = ("altered image", "altered image") if is_altered else ("related evidence", None)
    assert (match.assessment, match.objection) == expected


@pytest.mark.parametrize(
    ("true_date", "false_date", "expected"),
    [
        ("2012-10-29", "2024-09-27", "false image"),
        ("2024-09-27", "2012-10-29", "related evidence"),
        ("2012-10-29", None, "related evidence"),
    ],
)
def test_of_two_ratings_the_false_one_must_be_later(true_date, false_date, expected):
    matches = [create_match("False", date=false_date), create_match("True", date=true_date)]
    rated_false, _ = aggregate_matches(matches, keyframe_count=1)
    assert (rated_false.assessment, rated_false.objection) == (expected, "seen before as false")


def test_the_closer_version_decides_when_neither_was_compared():
    doctored = create_match("False", similarity=0.8, is_compared=False, date="2024-01-01")
    for similarity, expected in (0.9, False), (0.7, True):
        original = create_match("True", similarity, is_compared=False, date="2012-01-01")
        assert ("false image" in list_assessments(doctored, original)) is expected


def test_a_version_rated_true_is_no_alteration_of_another():
    assert "altered image" not in list_assessments(
        create_match("True", **WORDS), create_match("True")
    )


def test_an_unrated_appearance_does_not_make_a_doctored_version_the_original():
    matches = create_match(None, **REGION), create_match("False", **REGION)
    assert "altered image" not in list_assessments(*matches)


@pytest.mark.parametrize(
    ("keyframe_count", "expected"), [(4, "false image"), (5, "related evidence")]
)
def test_half_of_a_videos_keyframes_must_match(keyframe_count, expected):
    matches = [
        Match(
            "clip", rating="False", similarity=0.9, timestamp=t, matched_times=[TimePair(t, 60 + t)]
        )
        for t in (3, 1)
    ]
    (match,) = aggregate_matches(matches, keyframe_count)
    assert (match.timestamp, match.assessment) == (1, expected)
    assert "at 0:01 (archived 1:01), at 0:03 (archived 1:03)" in match.summary
