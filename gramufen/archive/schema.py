"""The tables of an archive file."""

import sqlite3

from gramufen.archive.specs import ClaimIndexSpec

FORMAT = 3
TABLES = (
    # `kind` is "images" or "claims", and `spec` is the JSON of a class in specs.py.
    "CREATE TABLE indexes (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, spec TEXT NOT NULL)",
    """CREATE TABLE photos (
        number INTEGER PRIMARY KEY, digest TEXT NOT NULL, signs BLOB NOT NULL, centre_signs BLOB,
        word_bits BLOB, has_picture INTEGER NOT NULL, keypoints BLOB NOT NULL, pattern BLOB,
        thumbnail BLOB, text TEXT, reference BLOB, timestamp REAL, parent INTEGER REFERENCES photos
    )""",
    "CREATE INDEX photos_by_digest ON photos (digest)",
    "CREATE INDEX photos_by_parent ON photos (parent)",
    # A covering index: a search loads these of every photo without reading the far larger rows.
    "CREATE INDEX photos_to_search ON photos (signs, centre_signs, word_bits, has_picture)",
    """CREATE TABLE appearances (
        number INTEGER PRIMARY KEY, photo INTEGER NOT NULL REFERENCES photos, id TEXT NOT NULL,
        label TEXT, event TEXT, date TEXT, source TEXT, url TEXT, rating TEXT, table_name TEXT,
        note TEXT, reviewer TEXT, extra TEXT
    )""",
    "CREATE INDEX appearances_by_photo ON appearances (photo)",
    "CREATE INDEX appearances_by_id ON appearances (id)",
    """CREATE TABLE claims (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL, claim TEXT, title TEXT, rating TEXT,
        publisher TEXT, date TEXT, url TEXT, origin TEXT NOT NULL, digest BLOB NOT NULL,
        vector BLOB NOT NULL, terms BLOB NOT NULL, index_number INTEGER NOT NULL REFERENCES indexes,
        note TEXT, reviewer TEXT, extra TEXT, table_name TEXT
    )""",
    "CREATE INDEX claims_by_digest ON claims (digest)",
    # The catalog. `urls` names the claims that rate a statement, one link per line.
    """CREATE TABLE statements (
        number INTEGER PRIMARY KEY, statement TEXT NOT NULL, time_sensitive INTEGER NOT NULL,
        urls TEXT NOT NULL, vector BLOB NOT NULL, terms BLOB NOT NULL,
        index_number INTEGER NOT NULL REFERENCES indexes
    )""",
    """CREATE TABLE decisions (
        subject TEXT NOT NULL, finding TEXT NOT NULL, is_confirmed INTEGER NOT NULL, reviewer TEXT,
        note TEXT, date TEXT, PRIMARY KEY (subject, finding)
    )""",
)


def get_format_version(db: sqlite3.Connection) -> int:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    return version


def create_tables(db: sqlite3.Connection) -> None:
    for statement in TABLES:
        db.execute(statement)
    db.execute(f"PRAGMA user_version = {FORMAT}")


def read_claim_indexes(db: sqlite3.Connection) -> dict[int, ClaimIndexSpec]:
    """The spec of each index of claims or statements, by its number."""
    rows = db.execute("SELECT number, spec FROM indexes WHERE kind = 'claims' ORDER BY number")
    return {number: ClaimIndexSpec.model_validate_json(spec) for number, spec in rows}


def register_claim_index(db: sqlite3.Connection, spec: ClaimIndexSpec) -> int:
    """The number of the index with `spec`, which is created if there is none."""
    for number, stored_spec in read_claim_indexes(db).items():
        if stored_spec == spec:
            return number
    statement = "INSERT INTO indexes (kind, spec) VALUES ('claims', ?) RETURNING number"
    (number,) = db.execute(statement, [spec.model_dump_json()]).fetchone()
    return number
