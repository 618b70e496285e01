"""The paper's Weibo tables beside ours. Only the text of its corpus is public."""

from train.data.selection import select_posts
from train.recipe import load_recipe
from train.report.results.rows import (
    build_baseline_rows,
    build_measured_row,
    build_quoted_rows,
    format_paper_table,
)
from train.report.results.runs import Runs
from train.report.tables import format_interval


def build_text_encoder_table(runs: Runs) -> str:
    recipe = load_recipe("weibo-paper").to_text_only().override({"corpora": ["weibo-text"]})
    no_graph = recipe.override({"model.graph_layers": 0, "text.stop_after": 8})
    with_graph = [run["weibo-test"] for run in runs.run_seeds("weibo", recipe)]
    without_graph = [run["weibo-test"] for run in runs.run_seeds("weibo-no-graph", no_graph)]
    (corpus,) = select_posts([runs.read_corpus("weibo-text")], recipe)
    rows = [
        *build_baseline_rows(corpus),
        *build_quoted_rows("Text", 13),
        build_measured_row("**Text: `weibo-paper`**", with_graph),
        build_measured_row("Text: the same without the graph", without_graph),
        *build_quoted_rows("Image", 15),
        *build_quoted_rows("Joint", 17),
    ]
    accuracy = format_interval(with_graph[0], "accuracy")
    return f"{format_paper_table(rows)}\n\n95% interval on the accuracy of seed 0: {accuracy}."


def build_weibo_ced_table(runs: Runs) -> str:
    settings = {
        "corpora": ["weibo-ced"],
        "validation": {"fold_count": 2, "folds": [1, 2]},
        "model.image_backbone": load_recipe("twitter-reproduction").model.image_backbone,
        "image.amp": True,
        "image.epochs": 1,
        "image.keep": "last",
        "joint.keep": "last",
        "joint.parts.image_backbone.lr": 0,
    }
    (run,) = runs.run_recipe("weibo-ced", load_recipe("weibo-paper").override(settings)).values()
    scores = {"Text": run["text"], "Image": run["image"], "Joint": run}
    rows = [build_measured_row(title, [metrics]) for title, metrics in scores.items()]
    interval = format_interval(run, "auc")
    return f"{format_paper_table(rows)}\n\n95% interval on the joint AUC: {interval}."
