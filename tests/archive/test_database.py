"""The archive file. Release 0.1.0 wrote format1/, of scenes 0 to 2, and 0.2.0 format2/."""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

import pytest

from gramufen import CheckpointError, Detector
from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.coverage import compute_coverage
from gramufen.archive.claims.store import add_claims, list_claims
from gramufen.archive.database import SHIPPED_ARCHIVE, Archive, open_archives
from gramufen.archive.images.store import list_appearances
from gramufen.archive.schema import FORMAT, get_format_version, read_claim_indexes
from gramufen.archive.specs import CLAIM_INDEX
from gramufen.evidence.fact_checks.finder import FactCheckFinder
from gramufen.evidence.image_search.search import search_images
from gramufen.preprocessing.media import preprocess_image
from gramufen.preprocessing.post import preprocess_post
from gramufen.storage import WriteError
from tests.conftest import run_python
from tests.synthetic import generate_scene

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format1"
WORDLESS_CLAIM = "Drinking hot lemon water every morning kills all cancer cells"
FORMAT_2 = FORMAT_1.with_name("format2")
ENTRIES = json.loads((FORMAT_1 / "entries.json").read_bytes())


@pytest.fixture
def old_path(tmp_path):
    return Path(shutil.copy(FORMAT_1 / "archive.sqlite", tmp_path / "old #1?.sqlite"))


def list_entries(archive):
    return [{name: asdict(a)[name] for name in ENTRIES[0]} for a in list_appearances(archive)]


def read_version(path):
    with closing(sqlite3.connect(path)) as db:
        return get_format_version(db)


@pytest.mark.parametrize("is_migrated", [False, True])
def test_a_format_1_archive_opens_whole(old_path, encoders, is_migrated):
    archive = Archive(old_path)
    if is_migrated:
        with archive.connect(write=True):
            pass
    assert list_entries(archive) == ENTRIES
    assert list_claims(archive) == []
    matches = [
        search_images(archive, preprocess_image(generate_scene(number)), encoders)
        for number in range(3)
    ]
    assert [(match.id, match.url) for (match,) in matches] == [
        ("scene-0", "https://desk.example/0"),
        ("scene-1", None),
        ("scene-2", None),
    ]
    assert read_version(old_path) == (FORMAT if is_migrated else 1)


@pytest.mark.parametrize("state", ["read-only", "migrated", "reindexed"])
def test_a_format_2_archive_opens_whole(state, tmp_path, encoders, run_command, capsys):
    archive = Archive(Path(shutil.copy(FORMAT_2 / "archive.sqlite", tmp_path)))
    if state == "read-only":
        archive.path.chmod(0o444)
    elif state == "migrated":
        with archive.connect(write=True):
            pass
    else:
        run_command("reindex", path=archive.path)
        assert "3 claims" in (output := capsys.readouterr().out) and "index: 1." in output
    content = archive.path.read_bytes()

    run_command("list", path=archive.path)
    assert capsys.readouterr().out == (FORMAT_2 / "list.tsv").read_text(encoding="utf-8")
    assert [claim.origin for claim in list_claims(archive)] == ["own", "own", "feed", "shipped"]
    for number, expected in enumerate([["scene0", "scene0"], ["scene1"]]):
        matches = search_images(archive, preprocess_image(generate_scene(number)), encoders)
        assert [match.id for match in matches] == expected
    texts = [claim.claim or WORDLESS_CLAIM for claim in list_claims(archive)]
    posts = [preprocess_post(text, None) for text in texts]
    findings = FactCheckFinder([archive], encoders).find(posts)
    assert [best.url for best, *_ in findings] == [claim.url for claim in list_claims(archive)]
    with archive.connect() as db:
        assert (CLAIM_INDEX in read_claim_indexes(db).values()) == (state == "reindexed")
    assert read_version(archive.path) == (2 if state == "read-only" else FORMAT)
    assert archive.path.read_bytes() == content


def test_a_migrated_claim_is_corrected_although_its_digest_was_stale(tmp_path, fake_encoders):
    path = Path(shutil.copy(FORMAT_2 / "archive.sqlite", tmp_path))
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE claims SET digest = randomblob(8)")
    text = list_claims(Archive(path))[0].claim
    assert add_claims(Archive(path), [Claim(text, "True")], fake_encoders).corrected_count == 1


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:6000])


def overwrite_file(path):
    path.write_bytes(b"not a database" * 100)


def corrupt_values(path):
    with Archive(path).connect(write=True) as db:
        db.execute("UPDATE claims SET vector = x'00' WHERE number = 1")
        db.execute("UPDATE indexes SET spec = '{' WHERE kind = 'images'")


@pytest.mark.parametrize("damage", [truncate_file, overwrite_file, corrupt_values])
def test_a_damaged_user_archive_does_not_hide_the_shipped_one(
    damage, detector, tmp_path, monkeypatch
):
    user_path = Path(shutil.copy(FORMAT_2 / "archive.sqlite", tmp_path))
    damage(user_path)
    monkeypatch.setenv("GRAMUFEN_ARCHIVE", str(user_path))
    monkeypatch.setattr("gramufen.archive.database.SHIPPED_ARCHIVE", FORMAT_2 / "archive.sqlite")
    archives = open_archives(None)
    detector = Detector(detector.checkpoint, detector.device, detector.encoders, archives)
    verdict = detector.predict(WORDLESS_CLAIM, generate_scene(1))
    assert 0 < verdict.p_fake < 1
    assert verdict.fact_checks[0].publisher == "Example Checks"
    assert [match.id for match in verdict.matches] == ["scene1"]
    messages = [finding.summary for finding in verdict.findings if finding.is_search_gap]
    assert messages and not any(str(tmp_path) in message for message in messages)
    assert "Example Checks" in compute_coverage(archives).summary


def test_reading_writes_nothing(old_path):
    before = old_path.read_bytes()
    old_path.chmod(0o444)
    assert list_entries(Archive(old_path)) == ENTRIES
    assert (old_path.read_bytes(), list(old_path.parent.iterdir())) == (before, [old_path])


def test_a_migration_that_is_killed_loses_nothing(old_path):
    program = """
import os, pathlib, sys
from gramufen.archive.database import Archive
with Archive(pathlib.Path(sys.argv[1])).connect(write=True) as db:
    db.execute("PRAGMA cache_size = 1")
    db.execute("UPDATE photos SET keypoints = randomblob(1000000)")  # Spills into the file.
    os._exit(9)
"""
    before = old_path.read_bytes()
    assert run_python("-c", program, old_path).returncode == 9
    assert old_path.read_bytes() != before
    assert list_entries(Archive(old_path)) == ENTRIES
    assert old_path.read_bytes() == before


def test_newer_and_foreign_files_are_refused_and_left_alone(old_path, tmp_path):
    with closing(sqlite3.connect(old_path)) as db:
        db.execute("PRAGMA user_version = 99")
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as db:
        db.execute("CREATE TABLE notes (text)")
    generate_scene(0).save(tmp_path / "photo.jpg")
    for path, message in [
        (old_path, "format version 99"),
        (tmp_path / "other.sqlite", "not a gramufen archive"),
        (tmp_path / "photo.jpg", "not a gramufen archive"),
    ]:
        before = path.read_bytes()
        with pytest.raises(CheckpointError, match=message):
            Archive.create(path)
        assert path.read_bytes() == before


def test_a_directory_and_a_truncated_file_are_named_as_such(old_path, tmp_path):
    old_path.write_bytes(old_path.read_bytes()[:20_000])
    for path, message in (tmp_path, "it is a directory"), (old_path, "damaged or truncated"):
        with pytest.raises(CheckpointError, match=message):
            list_appearances(Archive.create(path))


def test_a_full_disk_is_named_and_undoes_the_migration(old_path):
    before = old_path.read_bytes()
    expect_error = pytest.raises(CheckpointError, match="the disk is full")
    with expect_error, Archive(old_path).connect(write=True) as db:
        db.execute("PRAGMA max_page_count = 1")  # SQLite's error is that of a full disk.
        db.execute("UPDATE photos SET keypoints = randomblob(1000000)")
    assert old_path.read_bytes() == before


@contextmanager
def drop_root_privileges():
    """File permissions do not apply to root."""
    before = os.getresuid()
    if os.geteuid() == 0:
        os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        os.setresuid(*before)


@pytest.mark.skipif(not hasattr(os, "setresuid"), reason="needs Linux's permissions")
@pytest.mark.parametrize(
    ("name", "file_mode", "directory_mode", "message"),
    [
        ("mine.sqlite", 0o000, 0o777, "no permission to read"),
        ("mine.sqlite", 0o444, 0o777, "the file is read-only"),
        ("mine.sqlite", 0o666, 0o555, "its directory is read-only"),
        ("new.sqlite", 0o666, 0o555, "its directory is read-only"),
        ("inner/new.sqlite", 0o666, 0o555, "its directory is read-only"),
    ],
)
def test_a_missing_permission_is_named(name, file_mode, directory_mode, message):
    with tempfile.TemporaryDirectory() as directory:  # Only its owner can reach `tmp_path`.
        Archive.create(Path(directory, "mine.sqlite")).path.chmod(file_mode)
        os.chmod(directory, directory_mode)
        with (
            pytest.raises((CheckpointError, WriteError), match=message),
            drop_root_privileges(),
            Archive.create(Path(directory, name)).connect(write=True) as db,
        ):
            db.execute("INSERT INTO indexes VALUES (9, '', '')")


def test_the_users_archive_is_searched_once_it_exists(tmp_path, monkeypatch):
    user_path = tmp_path / "new" / "user.sqlite"
    monkeypatch.setenv("GRAMUFEN_ARCHIVE", str(user_path))
    archives = open_archives(None)
    assert [archive.path for archive in archives] == [SHIPPED_ARCHIVE.resolve()]
    Archive.create(user_path)
    assert [archive.path for archive in archives] == [user_path, SHIPPED_ARCHIVE.resolve()]


def test_the_shipped_archive_has_links_and_no_pixels_or_wording():
    archive = Archive(SHIPPED_ARCHIVE)
    appearances = list_appearances(archive)
    assert read_version(SHIPPED_ARCHIVE) == FORMAT
    assert len(appearances) == 410
    assert all(appearance.url.startswith("https://") for appearance in appearances)
    with archive.connect() as db:
        assert db.execute("SELECT count(thumbnail) FROM photos").fetchone() == (0,)
        assert db.execute("SELECT count(claim), count(title) FROM claims").fetchone() == (0, 0)
