"""Each post's prediction by one or two checkpoints, as a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gramufen.batch.writers import get_writer
from gramufen.errors import InputError
from gramufen.storage import write_atomically
from train.report.evaluation import ScoredExample

POST_COLUMNS = ["set", "id", "label"]
COLUMNS = ["prediction", "p_fake", "p_fake_text", "p_fake_image"]
SUFFIXES = (".csv", ".tsv")


def check_predictions_file(path: Path) -> None:
    """Refuse, before any work, a file that is not an earlier table of predictions."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"--predictions must end in {' or '.join(SUFFIXES)}.")
    if path.exists():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            header = file.readline(1000).replace("\t", ",")
        if not header.startswith(",".join(POST_COLUMNS + COLUMNS)):
            raise InputError(f"{path} holds something other than predictions. Choose another name.")


def write_predictions(path: Path, sets: Mapping[str, Sequence[Sequence[ScoredExample]]]) -> None:
    """`sets` holds each checkpoint's predictions by set. A second one's columns end in `_other`."""
    lines = []
    for name, (scored_examples, *others) in sets.items():
        other_predictions = [{scored.post: scored for scored in other} for other in others]
        for scored in scored_examples:
            line = [name, scored.post.id, scored.post.label, *_format_cells(scored)]
            for other in other_predictions:
                line += _format_cells(other.get(scored.post))
            lines.append(line)
    columns = POST_COLUMNS + COLUMNS + [f"{column}_other" for column in COLUMNS if others]
    with write_atomically(path) as temporary_path:
        get_writer(path)(temporary_path, columns, lines, ())


def _format_cells(scored: ScoredExample | None) -> list[object]:
    if scored is None:
        return [None] * len(COLUMNS)
    prediction = scored.prediction
    scores = prediction.p_fake, prediction.p_fake_text, prediction.p_fake_image
    return [prediction.label, *(None if p is None else round(p, 6) for p in scores)]
