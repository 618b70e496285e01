"""The claim catalog: short statements in our own words, each tied to published checks."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.fingerprint import compute_fingerprints
from gramufen.archive.database import Archive
from gramufen.archive.schema import register_claim_index
from gramufen.archive.specs import CATALOG_INDEX
from gramufen.encoders.pool import EncoderPool


@dataclass(frozen=True)
class CatalogEntry:
    statement: str
    time_sensitive: bool  # Whether it can become true, or happen again.
    urls: tuple[str, ...]  # Of the checks that rate it, the most direct first.


def read_catalog(directory: Path) -> list[CatalogEntry]:
    """The entries of every .tsv file in `directory`."""
    entries = []
    for path in sorted(directory.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                time_sensitive = {"yes": True, "no": False}[row["time_sensitive"]]
                urls = tuple(row["urls"].split())
                entries.append(CatalogEntry(row["statement"], time_sensitive, urls))
    return entries


def list_statements(archive: Archive) -> list[CatalogEntry]:
    with archive.connect() as db:
        rows = db.execute("SELECT statement, time_sensitive, urls FROM statements ORDER BY number")
        return [CatalogEntry(text, bool(flag), tuple(urls.split())) for text, flag, urls in rows]


def replace_statements(
    archive: Archive,
    entries: Sequence[CatalogEntry],
    encoders: EncoderPool,
    show_progress: bool = False,
) -> None:
    """Index `entries` as the archive's catalog, in one transaction."""
    claims = [Claim(entry.statement) for entry in entries]
    fingerprints = dict(compute_fingerprints(claims, encoders, show_progress, CATALOG_INDEX))
    with archive.connect(write=True) as db:
        index_number = register_claim_index(db, CATALOG_INDEX)
        db.execute("DELETE FROM statements")
        for entry, claim in zip(entries, claims, strict=True):
            values = entry.statement, entry.time_sensitive, "\n".join(entry.urls)
            db.execute(
                "INSERT INTO statements VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                [*values, *fingerprints[claim], index_number],
            )
