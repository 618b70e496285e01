import json

import pytest

from gramufen import CheckpointError, InputError
from gramufen.archive.claims.catalog import CatalogEntry, replace_statements
from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.store import add_claims
from gramufen.archive.database import Archive
from gramufen.evidence.check_search import SearchFilters, search_checks

CLAIMS = [
    Claim("The tap water is poisoned", "False", "Desk", "2024-03-04", id="water", note="Phoned"),
    Claim("The Riverton bridge closes in June", "Mostly True", "Desk", "2023-06-01", id="bridge"),
    Claim("Riverton's mayor bought a yacht", "Pants on Fire", "Other Checks", "2021-12-31", id="y"),
    Claim("Bananas are radioactive", "Satire", id="bananas"),
]


@pytest.fixture(scope="module")
def desk(tmp_path_factory, encoders):
    archive = Archive.create(tmp_path_factory.mktemp("search") / "desk.sqlite")
    add_claims(archive, CLAIMS, encoders)
    return archive


@pytest.mark.parametrize(
    ("query", "mode", "expected"),
    [
        ("riverton", "keyword", {"bridge", "y"}),
        ("Riverton yachts", "keyword", {"y"}),
        ("el agua del grifo está envenenada", "keyword", set()),
        ("el agua del grifo está envenenada", "meaning", {"water"}),
        ("自来水被下毒了", "hybrid", {"water"}),
        ("yacht", "hybrid", {"y"}),
        ("a violin concerto in three movements", "hybrid", set()),
        ("%' OR 1 --", "keyword", set()),
        ("???", "hybrid", set()),
    ],
)
def test_a_query_finds_checks_by_keyword_or_meaning(desk, encoders, query, mode, expected):
    assert {result.id for result in search_checks([desk], encoders, query, mode=mode)} == expected


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ["water", "bridge", "y", "bananas"]),
        ({"publisher": "other"}, ["y"]),
        ({"rating": "False"}, ["water", "y"]),
        ({"rating": "true"}, ["bridge"]),
        ({"rating": "satire"}, ["bananas"]),
        ({"since": "2023-06"}, ["water", "bridge"]),
        ({"until": "2021"}, ["y"]),
        ({"since": "2022", "until": "2024-03-03"}, ["bridge"]),
    ],
)
def test_filters_select_among_the_newest(desk, encoders, filters, expected):
    results = search_checks([desk], encoders, "", SearchFilters(**filters))
    assert [result.id for result in results] == expected


@pytest.mark.parametrize("date", ["yesterday", "2024-13", "2023-02-30", "1/2/2024"])
def test_a_bad_date_is_refused(date):
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        SearchFilters(since=date)


def test_a_check_is_listed_once_with_its_statement_and_wording(archive, fake_encoders, tmp_path):
    shipped = Archive.create(tmp_path / "shipped.sqlite")
    claim = Claim("A video shows that garlic works", "False", url="https://example.org/1")
    add_claims(shipped, [claim], fake_encoders, origin="shipped")
    replace_statements(
        shipped, [CatalogEntry("Garlic cures flu", False, (claim.url,))], fake_encoders
    )
    (result,) = search_checks([archive, shipped], fake_encoders, "garlic", mode="keyword")
    assert (result.claim, result.statement) == (None, "Garlic cures flu")
    add_claims(archive, [claim], fake_encoders, origin="sources")
    (result,) = search_checks([archive, shipped], fake_encoders, "flu", mode="keyword")
    assert (result.claim, result.statement) == (claim.text, "Garlic cures flu")


def test_a_damaged_archive_is_reported_and_the_others_are_searched(archive, desk, encoders):
    archive.path.write_bytes(b"not a database" * 100)
    errors = []
    assert search_checks([archive, desk], encoders, "yacht", on_error=errors.append)
    assert list(map(type, errors)) == [CheckpointError]


def test_the_command_prints_lines_or_json(desk, run_command, capsys):
    run_command("search", "Riverton", "--rating", "true", path=desk.path)
    assert (
        capsys.readouterr().out == f"bridge\tMostly True\t2023-06-01\tDesk\t-\t{CLAIMS[1].text}\n"
    )
    run_command("search", "poisoned water", "--json", "--limit", "1", path=desk.path)
    (result,) = json.loads(capsys.readouterr().out)
    assert (result["id"], result["note"]) == ("water", "Phoned")
