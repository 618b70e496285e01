import re

import pytest

from gramufen.archive.claims.catalog import list_statements, read_catalog
from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.sources import read_shipped_claims
from gramufen.archive.database import SHIPPED_ARCHIVE, Archive
from gramufen.inputs.ratings import get_rating_polarity
from gramufen.storage import SHIPPED_DIRECTORY

MAX_SHARED_WORD_COUNT = 7


@pytest.fixture(scope="module")
def catalog():
    return read_catalog(SHIPPED_DIRECTORY / "catalog")


def select_shipped(query):
    with Archive(SHIPPED_ARCHIVE).connect() as db:
        return db.execute(query).fetchall()


def list_ngrams(text):
    """Each run of over MAX_SHARED_WORD_COUNT words, and the whole text."""
    words = re.findall(r"\w+", text.casefold())
    shifted = (words[start:] for start in range(MAX_SHARED_WORD_COUNT + 1))
    return {tuple(words), *zip(*shifted, strict=False)}


def test_the_shipped_archive_indexes_the_catalog_as_it_is(catalog):
    assert len({entry.statement for entry in catalog}) == len(catalog) >= 3_000
    assert list_statements(Archive(SHIPPED_ARCHIVE)) == catalog


def test_each_entry_has_published_checks_that_agree(catalog):
    ratings = dict(select_shipped("SELECT url, rating FROM claims"))
    polarities = [{get_rating_polarity(ratings[url]) for url in entry.urls} for entry in catalog]
    assert {frozenset(each) for each in polarities} == {frozenset(["false"]), frozenset(["true"])}


def test_no_entry_has_the_digest_of_a_publishers_claim(catalog):
    digests = {digest for (digest,) in select_shipped("SELECT digest FROM claims")}
    wordings = [text for entry in catalog for text in (entry.statement, entry.statement[:-1])]
    assert [text for text in wordings if Claim(text).digest in digests] == []


def test_no_entry_copies_a_publishers_sentence_or_a_long_part_of_one(catalog, real_data):
    texts = (text for claim in read_shipped_claims(real_data) for text in (claim.text, claim.title))
    published = set().union(*map(list_ngrams, filter(None, texts)))
    assert [e.statement for e in catalog if list_ngrams(e.statement) & published] == []
