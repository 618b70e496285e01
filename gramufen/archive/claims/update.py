"""Imports published checks. Each import writes the archive once, at its end."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from gramufen.archive.claims.claim_review import ReviewCollection
from gramufen.archive.claims.fingerprint import Fingerprint
from gramufen.archive.claims.journal import open_journal
from gramufen.archive.claims.sources import read_shipped_claims
from gramufen.archive.claims.store import ClaimChanges, save_claims, select_unindexed
from gramufen.archive.database import SHIPPED_ARCHIVE, Archive
from gramufen.archive.schema import read_claim_indexes
from gramufen.archive.specs import CLAIM_INDEX
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import InputError


def import_feed(
    archive: Archive, reviews: ReviewCollection, encoders: EncoderPool, show_progress: bool = False
) -> ClaimChanges:
    claims, changes = reviews.select_latest(), ClaimChanges(skipped_count=reviews.skipped_count)
    with open_journal(archive, "update") as journal:
        new_claims = select_unindexed(archive, claims)
        fingerprints = journal.fetch_fingerprints(new_claims, encoders, show_progress)
        return save_claims(archive, claims, fingerprints, "feed", changes=changes)


def import_sources(
    archive: Archive,
    data_directory: Path | None,
    encoders: EncoderPool,
    on_error: Callable[[InputError], None],
    show_progress: bool = False,
) -> ClaimChanges:
    """Add the shipped checks with their wording, reusing the shipped fingerprints.

    A source that fails is passed to `on_error`, and the others are imported.
    """
    with open_journal(archive, "sources") as journal:
        claims = list(read_shipped_claims(data_directory, on_error))
        with Archive(SHIPPED_ARCHIVE).connect() as db:
            shipped = _read_shipped_fingerprints(db)
        new_claims = select_unindexed(archive, claims)
        missing = [claim for claim in new_claims if (claim.digest, claim.url) not in shipped]
        fingerprints = journal.fetch_fingerprints(missing, encoders, show_progress)
        for claim in set(new_claims).difference(missing):
            fingerprints[claim] = shipped[claim.digest, claim.url]
        return save_claims(archive, claims, fingerprints, "sources")


def _read_shipped_fingerprints(
    db: sqlite3.Connection,
) -> dict[tuple[bytes, str | None], Fingerprint]:
    """Return the fingerprints that are in CLAIM_INDEX, by digest and link."""
    specs = read_claim_indexes(db)
    numbers = {number for number, spec in specs.items() if spec.encoders == CLAIM_INDEX.encoders}
    rows = db.execute("SELECT index_number, digest, url, vector, terms FROM claims")
    return {
        (digest, url): Fingerprint(*blobs)
        for number, digest, url, *blobs in rows
        if number in numbers
    }
