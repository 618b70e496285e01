"""The paper's Twitter tables beside its reproduction, and the ablations: docs/paper.md."""

from functools import cache
from typing import NamedTuple

from train.data.selection import select_posts
from train.recipe import DIRECTORY, load_recipe
from train.report.evaluation import Metrics
from train.report.results.rows import (
    build_baseline_rows,
    build_measured_row,
    build_quoted_rows,
    format_paper_table,
)
from train.report.results.runs import Runs
from train.report.results.stages import StagedRuns
from train.report.tables import format_interval, format_table

REPRODUCTION = "twitter-reproduction"


class Variant(NamedTuple):
    title: str
    seeds: int = 3


VARIANTS = {  # The reproduction, and each file in recipes/ablations.
    REPRODUCTION: Variant(f"`{REPRODUCTION}`"),
    "no-graph": Variant("No graph"),
    "window-2": Variant("Window 2"),
    "window-8": Variant("Window 8"),
    "no-similarity": Variant("No similarity loss"),
    "learning-encoder": Variant("Joint text encoder at 1e-3"),
    "contrastive": Variant("Contrastive loss"),
    "contrastive-learning-encoder": Variant("Contrastive loss, joint text encoder at 1e-3"),
    "all-posts": Variant("Every post in every epoch", seeds=1),  # Five times the cost.
    "default-backbones": Variant("On the default's backbones"),
}
SIMILARITY_VARIANTS = (
    "no-similarity",
    REPRODUCTION,
    "learning-encoder",
    "contrastive",
    "contrastive-learning-encoder",
)


def build_twitter_table(runs: Runs) -> str:
    recipe = load_recipe(REPRODUCTION)
    (corpus,) = select_posts([runs.read_corpus("mediaeval2016", recipe)], recipe)
    rows = build_baseline_rows(corpus)
    for stage, number in ("text", 6), ("image", 8), ("joint", 10):
        modality = stage.title()
        rows += build_quoted_rows(modality, number)
        rows.append(
            build_measured_row(
                f"**{modality}: `{REPRODUCTION}`**", _get_test_metrics(runs, REPRODUCTION, stage)
            )
        )
        on_default = _get_test_metrics(runs, "default-backbones", stage)
        rows.append(build_measured_row(f"{modality}: on the default's backbones", on_default))
    joint = _get_test_metrics(runs, REPRODUCTION, "joint")
    distinct = [test["without_duplicates"] for test in joint]
    rows.append(build_measured_row(f"Joint: `{REPRODUCTION}`, without duplicates", distinct))
    intervals = "; ".join(format_interval(test, "accuracy") for test in joint)
    note = f"95% interval on the joint accuracy, seed by seed: {intervals}."
    return f"{format_paper_table(rows)}\n\n{note}"


def build_ablations_table(runs: Runs) -> str:
    rows = []
    for name in VARIANTS:
        seeds = _run_seeds(runs, name)
        row = [
            VARIANTS[name].title,
            len(seeds),
            [run["joint"]["validation"]["accuracy"] for run in seeds],
        ]
        for stage in "joint", "text":
            row.append([run[stage]["test"]["accuracy"] for run in seeds])
            row.append([run[stage]["test"]["auc"] for run in seeds])
        rows.append(row)
    tests = ["Test accuracy", "Test AUC", "Text: test accuracy", "Text: test AUC"]
    return format_table(["Model", "Seeds", "Validation accuracy", *tests], rows)


def build_alignment_table(runs: Runs) -> str:
    columns = {
        "Retrieval, training": ("train", "retrieval_accuracy"),
        "Retrieval, validation": ("validation", "retrieval_accuracy"),
        "Chance, validation": ("validation", "chance"),
        "First component": ("train", "first_component"),
    }
    rows = []
    for name in SIMILARITY_VARIANTS:
        seeds = [run["joint"]["alignment"] for run in _run_seeds(runs, name)]
        figures = [[seed[part][key] for seed in seeds] for part, key in columns.values()]
        rows.append([VARIANTS[name].title, len(seeds), *figures])
    return format_table(["Model", "Seeds", *columns], rows)


def _get_test_metrics(runs: Runs, name: str, stage: str) -> list[Metrics]:
    return [run[stage]["test"] for run in _run_seeds(runs, name)]


def _run_seeds(runs: Runs, name: str) -> list[Metrics]:
    recipe = load_recipe(
        name if name == REPRODUCTION else str(DIRECTORY / f"ablations/{name}.toml")
    )
    seeds = range(VARIANTS[name].seeds)
    return [_create_staged_runs(runs).run(recipe.override({"seed": seed})) for seed in seeds]


@cache
def _create_staged_runs(runs: Runs) -> StagedRuns:
    corpus = runs.read_corpus("mediaeval2016", load_recipe(REPRODUCTION))
    return StagedRuns(corpus, runs.output_directory / REPRODUCTION, runs.device)
