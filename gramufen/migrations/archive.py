"""Archives of formats 1 and 2 as today's tables: views for reading, and a rewrite for writing."""

import json
import sqlite3
from collections.abc import Callable
from pathlib import Path

CreateTables = Callable[[sqlite3.Connection], None]

# Format 2 stored neither its claim encoder nor its thresholds. These are release 0.2.0's.
FORMAT_2_CLAIM_INDEX = {
    "encoders": [
        {
            "backbone": {
                "id": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
                "revision": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
            },
            "pooling": "mean",
        }
    ],
    "neighbor_cosine_range": [0.35, 0.6],
    "bm25_weight": 0.022,
    "related_threshold": 0.89,
    "semantic_bm25_weight": 0.004,
    "semantic_threshold": 0.53,
    "stance_threshold": 0.55,
}
IMAGE_INDEX = """SELECT 1 AS number, 'images' AS kind,
    json_object('encoder', json(backbone), 'candidate_threshold', 0.5, 'text_match_threshold', 0.8)
    AS spec FROM old_encoder"""
NEW_PHOTO_COLUMNS = "NULL AS text, NULL AS reference, NULL AS timestamp, NULL AS parent"
NEW_REVIEW_COLUMNS = "NULL AS note, NULL AS reviewer, NULL AS extra"

# For each format, the query that gives each of today's tables from its own, prefixed "old_".
QUERIES = {
    1: {
        "indexes": IMAGE_INDEX,
        "photos": f"""SELECT
            rowid AS number, digest, signs, NULL AS centre_signs, NULL AS word_bits,
            1 AS has_picture, keypoints, NULL AS pattern, NULL AS thumbnail, {NEW_PHOTO_COLUMNS}
            FROM old_entries""",
        # `source` was either a link or the name of the added table.
        "appearances": f"""SELECT
            rowid AS number, rowid AS photo, id, label, event, date, source,
            CASE WHEN source LIKE 'http://%' OR source LIKE 'https://%' THEN source END AS url,
            label AS rating, source AS table_name, {NEW_REVIEW_COLUMNS}
            FROM old_entries""",
    },
    2: {
        "indexes": f"""{IMAGE_INDEX}
            UNION ALL SELECT 2, 'claims', '{json.dumps(FORMAT_2_CLAIM_INDEX)}'""",
        "photos": f"SELECT *, {NEW_PHOTO_COLUMNS} FROM old_photos",
        "appearances": f"SELECT *, {NEW_REVIEW_COLUMNS} FROM old_appearances",
        "claims": f"""SELECT
            number, id, claim, title, rating, publisher, date, url,
            CASE WHEN from_feed THEN 'feed' WHEN claim IS NULL THEN 'shipped' ELSE 'own' END
            AS origin, digest, vector, terms, 2 AS index_number, {NEW_REVIEW_COLUMNS},
            NULL AS table_name
            FROM old_claims""",
    },
}
OLD_TABLES = {1: ["encoder", "entries"], 2: ["encoder", "photos", "appearances", "claims"]}
OLD_INDEXES = """photos_by_digest photos_to_search appearances_by_photo appearances_by_id
    claims_by_digest""".split()


def migrate_archive(
    db: sqlite3.Connection,
    version: int,
    create_tables: CreateTables,
    compute_digest: Callable[[str], bytes],
) -> None:
    """Rewrite a file of format `version`, within the caller's transaction."""
    for index in OLD_INDEXES:
        db.execute(f"DROP INDEX IF EXISTS {index}")
    for table in OLD_TABLES[version]:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    create_tables(db)
    for table, query in QUERIES[version].items():
        db.execute(f"INSERT INTO {table} {query}")
    for table in OLD_TABLES[version]:
        db.execute(f"DROP TABLE old_{table}")
    # A digest depends on text normalization, which has changed since format 2.
    db.create_function("compute_digest", 1, compute_digest)
    db.execute("UPDATE claims SET digest = compute_digest(claim) WHERE claim IS NOT NULL")


def open_archive_view(path: Path, version: int, create_tables: CreateTables) -> sqlite3.Connection:
    """Today's tables over a file of format `version`, which is unchanged and may be read-only."""
    db = sqlite3.connect(":memory:", timeout=30, isolation_level=None)
    create_tables(db)
    db.execute("ATTACH ? AS file", [str(path)])
    for table, query in QUERIES[version].items():
        # A temporary view shadows the empty table of the same name.
        db.execute(f"CREATE TEMP VIEW {table} AS {query.replace('FROM old_', 'FROM file.')}")
    return db
