"""Writes benchmark results into the tables of a Markdown document."""

from collections.abc import Iterable, Sequence
from pathlib import Path

END_MARKER = "<!-- end -->"


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table. Cells are converted with `str`."""

    def format_row(cells: Sequence[object]) -> str:
        if len(cells) != len(header):
            raise ValueError(f"row {cells!r} has {len(cells)} cells, expected {len(header)}")
        return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([format_row(header), "|" + "---|" * len(header), *map(format_row, rows)])


def write_table(
    doc_path: str | Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Replace the text between `<!-- table: name -->` and the next `<!-- end -->` in `doc_path`.

    The table is also printed, first, so that a missing marker loses no measurement.
    """
    table = format_table(header, rows)
    print(table, end="\n\n")
    path = Path(doc_path)
    start_marker = f"<!-- table: {name} -->"
    before, _, rest = path.read_text(encoding="utf-8").partition(start_marker)
    _, end_marker, after = rest.partition(END_MARKER)
    if not end_marker:
        raise ValueError(f"{path} has no {start_marker} followed by {END_MARKER}")
    path.write_text(f"{before}{start_marker}\n\n{table}\n\n{end_marker}{after}", encoding="utf-8")
