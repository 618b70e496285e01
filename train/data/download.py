"""Downloads a public corpus from its pinned commit into the cache."""

import shutil
from pathlib import Path

from filelock import FileLock

from gramufen.errors import InputError
from gramufen.pinned_files import DownloadError, download_pinned_files
from train.data.spec import Repository, Spec


def download_corpus(spec: Spec, repository: Repository, with_images: bool) -> Path:
    """Return the directory that holds the corpus's files, with each .zip file unpacked."""
    files = [*spec.files, *spec.image_files] if with_images else spec.files
    try:
        directory = download_pinned_files(
            repository.name, repository.commit, files, repository.folder
        )
    except DownloadError as error:
        raise InputError(
            f"The {spec.id} corpus: {error} Check the network connection, or pass --data a "
            "directory that holds a copy."
        ) from error
    with FileLock(directory / ".unpack.lock"):  # Under torchrun, every process gets here.
        for path in (directory / file.path for file in files):
            if path.suffix == ".zip" and not path.with_suffix("").exists():
                staging = path.with_suffix(".unpacking")
                shutil.unpack_archive(path, staging)
                staging.rename(path.with_suffix(""))
    return directory
