"""A run's output directory, which holds a whole checkpoint or none, even if the run is killed."""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from gramufen.classifier.checkpoint import (
    CONFIG_FILE,
    TUNED_BACKBONE_DIRECTORY,
    VOCABULARY_FILE,
    WEIGHTS_FILE,
)
from gramufen.errors import InputError

METRICS, RECIPE, RECORD = "metrics.json", "recipe.json", "run.json"
CARD, CHARTS = "README.md", "charts"
CHECKPOINT_FILES = {CONFIG_FILE, WEIGHTS_FILE, VOCABULARY_FILE, TUNED_BACKBONE_DIRECTORY}
RUN_FILES = CHECKPOINT_FILES | {METRICS, RECIPE, RECORD, CARD, CHARTS}


def get_work_directory(output_directory: Path) -> Path:
    """The directory of an unfinished run's state."""
    return output_directory.with_name(f".{output_directory.name}.unfinished")


def check_destination(directory: Path, quick: bool) -> None:
    """Raise InputError if a run would replace other files, or a quick run a full one."""
    backup = get_work_directory(directory) / "replaced"
    if not directory.exists() and backup.exists():
        backup.rename(directory)  # A run was killed between the renames of `replace_directory`.
    if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
        return
    advice = "Write to an empty directory."
    try:
        was_quick = json.loads((directory / CONFIG_FILE).read_bytes())["quick"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{directory} holds something other than a checkpoint. {advice}") from None
    if quick and not was_quick:
        raise InputError(f"{directory} holds a full run, which --quick must not replace. {advice}")


@contextmanager
def replace_directory(directory: Path) -> Iterator[Path]:
    """Yield a staging directory that then replaces `directory`. Files that the user added stay."""
    work_directory = get_work_directory(directory)
    staging, backup = work_directory / "staging", work_directory / "replaced"

    def list_run_files(parent: str, _names: list[str]) -> Collection[str]:
        return RUN_FILES if Path(parent) == directory else ()

    for stale in staging, backup:
        shutil.rmtree(stale, ignore_errors=True)
    if directory.exists():
        shutil.copytree(directory, staging, symlinks=True, ignore=list_run_files)
    staging.mkdir(parents=True, exist_ok=True)
    yield staging
    if directory.exists():
        directory.rename(backup)
    staging.rename(directory)
    shutil.rmtree(work_directory)
