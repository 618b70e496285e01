"""Tesseract's language models (tessdata_fast), from conda-forge's build of Tesseract."""

import logging
import shutil
import sys
import tempfile
import time
from pathlib import Path
from threading import Lock

from filelock import FileLock
from huggingface_hub import constants

from gramufen.download import choose_asset_directory, get_asset_directory
from gramufen.preprocessing.ocr.scripts import LANGUAGES
from gramufen.process import progress_logger

# Only the package's data files are used, so this one build serves every platform.
PACKAGE = "linux-64/tesseract-5.5.3-h7618cdf_0.conda"
PACKAGE_SHA256 = "62ccb114986026a75329b3060f1a77327a699644c8fb5aed322c14fd949b5273"
ASSET_NAME = "tessdata-5.5.3"
FILE_NAMES = tuple(f"{language}.traineddata" for language in LANGUAGES)
RETRY_INTERVAL_SECONDS = 600
FAILURE_MESSAGE = (
    "The OCR language data could not be downloaded from conda-forge, so only Latin scripts, "
    "Chinese and Japanese are read in images. To work offline, copy these files of tessdata_fast "
    "into %s: %s. The error was: %s"
)

logger = logging.getLogger(__name__)


class LanguageData:
    """Finds the language models in the cache, or downloads them. Thread-safe."""

    def __init__(self, url: str | None = None, sha256: str = PACKAGE_SHA256) -> None:
        """`url` is that of a conda package with the hash `sha256`; by default, of PACKAGE."""
        self.url = url
        self.sha256 = sha256
        self._lock = Lock()
        self._retry_time = 0.0

    def get_directory(self) -> Path | None:
        """The directory of the models, or None after logging why they are unavailable."""
        if _is_complete(directory := get_asset_directory(ASSET_NAME)):
            return directory
        directory = choose_asset_directory(ASSET_NAME)
        with self._lock:
            if not _is_complete(directory) and time.monotonic() >= self._retry_time:
                try:
                    self._download(directory)
                except (OSError, ValueError) as error:  # Pooch raises ValueError for a wrong hash.
                    self._retry_time = time.monotonic() + RETRY_INTERVAL_SECONDS
                    logger.warning(FAILURE_MESSAGE, directory, ", ".join(FILE_NAMES), error)
        return directory if _is_complete(directory) else None

    def _download(self, directory: Path) -> None:
        if constants.HF_HUB_OFFLINE:
            raise ConnectionError("HF_HUB_OFFLINE is set")
        import pooch
        from rattler import Channel
        from rattler.package_streaming import extract

        pooch.get_logger().setLevel(logging.ERROR)
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / ".lock"), tempfile.TemporaryDirectory(dir=directory) as temporary:
            if _is_complete(directory):  # Another process has downloaded it.
                return
            progress_logger.info("Downloading the OCR language data (181 MB), once.")
            url = self.url or Channel("conda-forge").base_url + PACKAGE
            package_path = pooch.retrieve(
                url, self.sha256, Path(url).name, temporary, progressbar=sys.stderr.isatty()
            )
            extract(Path(package_path), package_directory := Path(temporary, "package"))
            for name in FILE_NAMES:
                shutil.move(package_directory / "share/tessdata" / name, directory / name)


def _is_complete(directory: Path) -> bool:
    return all((directory / name).is_file() for name in FILE_NAMES)
