"""A published fact check, as an archive holds it and as a post finds it."""

from dataclasses import dataclass
from typing import Literal

from gramufen.archive.claims.claim import canonicalize_url
from gramufen.archive.claims.review import Review
from gramufen.evidence.finding import Assessment, Finding
from gramufen.inputs.ratings import Polarity, get_rating_polarity

Stance = Literal["asserts", "denies", "related"]
TextSource = Literal["text", "image", "reply"]  # "reply": another account's text in a screenshot.

SUBJECTS: dict[TextSource, str] = {
    "text": "The post",
    "image": "The text in the image",
    "reply": "A reply in the screenshot",
}
ASSESSMENTS: dict[tuple[Stance, Polarity | None], Assessment] = {
    ("asserts", "false"): "false claim",
    ("asserts", "true"): "true claim",
    ("denies", "false"): "debunk",
}

CONTRADICTED_LABELS: dict[Assessment, dict[str, str]] = {
    "false claim": {"real": "checked as false"},
    "true claim": {"fake": "checked as true"},
    "debunk": {"fake": "denies a false claim"},
}


@dataclass(frozen=True)
class FactCheck(Review, Finding):
    """A published check, with the post's stance toward its claim."""

    kind = "fact_check"
    title = "Fact check"

    similarity: float  # The cosine of the claim and the nearest passage. It is no probability.
    found_in: TextSource = "text"
    stance: Stance = "related"
    passage: str | None = None  # The post's words that decided `stance`; None for "related".
    statement: str | None = None  # The catalog's model-written summary of the claim.
    time_sensitive: bool = False  # Whether the claim may have come true since it was rated.
    is_own: bool = False  # Whether the desk itself added it.
    is_superseded: bool = False  # Whether the desk's own or a newer rating contradicts this one.

    @property
    def checked_claim(self) -> str | None:
        """The best available text of what was checked."""
        return self.statement or self.claim

    @property
    def polarity(self) -> Polarity | None:
        return get_rating_polarity(self.rating)

    @property
    def summary(self) -> str:
        summary = f"{self._describe_stance()} checked"
        if self.publisher:
            summary += f" by {self.publisher}"
        if self.date:
            summary += f" on {self.date}"
        if self.rating:
            summary += f" and rated “{self.rating}”"
        if self.statement:
            summary += f", in our summary: {self.statement}"
        elif self.claim:
            summary += f": {self.claim}"
        if self.is_superseded:
            summary += " (A later rating, or your desk's own, takes precedence.)"
        elif self.time_sensitive and self.stance != "related":
            summary += " (The facts may have changed since that check.)"
        return " ".join(summary.split())

    @property
    def link(self) -> str | None:
        return self.url if canonicalize_url(self.url) else None

    @property
    def assessment(self) -> Assessment:
        may_have_come_true = self.time_sensitive and self.polarity == "false"
        return "related evidence" if may_have_come_true else self._assess_stance()

    @property
    def contradicted_labels(self) -> dict[str, str]:
        """A time-sensitive rating settles nothing, but it still withholds a label."""
        return CONTRADICTED_LABELS.get(self._assess_stance(), {})

    def _assess_stance(self) -> Assessment:
        if self.found_in == "reply" or self.is_superseded:
            return "related evidence"
        return ASSESSMENTS.get((self.stance, self.polarity), "related evidence")

    def _describe_stance(self) -> str:
        if self.stance == "related":
            return f"A claim related to {SUBJECTS[self.found_in].lower()} was"
        verb = "repeats" if self.stance == "asserts" else "denies"
        return f"{SUBJECTS[self.found_in]} {verb} a claim that was"
