import hashlib
import io
import zipfile

import pytest

from gramufen import InputError, pinned_files
from tests.servers import serve_responses
from train.data.source import Source

POSTS = b"text,label,image\na shark,fake,\na meeting,real,\n"
RAW = f"/owner/corpus/raw/{'a' * 40}/data"


def build_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("inner/photo.txt", "pixels")
    return buffer.getvalue()


@pytest.fixture
def github(tmp_path, monkeypatch):
    """Yields the spec's path, the requested file names, and faulty responses to send first."""
    images = build_zip()
    blob = hashlib.sha1(b"blob %d\0" % len(images) + images).hexdigest()
    (tmp_path / "corpus.toml").write_text(
        f"""
        repository = {{ name = "owner/corpus", commit = "{"a" * 40}", folder = "data" }}
        development = true
        columns = {{ text = "text", label = "label" }}
        labels = {{ fake = ["fake"], real = ["real"] }}
        files = [{{ path = "all posts.csv", sha256 = "{hashlib.sha256(POSTS).hexdigest()}" }}]
        image_files = [{{ path = "images.zip", git_blob = "{blob}" }}]
        """
    )
    files = {f"{RAW}/all%20posts.csv": POSTS, f"{RAW}/images.zip": images}
    requested, faults = [], {}

    def respond(_, path, __):
        requested.append(path.rpartition("/")[2])
        wrong = faults.get(requested[-1])
        return wrong.pop() if wrong else (200, {}, files[path])

    monkeypatch.setenv("GRAMUFEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pinned_files, "RETRY_COUNT", 1)
    monkeypatch.setattr("time.sleep", lambda _: None)
    with serve_responses(respond) as address:
        monkeypatch.setenv("GRAMUFEN_GITHUB", address)
        yield str(tmp_path / "corpus.toml"), requested, faults


def test_only_what_is_needed_and_missing_is_fetched(github):
    spec, requested, _ = github
    assert len(Source().read_corpus(spec, with_images=False).posts) == 2
    assert requested == ["all%20posts.csv"]
    for _ in range(2):
        directory = Source().get_directory(spec)
    assert requested == ["all%20posts.csv", "images.zip"]
    assert (directory / "images/inner/photo.txt").read_text() == "pixels"


@pytest.mark.parametrize("name", ["all%20posts.csv", "images.zip"])
@pytest.mark.parametrize(
    "fault",
    [(200, {}, POSTS[:20]), (200, {"Content-Length": 999}, POSTS[:20]), (503, {}, b"")],
    ids=["wrong content", "cut off", "unavailable"],
)
def test_a_bad_download_is_retried_and_never_kept(github, tmp_path, name, fault):
    spec, requested, faults = github
    faults[name] = [fault] * 3
    with pytest.raises(InputError, match="could not be downloaded"):
        Source().read_corpus(spec)
    assert requested.count(name) == 2
    assert all(path.read_bytes() != POSTS[:20] for path in (tmp_path / "cache").rglob("*.[cz]*"))
    assert len(Source().read_corpus(spec).posts) == 2
    assert requested.count(name) == 4 and len(requested) == 5


def test_a_file_damaged_in_the_cache_is_fetched_again(github):
    spec, _, _ = github
    (Source().get_directory(spec) / "all posts.csv").write_bytes(POSTS[:30])
    assert len(Source().read_corpus(spec).posts) == 2
