"""Images in an archive: their fingerprints, appearances and storage."""
