"""A detector without a model, whose results depend on a post's words."""

from dataclasses import dataclass
from types import SimpleNamespace

import pyarrow as pa

from gramufen import InputError
from gramufen.batch.triage.features import FEATURE_SCHEMA


@dataclass(frozen=True)
class ScriptedFinding:
    kind: str = "fact_check"
    summary: str = "Rated False."
    title: str = "Fact check"
    link: str = "https://example.org/check"
    assessment: str = "false claim"
    objection: str | None = "checked as false"
    checked_claim: str = "Sharks swim on motorways."
    media_index: int | None = None
    timestamp: float | None = None


class ScriptedDetector:
    version, archives, encoders, device = "1", (), None, SimpleNamespace(type="cpu")

    def __init__(self):
        self.scored_texts = []
        self.failures = {}  # From a text to the exception that it raises.
        self.on_predict = lambda: None

    def predict_many(self, pairs):
        self.on_predict()
        for text, _ in pairs:
            if text in self.failures:
                raise self.failures[text]
            self.scored_texts.append(text)
            yield InputError("Unusable.") if text == "unusable" else create_verdict(text)


def extract_scripted_features(inputs, verdicts, encoders):
    """Posts with the same first word share a cluster, and only "shark" makes a checkable claim."""
    rows = [
        {
            "group_keys": [text.partition(" ")[0].encode()],
            "check_worthiness": float("shark" in text),
        }
        for text, _ in inputs
    ]
    return pa.RecordBatch.from_pylist(rows, FEATURE_SCHEMA)


def create_verdict(text):
    p_fake = 0.9 if "shark" in text else 0.1
    findings = []
    if "debunked" in text:
        findings = [ScriptedFinding(), ScriptedFinding("novel", "A new kind.")]
    elif "confirmed" in text:
        findings = [ScriptedFinding(assessment="true claim", objection=None)]
    return SimpleNamespace(
        assessment=findings[0].assessment if findings else "no evidence",
        decisive_finding=next(iter(findings), None),
        is_search_complete=True,
        label="fake" if "shark" in text else "real",
        p_fake=p_fake,
        p_fake_text=p_fake,
        p_fake_image=None,
        agreement=None,
        has_lean=True,
        has_text_lean=True,
        has_image_lean=False,
        unsure_because=None,
        notes=[],
        image_text=text[:20],
        findings=findings,
    )
