"""The one conclusion that the evidence supports, and the labels that it rules out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from gramufen.classifier.prediction import Prediction
from gramufen.evidence.finding import Assessment, Finding

PRECEDENCE: tuple[Assessment, ...] = get_args(Assessment)


def find_decisive_finding(findings: Sequence[Finding]) -> Finding | None:
    """The first finding of the highest precedence, or None for "no evidence"."""
    informative = (finding for finding in findings if finding.assessment != "no evidence")
    return min(informative, key=lambda finding: PRECEDENCE.index(finding.assessment), default=None)


def reconcile_label(prediction: Prediction, findings: Sequence[Finding]) -> Prediction:
    """Replace a label that a finding contradicts with "unsure". No score changes."""
    for finding in sorted(findings, key=lambda finding: PRECEDENCE.index(finding.assessment)):
        if reason := finding.contradicted_labels.get(prediction.label):
            return replace(prediction, label="unsure", unsure_because=reason)
    return prediction
