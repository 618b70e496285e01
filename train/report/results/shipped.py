"""The figures that training recorded for the shipped checkpoints."""

import json

from gramufen.classifier.checkpoint import list_shipped_checkpoints
from gramufen.storage import SHIPPED_DIRECTORY
from train.release.output import METRICS
from train.report.evaluation import Metrics
from train.report.results.runs import Runs
from train.report.tables import format_interval, format_table

LABEL_COLUMNS = {
    "Labelled": "share",
    "Right when labelled": "accuracy",
    "Real labelled `fake`": "real_called_fake",
    "Fake labelled `real`": "fake_called_real",
}


def build_shipped_table(_: Runs) -> str:
    rows = []
    for checkpoint in list_shipped_checkpoints():
        for corpus, metrics in read_shipped_metrics(checkpoint, "test").items():
            shares = [metrics["answered"][name] for name in LABEL_COLUMNS.values()]
            rows.append(
                [
                    f"`{checkpoint}`",
                    corpus,
                    f"{metrics['fake']['posts']:,} + {metrics['real']['posts']:,}",
                    _format_with_interval(metrics, "accuracy"),
                    metrics["without_duplicates"]["accuracy"],
                    _format_with_interval(metrics, "auc"),
                    *(None if share is None else f"{share:.1%}" for share in shares),
                ]
            )
    header = ["Checkpoint", "Test set", "Fake + real", "Accuracy", "Without duplicates", "AUC"]
    return format_table([*header, *LABEL_COLUMNS], rows)


def build_fusion_table(_: Runs) -> str:
    """Each modality beside the joint score, on MediaEval."""
    rows = []
    for checkpoint in "default", "twitter":
        aucs = read_shipped_metrics(checkpoint, "validation")["mediaeval2016"]["fold_auc"]
        test = read_shipped_metrics(checkpoint, "test")["mediaeval2016"]
        name = f"`{checkpoint}`"
        rows.append([name, "Held-out events: AUC", aucs["text"], aucs["image"], aucs["combined"]])
        for key, title in ("auc", "Test AUC"), ("accuracy", "Test accuracy"):
            rows.append([name, title, test["text"][key], test["image"][key], test[key]])
    return format_table(["Checkpoint", "Metric", "Text", "Image", "Joint"], rows)


def read_shipped_metrics(checkpoint: str, split: str) -> dict[str, Metrics]:
    """By corpus, for `split`, which is "test" or "validation"."""
    metrics = json.loads((SHIPPED_DIRECTORY / checkpoint / METRICS).read_bytes())
    suffix = f"-{split}"
    return {name.removesuffix(suffix): metrics[name] for name in metrics if name.endswith(suffix)}


def _format_with_interval(metrics: Metrics, name: str) -> str | None:
    if metrics[name] is None:
        return None
    return f"{metrics[name]:.3f} ({format_interval(metrics, name)})"
