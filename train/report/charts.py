"""A run's charts: Figures 5 to 8 of the paper, a confusion matrix and a reliability diagram."""

import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from train.data.corpus import Corpus
from train.fit.folds import Fold
from train.report.evaluation import Metrics

PANELS_PER_ROW = 4


def draw_charts(
    directory: Path, corpora: Sequence[Corpus], folds: Sequence[Fold], scored: Mapping[str, Metrics]
) -> None:
    directory.mkdir(exist_ok=True)
    charts = {
        "learning-curves": _plot_learning_curves(folds),
        "lengths": _plot_lengths(corpora),
        "confusion": _plot_confusion(scored),
        "reliability": _plot_reliability(scored),
    }
    for name, figure in charts.items():
        with warnings.catch_warnings(action="ignore"):  # The font may lack a table name's script.
            figure.savefig(directory / f"{name}.png", dpi=80, metadata={"Software": None})


def _create_panels(titles: Sequence[str], xlabel: str, ylabel: str) -> Figure:
    columns = min(len(titles), PANELS_PER_ROW)
    rows = math.ceil(len(titles) / columns)
    figure = Figure(figsize=(4 * columns, 3.6 * rows), layout="constrained")
    for index, title in enumerate(titles, start=1):
        axes = figure.add_subplot(rows, columns, index, xlabel=xlabel, ylabel=ylabel)
        axes.set_title(title, parse_math=False)
    return figure


def _plot_learning_curves(folds: Sequence[Fold]) -> Figure:
    stages = list(folds[0].history)
    figure = _create_panels([f"{stage} stage" for stage in stages], "epoch", "loss")
    for axes, stage in zip(figure.axes, stages, strict=True):
        for fold in folds:
            history = fold.history[stage]
            epochs = range(1, len(history) + 1)
            axes.plot(epochs, [epoch["train_loss"] for epoch in history], "C0.-")
            axes.plot(epochs, [epoch["validation_loss"] for epoch in history], "C1.--")
        axes.legend(["training", "validation"])
    return figure


def _plot_lengths(corpora: Sequence[Corpus]) -> Figure:
    figure = _create_panels([corpus.name for corpus in corpora], "words", "training posts")
    for axes, corpus in zip(figure.axes, corpora, strict=True):
        posts = corpus.select_split("train", "validation")
        lengths = [[len(p.tokens) for p in posts if p.label == label] for label in ("real", "fake")]
        axes.hist(lengths, bins=25, label=["real", "fake"])
        axes.legend()
    return figure


def _plot_confusion(scored: Mapping[str, Metrics]) -> Figure:
    figure = _create_panels(list(scored), "predicted", "labelled")
    for axes, metrics in zip(figure.axes, scored.values(), strict=True):
        real, fake = metrics["real"], metrics["fake"]
        counts = [
            [real["right"], real["posts"] - real["right"]],
            [fake["posts"] - fake["right"], fake["right"]],
        ]
        axes.imshow(counts, cmap="Blues", vmin=0, vmax=1.5 * metrics["posts"])
        axes.set_xticks([0, 1], ["real", "fake"])
        axes.set_yticks([0, 1], ["real", "fake"])
        for row, column in (0, 0), (0, 1), (1, 0), (1, 1):
            axes.text(column, row, f"{counts[row][column]:,}", ha="center", va="center")
    return figure


def _plot_reliability(scored: Mapping[str, Metrics]) -> Figure:
    figure = _create_panels(list(scored), "predicted probability of fake", "share labelled fake")
    for axes, metrics in zip(figure.axes, scored.values(), strict=True):
        predicted, observed, _ = zip(*metrics["reliability"], strict=True)
        axes.plot([0, 1], [0, 1], "k:")
        axes.plot(predicted, observed, "o-")
    return figure
