import json
import random

import pytest

from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.coverage import compute_coverage
from gramufen.archive.claims.feed import download_feed
from gramufen.archive.claims.store import ClaimChanges, add_claims, list_claims
from gramufen.archive.claims.update import import_feed
from gramufen.archive.specs import CATALOG_INDEX
from gramufen.errors import InputError
from gramufen.evidence.check_search import search_checks
from gramufen.storage import WriteError, lock_output
from tests.servers import serve_responses

WORDS = [a + b + c for a in "bdfgklmnprst" for b in ("al", "en", "ir", "ou") for c in "dgkmnpt"]


def create_review(number, rating="False", date="2024-01-02"):
    return {
        "@type": "ClaimReview",
        "claimReviewed": " ".join(random.Random(number).choices(WORDS, k=7)),
        "reviewRating": {"alternateName": rating},
        "author": {"name": "Example Checks"},
        "datePublished": date,
        "url": f"https://example.org/{number}",
    }


def encode_feed(reviews):
    return json.dumps({"dataFeedElement": [{"item": [review]} for review in reviews]}).encode()


def run_update(archive, encoders, content, status=200, headers=None):
    with serve_responses(lambda *_: (status, headers or {}, content)) as url:
        return import_feed(archive, download_feed(url), encoders)


def test_a_feed_is_imported_credited_and_searched(archive, fake_encoders):
    changes = run_update(archive, fake_encoders, encode_feed(map(create_review, range(3000))))
    assert changes == ClaimChanges(added_count=3000)
    text = create_review(2345)["claimReviewed"]
    best, *_ = search_checks([archive], fake_encoders, text)
    assert (best.claim, best.url) == (text, "https://example.org/2345")
    assert "Data Commons" in compute_coverage([archive]).summary
    assert [path.name for path in archive.path.parent.iterdir()] == [archive.path.name]


def test_only_what_is_new_is_encoded_and_ratings_follow_the_publisher(archive, fake_encoders):
    run_update(archive, fake_encoders, encode_feed([create_review(0), create_review(1)]))
    changes = run_update(
        archive,
        fake_encoders,
        encode_feed([create_review(0), create_review(1, "True"), create_review(2)]),
    )
    assert changes == ClaimChanges(added_count=1, corrected_count=1, unchanged_count=1)
    assert fake_encoders.encoded_count == 3
    assert [check.rating for check in list_claims(archive)] == ["False", "True", "False"]


def test_of_a_repeated_check_the_latest_is_kept(archive, fake_encoders):
    content = encode_feed(
        [create_review(0, "True", "2024-05-01"), create_review(0, "False", "2024-04-01")]
    )
    assert run_update(archive, fake_encoders, content) == ClaimChanges(added_count=1)
    before = archive.path.read_bytes()
    assert run_update(archive, fake_encoders, content) == ClaimChanges(unchanged_count=1)
    assert archive.path.read_bytes() == before
    assert list_claims(archive)[0].rating == "True"


def test_the_feed_leaves_a_users_own_entry_alone(archive, fake_encoders):
    user_claim = Claim(
        create_review(0)["claimReviewed"], "Satire", url=create_review(0)["url"], id="ours"
    )
    add_claims(archive, [user_claim], fake_encoders)
    assert run_update(archive, fake_encoders, encode_feed([create_review(0)])) == ClaimChanges(
        unchanged_count=1
    )
    assert [(check.id, check.rating) for check in list_claims(archive)] == [("ours", "Satire")]


def test_malformed_records_stop_no_other(archive, fake_encoders):
    items = [
        None,
        [],
        create_review(0),
        [{"url": "https://example.org"}, 7],
        {"claimReviewed": "🙂"},
    ]
    content = json.dumps({"dataFeedElement": [None, {}, *({"item": item} for item in items)]})
    assert run_update(archive, fake_encoders, content.encode()) == ClaimChanges(
        added_count=1, skipped_count=1
    )


def test_an_interrupted_update_changes_nothing_and_resumes(archive, fake_encoders):
    content, before = encode_feed(map(create_review, range(1200))), archive.path.read_bytes()
    fake_encoders.interrupt_after = 1000
    with pytest.raises(KeyboardInterrupt):
        run_update(archive, fake_encoders, content)
    assert archive.path.read_bytes() == before
    fake_encoders.interrupt_after = None
    assert run_update(archive, fake_encoders, content) == ClaimChanges(added_count=1200)
    assert fake_encoders.encoded_count == 1200


FEED = encode_feed(map(create_review, range(1, 50)))


@pytest.mark.parametrize(
    ("content", "status", "headers", "cause"),
    [
        (b"", 503, {}, "503"),
        (FEED[:-900], 200, {}, "truncated"),
        (FEED[:-900], 200, {"Content-Length": len(FEED)}, "truncated"),
        (b"<html>Sign in to the hotel's network</html>", 200, {}, "not JSON"),
        (b'{"error": "moved"}', 200, {}, "not a feed"),
        (FEED, 200, {"Content-Length": 10**10}, "over the limit"),
    ],
    ids=["refused", "truncated", "dropped", "page", "other JSON", "huge"],
)
def test_a_failed_update_leaves_the_archive(
    archive, fake_encoders, content, status, headers, cause
):
    run_update(archive, fake_encoders, encode_feed([create_review(0)]))
    before = archive.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        run_update(archive, fake_encoders, content, status, headers)
    assert archive.path.read_bytes() == before


def test_two_updates_do_not_run_at_once(archive, fake_encoders):
    journal = archive.path.with_name("desk.sqlite.update")
    with lock_output(journal), pytest.raises(WriteError, match="Another run"):
        run_update(archive, fake_encoders, FEED)


def test_a_correction_is_kept_over_the_rating_that_it_replaced(archive, fake_encoders):
    items = [
        {"item": create_review(0, "True")},
        {"item": create_review(0, "False")},
        {"item": create_review(1, "False", None), "dateCreated": "2024-03-01T08:00:00Z"},
        {"item": create_review(1, "True", None), "dateCreated": "2024-03-01T09:00:00Z"},
    ]
    run_update(archive, fake_encoders, json.dumps({"dataFeedElement": items}).encode())
    run_update(archive, fake_encoders, encode_feed([create_review(0, "False", "2023-12-31")]))
    expected = [("True", "2024-01-02"), ("True", "2024-03-01")]
    assert [(check.rating, check.date) for check in list_claims(archive)] == expected


def test_a_downloaded_feed_is_not_the_desks_own_work(archive, run_command, tmp_path):
    (tmp_path / "feed.json").write_bytes(encode_feed([create_review(0)]))
    run_command("add", tmp_path / "feed.json")
    assert [check.origin for check in list_claims(archive)] == ["feed"]


def test_another_encoders_fingerprints_are_not_resumed(archive, fake_encoders, monkeypatch):
    content = encode_feed(map(create_review, range(600)))
    fake_encoders.interrupt_after = 1
    with pytest.raises(KeyboardInterrupt):
        run_update(archive, fake_encoders, content)
    fake_encoders.interrupt_after, fake_encoders.encoded_count = None, 0
    monkeypatch.setattr("gramufen.archive.claims.journal.CLAIM_INDEX", CATALOG_INDEX)
    run_update(archive, fake_encoders, content)
    assert fake_encoders.encoded_count == 600
