"""Fact checks in an archive: their sources, fingerprints and storage."""
