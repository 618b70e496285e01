import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.claim_review import ReviewCollection
from gramufen.archive.claims.claim_review_files import is_claim_review, read_claim_reviews
from gramufen.errors import InputError

CLAIM = Claim("Água is poisoned", "False", "Desk", "2024-03-04", "https://example.org/1")
REVIEW = {
    "@type": "ClaimReview",
    "claimReviewed": CLAIM.text,
    "reviewRating": {"@type": "Rating", "ratingValue": 1, "alternateName": "False"},
    "author": {"@type": "Organization", "name": "Desk"},
    "itemReviewed": {"author": {"name": "A poster"}, "datePublished": "2020-01-01"},
    "datePublished": "2024-03-04T23:00:00-05:00",
    "url": CLAIM.url,
}
FROM_GOOGLE = {
    "publisher": {"name": "Desk"},
    "url": CLAIM.url,
    "reviewDate": "2024-03-04T00:00:00Z",
    "textualRating": "False",
}


def write_file(tmp_path, text, encoding="utf-8", name="checks.json"):
    path = tmp_path / name
    path.write_text(text, encoding)
    return path


def parse_review(**changes):
    reviews = ReviewCollection()
    reviews.add_document(REVIEW | changes)
    return reviews.claims[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        REVIEW,
        [REVIEW],
        {"@graph": [{"@type": "WebPage"}, REVIEW]},
        {"dataFeedElement": [{"item": [REVIEW]}]},
        {"claims": [{"text": CLAIM.text, "claimReview": [FROM_GOOGLE]}]},
        {"dataFeedElement": [{"@type": "DataFeedItem", "item": REVIEW}]},
        {"@type": "NewsArticle", "review": REVIEW},
        {key if "@" in key else f"http://schema.org/{key}": REVIEW[key] for key in REVIEW},
    ],
    ids=["one", "list", "graph", "feed", "API", "typed feed", "nested", "expanded"],
)
def test_every_layout_gives_the_same_claim(tmp_path, content, encoding):
    path = write_file(tmp_path, json.dumps(content, ensure_ascii=False, indent=1), encoding)
    assert is_claim_review(path)
    assert read_claim_reviews(path).claims == [CLAIM]


def test_json_lines_are_read_and_reviews_without_a_claim_are_counted(tmp_path):
    lines = [REVIEW, {"@type": "ClaimReview"}, REVIEW]
    path = write_file(tmp_path, "\n".join(map(json.dumps, lines)) + "\n")
    assert read_claim_reviews(path) == ReviewCollection([CLAIM, CLAIM], skipped_count=1)


def test_other_json_is_a_table_and_broken_json_is_named(tmp_path):
    assert not is_claim_review(write_file(tmp_path, '[{"claim": "The water is poisoned"}]'))
    with pytest.raises(InputError, match="checks.json is not valid JSON"):
        read_claim_reviews(write_file(tmp_path, json.dumps([REVIEW])[:-9]))


def test_fields_as_publishers_write_them():
    assert parse_review(claimReviewed=[{"@value": "A &quot;cure&quot;\n\ud83d"}]).text == 'A "cure"'
    assert parse_review(author=[{"name": ""}, "Jo"]).publisher == "Jo"
    assert parse_review(author=None).publisher == "example.org"
    assert parse_review(reviewRating={"ratingValue": 2, "bestRating": 5}).rating == "2 of 5"
    assert parse_review(datePublished="March 4, 2024").date == "2024-03-04"
    assert parse_review(datePublished="03/04/2024").date is None
    assert parse_review(url="javascript:alert(1)").url is None
    assert parse_review(url="example.org/1").url == CLAIM.url
    assert parse_review(url=None, mainEntityOfPage={"@id": CLAIM.url}).url == CLAIM.url
    assert parse_review(claimReviewed="<p>1 < 2 <b>now</b></p>").text == "1 < 2 now"
    assert parse_review(claimReviewed=None, itemReviewed={"text": "Snow"}).text == "Snow"
    assert parse_review(reviewRating={"ratingValue": "Fake", "bestRating": "True"}).rating == "Fake"
    assert parse_review(datePublished=None, dateCreated="2020-02-03").date == "2020-02-03"
    assert parse_review(sdLicense="CC BY").extra == (("sdLicense", "CC BY"),)


def test_each_page_resolves_references_in_its_own_graph(tmp_path):
    pages = [
        {"@graph": [REVIEW | {"reviewRating": "#rating"}, {"@id": "#rating", "name": rating}]}
        for rating in ("False", "True")
    ]
    claims = read_claim_reviews(write_file(tmp_path, json.dumps(pages))).claims
    assert [claim.rating for claim in claims] == ["False", "True"]


def test_a_saved_web_page_is_read(tmp_path):
    nodes = {"@id": "#desk", "name": "Desk"}, REVIEW | {"author": {"@id": "#desk"}}
    page = "".join(f'<script type="application/ld+json">{json.dumps(n)}</script>' for n in nodes)
    path = write_file(tmp_path, f"<html><head>{page}</head></html>", name="check.html")
    assert is_claim_review(path)
    assert read_claim_reviews(path).claims == [CLAIM]


KEYS = st.sampled_from(
    [*REVIEW, "name", "@value", "alternateName", "headline", "@id", "additionalProperty"]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_review_is_read_or_skipped(changes):
    reviews = ReviewCollection()
    reviews.add_document(REVIEW | changes)
    assert len(reviews.claims) + reviews.skipped_count == 1
