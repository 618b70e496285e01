import hashlib
import io
import logging
import tarfile

import pytest
from huggingface_hub import constants

from gramufen.preprocessing.media import ImagePreprocessor
from gramufen.preprocessing.ocr.language_data import FILE_NAMES, LanguageData
from tests.preprocessing.test_media import CASES
from tests.servers import serve_responses


@pytest.fixture(autouse=True)
def use_empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)


@pytest.fixture
def package():
    """The URL and SHA-256 of a conda package on loopback, and the paths that were requested."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for name in (*FILE_NAMES, "unused.traineddata"):
            archive.addfile(tarfile.TarInfo(f"share/tessdata/{name}"))
    content = buffer.getvalue()
    paths = []
    with serve_responses(lambda _, path, __: paths.append(path) or (200, {}, content)) as url:
        yield f"{url}/tesseract-1-0.tar.bz2", hashlib.sha256(content).hexdigest(), paths


def test_download_is_announced_and_cached(package, caplog):
    url, sha256, paths = package
    with caplog.at_level(logging.INFO, "gramufen.progress"):
        directory = LanguageData(url, sha256).get_directory()
    assert {path.name for path in directory.iterdir()} - {".lock"} == set(FILE_NAMES)
    assert "Downloading the OCR language data" in caplog.text
    assert LanguageData(url, sha256).get_directory() == directory and len(paths) == 1


def test_package_with_another_hash_is_rejected_and_not_requested_again(package, tmp_path):
    url, _, paths = package
    language_data = LanguageData(url, "0" * 64)
    assert (language_data.get_directory(), language_data.get_directory()) == (None, None)
    assert len(paths) == 1 and not list(tmp_path.rglob("*.traineddata"))


def test_offline_script_is_unread_with_one_warning(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    ocr = ImagePreprocessor.create_default().preprocess(CASES / "script_ru.png").ocr
    assert (ocr.post_text, ocr.search_text, ocr.has_unread_text) == (None, None, True)
    [message] = caplog.messages
    assert str(tmp_path) in message and "rus.traineddata" in message
