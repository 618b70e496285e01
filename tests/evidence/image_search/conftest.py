import pytest

from gramufen.archive.database import Archive
from gramufen.archive.images.appearance import Appearance
from gramufen.archive.images.fingerprint import fingerprint_file
from gramufen.archive.images.store import add_appearance
from gramufen.evidence.image_search.finder import SeenBeforeFinder
from gramufen.model.config import Backbone
from gramufen.preprocessing.post import preprocess_post


@pytest.fixture
def archive(tmp_path, resnet):
    """A random encoder makes every image a candidate, so verification decides."""
    return Archive.create(tmp_path / "archive.sqlite", Backbone(id=str(resnet)))


@pytest.fixture
def add_entry(archive, encoders):
    def add_entry(entry_id, source, archive=archive, **fields):
        fingerprint = fingerprint_file(source, encoders.get_image_encoder(archive.encoder))
        add_appearance(archive, Appearance(entry_id, **fields), fingerprint)

    return add_entry


@pytest.fixture
def find_matches(archive, encoders):
    def find_matches(source, archives=(archive,)):
        (findings,) = SeenBeforeFinder(archives, encoders).find([preprocess_post(None, source)])
        return findings

    return find_matches
