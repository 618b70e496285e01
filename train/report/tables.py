"""Metrics as Markdown tables, for the terminal, the model card and the results page."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import mean, stdev
from typing import Any

from train.report.evaluation import Metrics

PAPER_COLUMNS = ["Accuracy", "Fake P", "Fake R", "Fake F1", "Real P", "Real R", "Real F1", "AUC"]
COMPARED_METRICS = {"auc": "AUC", "accuracy": "accuracy"}  # The first that is defined decides.


def format_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(format_cell, line))} |" for line in lines)


def format_cell(value: Any) -> str:
    """A list with one figure per seed becomes their mean and standard deviation."""
    if isinstance(value, list):
        if len(value) > 1 and None not in value:
            return f"{mean(value):.3f} ± {stdev(value):.3f}"
        value = value[0]
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else " ".join(str(value).split()).replace("|", "\\|")


def get_paper_columns(metrics: Metrics) -> list[float | None]:
    columns = [metrics["accuracy"]]
    for label in "fake", "real":
        columns += [metrics[label][name] for name in ("precision", "recall", "f1")]
    return [*columns, metrics["auc"]]


def format_interval(metrics: Metrics, name: str) -> str:
    bounds = metrics["intervals"].get(name)
    return f"{bounds[0]:.2f} to {bounds[1]:.2f}" if bounds else "undefined"


def format_headline(metrics: Metrics) -> str:
    line = f"{metrics['posts']:,} posts, accuracy {metrics['accuracy']:.3f}"
    line += f" ({format_interval(metrics, 'accuracy')})"
    if "combined" in metrics.get("fold_auc", {}):
        return f"{line}, AUC {metrics['fold_auc']['combined']:.3f} (mean over the folds)"
    return line if metrics["auc"] is None else f"{line}, AUC {metrics['auc']:.3f}"


def format_score_table(metrics: Metrics) -> str:
    rows = {"All that is given": metrics, "Without duplicates": metrics["without_duplicates"]}
    if "image" in metrics and "text" in metrics:
        rows |= {"Text alone": metrics["text"], "Image alone": metrics["image"]}
    return format_table(
        ["Score", "Posts", *PAPER_COLUMNS, "Calibration error"],
        (
            [
                name,
                row_metrics["posts"],
                *get_paper_columns(row_metrics),
                row_metrics["calibration_error"],
            ]
            for name, row_metrics in rows.items()
        ),
    )


def format_summary(metrics: Metrics) -> str:
    answered = metrics["answered"]
    groups = f"{metrics['images']:,} images" if metrics["images"] else "texts"
    text = (
        f"{metrics['fake']['posts']:,} fake and {metrics['real']['posts']:,} real posts. 95% "
        f"intervals, resampling the {groups}: accuracy {format_interval(metrics, 'accuracy')}, AUC "
        f"{format_interval(metrics, 'auc')}. "
        f'The label is not "unsure" for {answered["share"]:.1%}'
    )
    if answered["accuracy"] is not None:
        text += f", and right for {answered['accuracy']:.1%} of those"
    if answered["real_called_fake"] is not None:
        text += f'; {answered["real_called_fake"]:.1%} of real posts are called "fake"'
    return text + "."


def format_comparison_report(subject: str, comparisons: Mapping[str, Metrics]) -> str:
    """A table of `subject` against each baseline, and a sentence on which is better."""
    rows, findings = [], []
    for baseline, comparison in comparisons.items():
        titles = {name: title for name, title in COMPARED_METRICS.items() if name in comparison}
        for name, title in titles.items():
            ours, theirs = comparison[name]["ours"], comparison[name]["theirs"]
            low, high = comparison[name]["interval"]
            difference = f"{ours - theirs:+.3f} ({low:+.3f} to {high:+.3f})"
            rows.append([baseline, comparison["posts"], title, ours, theirs, difference])
        name, title = next(iter(titles.items()))
        findings.append(
            f"By {title}, {subject} is {_describe_difference(comparison[name])} {baseline}."
        )
    header = ["Against", "Posts", "Metric", subject, "The other", "Difference (95% interval)"]
    return f"{format_table(header, rows)}\n\n{' '.join(findings)}"


def format_held_out_report(metrics: Metrics) -> str:
    """A run's comparison with its baselines, and with chance."""
    report = format_comparison_report("this run", metrics["compared"])
    if is_at_chance(metrics):
        report += (
            f" It is no better than chance: its AUC lies from {format_interval(metrics, 'auc')}."
        )
    return report


def is_at_chance(metrics: Metrics) -> bool:
    return "auc" in metrics["intervals"] and metrics["intervals"]["auc"][0] <= 0.5


def _describe_difference(comparison: Metrics) -> str:
    low, high = comparison["interval"]
    if low > 0:
        return "better than"
    if high < 0:
        return "no better, and clearly worse, than"
    if comparison["ours"] > comparison["theirs"]:
        return "ahead of, but not clearly better than,"
    return "no better than"


def format_evaluation_report(name: str, metrics: Metrics) -> str:
    parts = [f"## {name}", format_summary(metrics), format_score_table(metrics)]
    if events := metrics["events"]:
        rows = (
            [event, row_metrics["posts"], row_metrics["accuracy"], row_metrics["auc"]]
            for event, row_metrics in events.items()
        )
        parts.append(format_table(["Event", "Posts", "Accuracy", "AUC"], rows))
    return "\n\n".join(parts) + "\n"
