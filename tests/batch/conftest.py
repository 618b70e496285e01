import csv
from pathlib import Path

import pytest

from gramufen import cli
from tests.batch.scripted import ScriptedDetector, extract_scripted_features

SMALL_CHECKPOINT = Path(__file__).parents[1] / "fixtures/format1/vocabulary"


@pytest.fixture(scope="session")
def empty_archive(tmp_path_factory):
    from gramufen.archive.database import Archive

    return Archive.create(tmp_path_factory.mktemp("archive") / "empty.sqlite").path


@pytest.fixture
def scripted_detector(monkeypatch):
    detector = ScriptedDetector()
    monkeypatch.setattr("gramufen.cli.score.load_detector", lambda args: detector)
    monkeypatch.setattr("gramufen.batch.score.extract_features", extract_scripted_features)
    return detector


@pytest.fixture
def run_score(scripted_detector, tmp_path):
    """Runs `gramufen score` on a table, or on the lines of a CSV file."""

    def run_command(table, out="out.csv", *options):
        if isinstance(table, list):
            (tmp_path / "in.csv").write_bytes("\n".join(table).encode())
            table = tmp_path / "in.csv"
        cli.main(["score", str(table), "-o", str(tmp_path / out), *options])
        return tmp_path / out

    return run_command


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
