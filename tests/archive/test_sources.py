"""The shipped checks' sources, as synthetic files in their formats, and `archive update`."""

import hashlib
import io
import json
from urllib.parse import unquote

import openpyxl
import pytest

from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.coverage import compute_coverage
from gramufen.archive.claims.sources import read_shipped_claims, repositories
from gramufen.archive.claims.store import add_claims, list_claims
from gramufen.archive.claims.update import import_sources
from gramufen.archive.database import Archive
from gramufen.inputs.ratings import get_rating_polarity
from gramufen.pinned_files import PinnedFile
from tests.servers import serve_responses
from tests.signing import Signer

SNOPES_URL = "https://www.snopes.com/fact-check"
POLITIFACT_URL = "https://www.politifact.com/factchecks/2020/feb/29/bloggers/moon/"


def encode_workbook(rows):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    workbook.save(file)
    return file.getvalue()


def create_story(slug, evaluation, statement):
    fields = {"url": f"{SNOPES_URL}/{slug}", "evaluation": evaluation, "title": "A title"}
    return fields | {"statement": statement, "date_posted": "9 October 2020"}


def create_photo_record(url, organization, image_type):
    fields = {"URL": url, "org": organization, "type_of_image": image_type}
    return fields | {"claim": "A photo of snow", "publication_date": "2019-01-19T07:34:50Z"}


FILES = {
    "youtube-politics": {
        "snopes.csv": f"url\tClaim\tTrust\n{SNOPES_URL}/cats/\tCats fly\tmostly-false\n",
        "politifact.csv": f"url\tClaim\tTrust\n{POLITIFACT_URL}\tBloggers-A flat moon\tpants-fire",
    },
    "dated-snopes": {
        "stories.json": json.dumps(
            [create_story("cats", "true", "Old words"), create_story("dogs", "true", 'A "dog"')],
            indent=4,
        )
    },
    "factck-br": {
        "checks.tsv": "URL\ttitle\tclaimReviewed\talternativeName\tdatePublished\n"
        "https://aosfatos.org/1\tNão\tNevou\tfalso\t2019-07-01\n"
    },
    "mafindo": {
        "checks.xlsx": encode_workbook(
            [
                ["[SALAH] Salju turun", "https://turnbackhoax.id/2021/04/25/a/"],
                ["[KLARIFIKASI] Salju tidak turun", "https://turnbackhoax.id/2021/04/26/b/"],
            ]
        )
    },
    "euvsdisinfo": {"posts.csv": "date,id,title\n2021-02-18,https://euvsdisinfo.eu/1,A view\n"},
    "5pils": {
        "train.json": json.dumps(
            [
                create_photo_record("https://pesacheck.org/satire-snow", "pesacheck", "fake"),
                create_photo_record("https://factly.in/1", "factly", "manipulated"),
                create_photo_record("https://factly.in/2", "factly", "true"),
            ]
        )
    },
    "fatabyyano": {
        "checks.csv": "claimReview_claimReviewed,rating_ratingValue,claimReview_datePublished,"
        "claimReview_url\nخبر كاذب: سقط الثلج,زائف,2020-02-24,https://fatabyyano.net/1\n"
    },
    "coaid": {
        "news.csv": f"fact_check_url,title\n{POLITIFACT_URL},Other words\n"
        "https://youtu.be/1,A video\nhttps://leadstories.com/1,ÒSalt curesÓ\n"
    },
}
REVIEW = {"claimReviewed": "Cats fly", "reviewRating": "True", "url": f"{SNOPES_URL}/cats/"}


@pytest.fixture
def hosted_files(monkeypatch, tmp_path):
    """Serve FILES as pinned repositories, a feed and the trust lists. A test may change them."""
    root = Signer().root.encode()
    contents = {"/C2PA-TRUST-LIST.pem": root, "/C2PA-TSA-TRUST-LIST.pem": root}
    contents["/feed"] = json.dumps({"dataFeedElement": [{"item": REVIEW}]}).encode()
    pinned = {}
    for key, repository in repositories.load_repositories().items():
        files = []
        for path, content in FILES[key].items():
            content = content.encode() if isinstance(content, str) else content
            contents[f"/{repository.name}/raw/{repository.commit}/{path}"] = content
            files.append(PinnedFile(path=path, sha256=hashlib.sha256(content).hexdigest()))
        pinned[key] = repository.model_copy(update={"files": tuple(files)})
    monkeypatch.setattr(repositories, "load_repositories", lambda: pinned)
    monkeypatch.setattr("gramufen.pinned_files.RETRY_COUNT", 0)
    monkeypatch.setenv("GRAMUFEN_CACHE", str(tmp_path / "cache"))

    def respond(method, path, body):
        return (200, {}, contents[unquote(path)]) if unquote(path) in contents else (404, {}, b"")

    with serve_responses(respond) as url:
        monkeypatch.setenv("GRAMUFEN_GITHUB", url)
        monkeypatch.setenv("GRAMUFEN_TRUST_LIST_URL", url)
        monkeypatch.setenv("GRAMUFEN_FEED", f"{url}/feed")
        yield contents


def test_each_source_gives_its_publishers_rating_or_a_marked_label(hosted_files):
    claims = [(c.text, c.rating, c.publisher, c.date) for c in read_shipped_claims(None)]
    assert claims == [
        ("Cats fly", "Mostly False", "Snopes", "2020-10-09"),
        ('A "dog"', "True", "Snopes", "2020-10-09"),
        ("A flat moon", "Pants on Fire", "PolitiFact", "2020-02-29"),
        ("Nevou", "Falso", "Aos Fatos", "2019-07-01"),
        ("Salju turun", "Salah", "MAFINDO", "2021-04-25"),
        ("A view", "Listed as a case", "EUvsDisinfo (an EU government body)", "2021-02-18"),
        ("A photo of snow", "Satire", "PesaCheck", "2019-01-19"),
        ("A photo of snow", "Manipulated (label of the 5Pils data set)", "Factly", "2019-01-19"),
        ("A photo of snow", None, "Factly", "2019-01-19"),
        ("سقط الثلج", "زائف", "Fatabyyano", "2020-02-24"),
        ("“Salt cures”", "Fake (label of the CoAID data set)", "Lead Stories", None),
    ]


def test_an_update_runs_every_step_and_the_feed_outranks_the_sources(
    archive, hosted_files, run_command, tmp_path, capsys
):
    run_command("update")
    output = capsys.readouterr().out
    assert "Data Commons" in output and "10 added" in output and "2 certificates" in output
    assert (list_claims(archive)[0].rating, list_claims(archive)[0].origin) == ("True", "feed")
    assert list(tmp_path.glob("cache/**/*.pem"))


def test_a_failed_step_or_source_loses_no_other(archive, hosted_files, run_command, capsys):
    del hosted_files["/feed"]
    hosted_files[next(path for path in hosted_files if "EUvsDisinfo" in path)] += b"changed"
    with pytest.raises(SystemExit, match="the rest was saved"):
        run_command("update")
    output = capsys.readouterr()
    assert "404" in output.err and "wrong hash" in output.err
    assert "certificates" in output.out
    assert len(list_claims(archive)) == 10


def test_the_wording_reuses_shipped_fingerprints_and_keeps_the_desks_correction(
    archive, hosted_files, fake_encoders, tmp_path, monkeypatch
):
    shipped = Archive.create(tmp_path / "shipped.sqlite")
    add_claims(shipped, read_shipped_claims(None), fake_encoders, origin="shipped")
    add_claims(archive, [Claim("Cats fly", "Satire", url=f"{SNOPES_URL}/cats")], fake_encoders)
    monkeypatch.setattr("gramufen.archive.claims.update.SHIPPED_ARCHIVE", shipped.path)
    fake_encoders.encoded_count = 0
    assert import_sources(archive, None, fake_encoders, pytest.fail).added_count == 10
    assert fake_encoders.encoded_count == 0
    assert list_claims(archive)[0].rating == "Satire"
    collections = compute_coverage([archive, shipped]).collections
    assert [collection.check_count for collection in collections] == [11, 1]


def test_the_real_sources_are_read_whole(real_data, monkeypatch):
    monkeypatch.setattr(repositories, "download_pinned_files", lambda *_: pytest.skip("not there"))
    claims = list(read_shipped_claims(real_data))
    assert len({claim.key for claim in claims}) == len(claims) > 42_000
    assert sum(get_rating_polarity(claim.rating) == "true" for claim in claims) > 1_800
