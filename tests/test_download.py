import pytest
from huggingface_hub import constants

from gramufen import download
from gramufen.download import download_files
from tests.servers import serve_responses

COMMIT = "a" * 40


@pytest.fixture
def requested_paths(tmp_path, monkeypatch):
    """The requests that a local Hub receives. Both caches start empty."""
    paths = []

    def respond(method, path, body):
        paths.append(path)
        return 200, {"X-Repo-Commit": COMMIT, "ETag": '"1"'}, b"{}"

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setenv("GRAMUFEN_CACHE", str(tmp_path / "fallback"))
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    with serve_responses(respond) as url:
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield paths


def test_a_file_is_announced_and_downloaded_once(requested_paths, caplog):
    caplog.set_level("INFO", "gramufen.progress")
    for _ in range(2):
        directory = download_files("lab/model", COMMIT, ["config.json"])
        assert (directory / "config.json").read_text() == "{}"
    assert requested_paths == [f"/lab/model/resolve/{COMMIT}/config.json"] * 2  # HEAD, then GET.
    assert caplog.text.count("Downloading lab/model (config.json)") == 1
    assert not constants.HF_HUB_DISABLE_TELEMETRY


def test_a_read_only_cache_is_read_and_never_written(requested_paths, tmp_path, monkeypatch):
    preloaded = download_files("lab/model", "main", ["config.json"])
    cached_paths = sorted((tmp_path / "hub").rglob("*"))
    monkeypatch.setattr(download, "is_writable", lambda path: path.name == "fallback")
    assert download_files("lab/model", "main", ["config.json"]) == preloaded
    directory = download_files("lab/model", COMMIT, ["config.json", "tokenizer.json"])
    assert directory.is_relative_to(tmp_path / "fallback")
    assert {path.name for path in directory.iterdir()} == {"config.json", "tokenizer.json"}
    assert sorted((tmp_path / "hub").rglob("*")) == cached_paths


def test_without_any_writable_cache_a_temporary_one_is_used(requested_paths, tmp_path):
    for name in "hub", "fallback":
        (tmp_path / name).write_text("A file, in which not even root can create a directory.")
    assert (download_files("lab/model", COMMIT, ["config.json"]) / "config.json").is_file()
