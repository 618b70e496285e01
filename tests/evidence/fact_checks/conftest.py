import pytest

from gramufen.archive.database import Archive


@pytest.fixture
def archive(tmp_path):
    return Archive.create(tmp_path / "desk.sqlite")
