"""The answer for one post: the model's prediction, and the evidence beside it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gramufen.classifier.prediction import Prediction
from gramufen.evidence.assessment import find_decisive_finding, reconcile_label
from gramufen.evidence.fact_checks.check import FactCheck
from gramufen.evidence.finding import Assessment, Finding
from gramufen.evidence.image_search.match import Match
from gramufen.evidence.image_text import ImageText
from gramufen.evidence.provenance.finder import Provenance
from gramufen.model.graph import WordGraph

FINDING_FIELDS = "kind summary link objection assessment media_index timestamp".split()


@dataclass(frozen=True)
class Verdict(Prediction):
    graph: WordGraph
    findings: list[Finding]  # Of every kind. They change no score.

    @classmethod
    def from_prediction(
        cls, prediction: Prediction, graph: WordGraph, findings: Sequence[Finding]
    ) -> "Verdict":
        return cls(**vars(reconcile_label(prediction, findings)), graph=graph, findings=[*findings])

    @property
    def assessment(self) -> Assessment:
        """The conclusion that the evidence supports. Every interface shows it first."""
        return self.decisive_finding.assessment if self.decisive_finding else "no evidence"

    @property
    def decisive_finding(self) -> Finding | None:
        """The finding behind `assessment`; None for "no evidence"."""
        return find_decisive_finding(self.findings)

    @property
    def is_search_complete(self) -> bool:
        """False if text in an image was unread, or an archive could not be searched."""
        return not any(finding.is_search_gap for finding in self.findings)

    @property
    def fact_checks(self) -> list[FactCheck]:
        """Published checks of claims that the post asserts, denies or is related to."""
        return self._select_findings(FactCheck)

    @property
    def matches(self) -> list[Match]:
        """Earlier appearances of the photo, best first."""
        return self._select_findings(Match)

    @property
    def provenance(self) -> Provenance | None:
        """What the first file says of itself; None without an image or a video."""
        return next(iter(self.provenances), None)

    @property
    def provenances(self) -> list[Provenance]:
        """What each file says of itself, in the order of the files."""
        return self._select_findings(Provenance)

    @property
    def image_text(self) -> str | None:
        """The words read in the images, each distinct text once."""
        texts = dict.fromkeys(finding.text for finding in self._select_findings(ImageText))
        return "\n".join(filter(None, texts)) or None

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` and the API give them."""
        return {
            "assessment": self.assessment,
            "is_search_complete": self.is_search_complete,
            **vars(self),
            "record": self.record.model_dump() if self.record else None,
            "graph": {"words": self.graph.words, "edges": list(map(list, self.graph.edges))},
            "fact_checks": [asdict(check) for check in self.fact_checks],
            "matches": [asdict(match) for match in self.matches],
            "provenance": asdict(self.provenance) if self.provenance else None,
            "provenances": [asdict(provenance) for provenance in self.provenances],
            "image_text": self.image_text,
            "findings": [
                {name: getattr(f, name) for name in FINDING_FIELDS}
                for f in self.findings
                if f.summary
            ],
        }

    def _select_findings[F: Finding](self, kind: type[F]) -> list[F]:
        return [finding for finding in self.findings if isinstance(finding, kind)]
