"""Word accuracy of OCR in the scripts that Tesseract reads. Needs Chromium and the Noto fonts.

python -m benchmarks.scripts [--split test]

The posts in scripts.tsv are model-written. The two splits share no post, seed or app layout.
"""

import argparse
import csv
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import pages
from benchmarks.image_text import DOC_PATH, Trial, compute_recall, run_trial
from benchmarks.markdown import format_table, write_table
from tests.screenshots import Rendered

FONTS = {
    "Arabic": ["Noto Sans Arabic", "Noto Naskh Arabic", "DejaVu Sans"],
    "Persian": ["Noto Sans Arabic", "Noto Naskh Arabic", "DejaVu Sans"],
    "Cyrillic": ["Noto Sans", "Liberation Sans", "Noto Serif"],
    "Devanagari": ["Noto Sans Devanagari", "Noto Serif Devanagari", "FreeSans"],
    "Bengali": ["Noto Sans Bengali", "Noto Serif Bengali"],
    "Tamil": ["Noto Sans Tamil", "Noto Serif Tamil"],
    "Korean": ["Noto Sans CJK KR", "Noto Serif CJK KR"],
    "Thai": ["Noto Sans Thai", "Noto Looped Thai", "Noto Serif Thai"],
    "Greek": ["Noto Sans", "Liberation Sans", "Noto Serif"],
    "Hebrew": ["Noto Sans Hebrew", "Liberation Sans", "Noto Serif Hebrew"],
    "Vietnamese": ["Noto Sans", "Liberation Sans", "Noto Serif"],
}


def render_posts(split: str, repeat_count: int) -> Iterator[tuple[str, str, Rendered, bytes]]:
    """The script, text, rendering and file of each post in `split`, `repeat_count` times."""
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["split"] == split]
    rng = random.Random(split)
    apps = pages.HELD_OUT_APPS if split == "test" else pages.TUNING_APPS
    with pages.launch_chromium() as browser:
        for row in rows * repeat_count:
            fonts = FONTS.get(row["script"], ["Noto Sans"])
            rendered = pages.render_page(browser, rng.choice(apps), row["text"], None, rng, fonts)
            yield row["script"], row["text"], rendered, pages.encode_as_shared(rendered.image, rng)


def summarize_trials(name: str, trials: list[Trial]) -> list[Any]:
    return [
        name,
        len(trials),
        f"{compute_recall(trials, 'text'):.1%}",
        f"{compute_recall(trials, 'search_text'):.1%}",
        sum(trial.media.ocr.has_unread_text for trial in trials),
        round(1000 * median(trial.seconds for trial in trials)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["tuning", "test"], default="test")
    parser.add_argument("--repeat-count", type=int, default=2, help="renderings of each post")
    options = parser.parse_args()

    groups: dict[str, list[Trial]] = {script: [] for script in FONTS}
    unsupported: list[Trial] = []
    for script, text, rendered, content in render_posts(options.split, options.repeat_count):
        groups.get(script, unsupported).append(run_trial(text, rendered, content))
    trials = [trial for group in groups.values() for trial in group]
    groups["All"] = trials
    groups["All light"] = [trial for trial in trials if not trial.is_dark]
    groups["All dark"] = [trial for trial in trials if trial.is_dark]
    groups["All recompressed"] = [trial for trial in trials if trial.is_recompressed]
    groups["Six unsupported scripts"] = unsupported
    header = ["Script", "Screenshots", "Read", "Searched", "Reported unread", "Median CPU ms"]
    rows = [summarize_trials(*group) for group in groups.items()]
    if options.split == "test":
        write_table(DOC_PATH, "scripts", header, rows)
    else:
        print(format_table(header, rows))


if __name__ == "__main__":
    main()
