"""The summary of a scored table: its assessments and, against the user's labels, metrics."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from gramufen.batch.results import join_results
from gramufen.inputs.tables.labels import Truth
from gramufen.inputs.tables.options import MAX_LISTED_CHOICES
from gramufen.inputs.tables.table import Table


@dataclass(frozen=True)
class Metric:
    name: str
    value: float
    description: str


@dataclass(frozen=True)
class Evaluation:
    metrics: list[Metric]
    label_counts: dict[Truth, Counter[str]]  # For each class, the rows of each label as written.
    unknown_label_counts: Counter[str]  # Of labels that are neither fake nor real.
    unlabelled_count: int
    unscored_count: int

    @property
    def row_count(self) -> int:
        return sum(counts.total() for counts in self.label_counts.values())

    @property
    def scope(self) -> list[str]:
        """Sentences on which rows were counted and which were left out."""
        sentences = [
            f"Counted as {truth}: {_format_label_counts(counts)}."
            for truth, counts in self.label_counts.items()
            if counts
        ]
        if self.unknown_label_counts:
            labels = _format_label_counts(self.unknown_label_counts)
            sentences.append(f"Left out, as neither fake nor real: {labels}.")
        if self.unlabelled_count:
            sentences.append(f"Left out, without a label: {self.unlabelled_count:,}.")
        if self.unscored_count:
            sentences.append(f"Left out, as not scored: {self.unscored_count:,}.")
        if self.row_count and not all(self.label_counts.values()):
            sentences.append("With labels of one class, there is no AUC or macro F1.")
        return sentences


def describe_results(results: pa.Table) -> list[str]:
    """The counts of assessments, most urgent first, and then of the model's labels."""
    assessments = results.sort_by("priority")["assessment"].to_pylist()
    counts = Counter(assessment or "with an error" for assessment in assessments)
    noun = "row" if len(results) == 1 else "rows"
    sentences = [f"{len(results):,} {noun}: {_format_counts(counts)}."]
    if incomplete_count := results["is_search_complete"].to_pylist().count(False):
        sentences.append(f"Not searched in full, as their notes explain: {incomplete_count:,}.")
    representatives = results.filter(results["is_representative"])
    repeated_sizes = [size for size in representatives["cluster_size"].to_pylist() if size > 1]
    if repeated_sizes:
        sentences.append(
            f"Clusters of posts with one claim or image: {len(repeated_sizes):,}, "
            f"holding {sum(repeated_sizes):,} rows."
        )
    if labels := sorted(results["label_predicted"].drop_null().to_pylist()):
        sentences.append(f"The model's labels: {_format_counts(Counter(labels))}.")
    return sentences


def describe_table(table: Table) -> list[str]:
    """Which columns were scored, and the notes on how the file was read."""
    text = table.get_column_name("text")
    image, video = table.get_column_name("image"), table.get_column_name("video")
    notes = []
    if text:
        notes.append(f"The text is from the column {text!r}.")
    else:
        notes.append("No column holds text, so only the photos were scored.")
    if image:
        notes.append(f"The photos are from the column {image!r}.")
    if video:
        notes.append(f"The videos are from the column {video!r}.")
    if not image and not video:
        notes.append("No column names photos, so only the text was scored.")
    return [*notes, *table.notes]


def evaluate_results(table: Table, results: pa.Table, meanings: Mapping[str, Truth]) -> Evaluation:
    """Against the rows whose label is in `meanings`."""
    label_counts: dict[Truth, Counter[str]] = {"fake": Counter(), "real": Counter()}
    unknown_label_counts: Counter[str] = Counter()
    unlabelled_count = unscored_count = 0
    is_fake, p_fake, predicted = [], [], []
    for row, result in join_results(table, results):
        label = table.get_text(row, "label")
        if result["p_fake"] is None:
            unscored_count += 1
        elif not label:
            unlabelled_count += 1
        elif label not in meanings:
            unknown_label_counts[label] += 1
        else:
            label_counts[meanings[label]][label] += 1
            is_fake.append(meanings[label] == "fake")
            p_fake.append(result["p_fake"])
            predicted.append(result["label_predicted"])
    metrics = _compute_metrics(is_fake, p_fake, predicted) if is_fake else []
    return Evaluation(metrics, label_counts, unknown_label_counts, unlabelled_count, unscored_count)


def _compute_metrics(
    is_fake: list[bool], p_fake: list[float], predicted: list[str]
) -> list[Metric]:
    from gramufen.metrics import (  # Slow to import.
        compute_classification_metrics,
        compute_selective_metrics,
    )

    overall = compute_classification_metrics(is_fake, p_fake)
    selective = compute_selective_metrics(is_fake, predicted)
    metrics = [
        (
            "accuracy",
            overall["accuracy"],
            "Posts on their label's side of 50%, unsure ones included.",
        ),
        ("AUC", overall["auc"], "How often a fake post outscores a real one."),
        ("macro F1", overall["f1_macro"], "The mean of the two classes' F1, split at 50%."),
        (
            "calibration error",
            overall["calibration_error"],
            "The gap from score to share of fakes.",
        ),
        ('share not "unsure"', selective["share"], "Posts that were called fake or real."),
        ("accuracy on those", selective["accuracy"], "Of those, the ones that match their label."),
    ]
    return [
        Metric(name, value, description)
        for name, value, description in metrics
        if value is not None
    ]


def _format_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _format_label_counts(counts: Counter[str]) -> str:
    most_common = counts.most_common(MAX_LISTED_CHOICES)
    parts = [f"{label[:60]!r} ({count:,})" for label, count in most_common]
    other_count = counts.total() - sum(count for _, count in most_common)
    return ", ".join([*parts, f"others ({other_count:,})"] if other_count else parts)
