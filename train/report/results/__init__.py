"""Regenerates the tables of docs/results.md and docs/paper.md, training the runs they need."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch

from train.report.results import development, paper, shipped, weibo
from train.report.results.runs import ROOT, Runs

PAGES = [ROOT / "docs/results.md", ROOT / "docs/paper.md"]
TABLES = {
    "shipped": shipped.build_shipped_table,
    "fusion": shipped.build_fusion_table,
    "development": development.build_development_table,
    "twitter": paper.build_twitter_table,
    "ablations": paper.build_ablations_table,
    "alignment": paper.build_alignment_table,
    "weibo": weibo.build_text_encoder_table,
    "weibo-ced": weibo.build_weibo_ced_table,
}


def regenerate_tables(
    names: Sequence[str], data: Path | None, output_directory: Path, device: torch.device
) -> None:
    runs = Runs(data, output_directory.resolve(), device)
    for name in names:
        table = TABLES[name](runs)
        print(table)
        for page in PAGES:
            page.write_text(replace_table(page.read_text("utf-8"), name, table), "utf-8")


def replace_table(page: str, name: str, table: str) -> str:
    """Replace the text between the two markers for `name` in `page`."""
    pattern = rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)"
    return re.sub(pattern, lambda match: f"{match[1]}{table}\n{match[2]}", page, flags=re.DOTALL)
