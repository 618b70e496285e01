"""Work on whole tables: scoring them, and adding them to an archive."""
