"""Saves fingerprints beside an archive as they are computed, so that a long run can resume."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.fingerprint import BATCH_SIZE, Fingerprint, compute_fingerprints
from gramufen.archive.database import Archive
from gramufen.archive.specs import CLAIM_INDEX
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import CheckpointError
from gramufen.storage import lock_output


class FingerprintJournal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._spec = CLAIM_INDEX.model_dump_json()

    def fetch_fingerprints(
        self, claims: Sequence[Claim], encoders: EncoderPool, show_progress: bool
    ) -> dict[Claim, Fingerprint]:
        """Return each claim's fingerprint, computing those that the journal lacks."""
        keys = {claim: self._compute_key(claim) for claim in claims}
        try:
            with closing(sqlite3.connect(self.path)) as db:
                db.execute("CREATE TABLE IF NOT EXISTS fingerprints (key, vector, terms)")
                rows = db.execute("SELECT * FROM fingerprints")
                fingerprints = {key: Fingerprint(*blobs) for key, *blobs in rows}
                remaining = [claim for claim, key in keys.items() if key not in fingerprints]
                results = compute_fingerprints(remaining, encoders, show_progress)
                for result_count, (claim, fingerprint) in enumerate(results, start=1):
                    key = keys[claim]
                    fingerprints[key] = fingerprint
                    db.execute("INSERT INTO fingerprints VALUES (?, ?, ?)", [key, *fingerprint])
                    if result_count % BATCH_SIZE == 0:
                        db.commit()
                db.commit()
        except sqlite3.Error as error:
            raise CheckpointError(
                f"{self.path} cannot be used: {error}. It is safe to delete."
            ) from error
        return {claim: fingerprints[key] for claim, key in keys.items()}

    def _compute_key(self, claim: Claim) -> bytes:
        """Hash every input of a fingerprint, so that another encoder's is never reused."""
        inputs = self._spec, claim.wording, claim.title, claim.url
        return hashlib.sha256(repr(inputs).encode()).digest()


@contextmanager
def open_journal(archive: Archive, name: str) -> Iterator[FingerprintJournal]:
    """Lock the file ARCHIVE.`name`, and delete it if the block succeeds."""
    path = archive.path.with_name(f"{archive.path.name}.{name}")
    with lock_output(path):
        yield FingerprintJournal(path)
        path.unlink(missing_ok=True)
