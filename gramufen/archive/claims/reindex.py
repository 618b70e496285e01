"""Rebuilds an archive's claim indexes with the current encoders and thresholds."""

from contextlib import suppress
from typing import NamedTuple

from gramufen.archive.claims.catalog import list_statements, replace_statements
from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.journal import open_journal
from gramufen.archive.claims.store import list_claims
from gramufen.archive.database import Archive
from gramufen.archive.schema import register_claim_index
from gramufen.archive.specs import CLAIM_INDEX
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import InputError

# The text is compared, because another process may have changed the row since it was read.
UPDATE_FINGERPRINT = """UPDATE claims SET (digest, vector, terms, index_number) = (?, ?, ?, ?)
    WHERE number = ? AND claim = ? AND title IS ?"""
DELETE_UNUSED_INDEXES = """DELETE FROM indexes WHERE kind = 'claims' AND number NOT IN (
    SELECT index_number FROM claims UNION SELECT index_number FROM statements)"""


class ReindexCounts(NamedTuple):
    claim_count: int
    statement_count: int
    skipped_count: int  # Claims without wording, which stay in their index.


def reindex_claims(
    archive: Archive, encoders: EncoderPool, show_progress: bool = False
) -> ReindexCounts:
    with open_journal(archive, "reindex") as journal:
        reviews, claims = list_claims(archive), {}
        for review in reviews:
            with suppress(InputError):  # It has no wording.
                claims[review.number] = Claim(
                    review.claim or "", url=review.url, title=review.title
                )
        fingerprints = journal.fetch_fingerprints(list(claims.values()), encoders, show_progress)
        if statements := list_statements(archive):
            replace_statements(archive, statements, encoders, show_progress)
        with archive.connect(write=True) as db:
            index_number = register_claim_index(db, CLAIM_INDEX)
            for number, claim in claims.items():
                values = claim.digest, *fingerprints[claim], index_number
                db.execute(UPDATE_FINGERPRINT, [*values, number, claim.text, claim.title])
            db.execute(DELETE_UNUSED_INDEXES)
    return ReindexCounts(len(claims), len(statements), len(reviews) - len(claims))
