"""A verdict in plain words, the same on the page and the command line."""

from typing import Literal

from gramufen.classifier.calibration import ReliabilityBin
from gramufen.evidence.finding import Assessment, Finding
from gramufen.evidence.provenance.finder import Provenance
from gramufen.verdict import Verdict

# Each phrase applies from this many percentage points away from 50%.
LEAN_PHRASES = {40: "Leans strongly", 20: "Leans", 5: "Leans slightly"}
MIN_POST_COUNT = 30  # An accuracy from fewer posts is too noisy to quote.

SCORE_DISCLAIMER = (
    "The score says how much this resembles posts labelled fake. It is not a fact check."
)
ABSTENTION_MESSAGES = {
    "weak evidence": "The score is not strong enough for a label.",
    "conflicting evidence": "The text and the photo point in opposite directions.",
    "unfamiliar": "This is unlike the posts that the model was validated on.",
    "checked as false": "The post repeats a claim that was checked and rated false.",
    "checked as true": "The post repeats a claim that was checked and rated true.",
    "denies a false claim": "The post denies a claim that was checked and rated false.",
    "altered image": "The image is a changed copy of a known one.",
    "seen before as false": "This image was seen before, in a post rated false.",
    "declared AI image": "The image's file carries an AI label.",
    "broken credentials": "The photo's Content Credentials are broken.",
}


HEADLINES: dict[Assessment, str] = {
    "false claim": "This post repeats a claim that was rated false",
    "altered image": "This image is a changed copy of a known one",
    "true claim": "This post repeats a claim that was rated true",
    "debunk": "This post denies a claim that was rated false",
    "false image": "This image was seen before, in a post rated false",
    "declared AI image": "The image's file says that AI made it",
    "broken credentials": "The image's Content Credentials are broken",
    "related evidence": "Related evidence was found, and it does not settle this post",
    "no evidence": "No evidence was found, which proves nothing",
}
UNCERTAIN_AI_HEADLINE = "The image's file says that AI may have made it"
INCOMPLETE_SEARCH_HEADLINE = "This post could not be searched in full"


def describe_assessment(verdict: Verdict) -> str:
    """The headline of `verdict`. It never reports an absence after an incomplete search."""
    if verdict.assessment == "no evidence" and not verdict.is_search_complete:
        return INCOMPLETE_SEARCH_HEADLINE
    finding = verdict.decisive_finding
    if isinstance(finding, Provenance) and finding.declared_ai and finding.is_ai_uncertain:
        return UNCERTAIN_AI_HEADLINE
    return HEADLINES[verdict.assessment]


def describe_location(finding: Finding, file_count: int) -> str:
    """Such as "file 2 at 0:07". Empty for the text, and for a post's only image."""
    parts = []
    if finding.media_index is not None and file_count > 1:
        parts.append(f"file {finding.media_index + 1}")
    if finding.timestamp is not None:
        minutes, seconds = divmod(int(finding.timestamp), 60)
        parts.append(f"at {minutes}:{seconds:02}")
    return " ".join(parts)


def to_percent(p: float) -> int:
    """Never 0 or 100, because the model is never certain."""
    return min(max(round(100 * p), 1), 99)


def get_lean_side(p_fake: float) -> Literal["fake", "real"] | None:
    """By the rounded percentage that is shown beside it; None close to 50%."""
    points = to_percent(p_fake) - 50
    if abs(points) < min(LEAN_PHRASES):
        return None
    return "fake" if points > 0 else "real"


def describe_lean(p_fake: float) -> str:
    """Such as "Leans slightly fake"."""
    distance = abs(to_percent(p_fake) - 50)
    for min_distance, phrase in LEAN_PHRASES.items():
        if distance >= min_distance:
            return f"{phrase} {get_lean_side(p_fake)}"
    return "Leans neither way"


def describe_reliability(record: ReliabilityBin | None, p_fake: float) -> str:
    """The accuracy at `p_fake` on held-out posts of the same input kind."""
    if record is None or record.posts < MIN_POST_COUNT:
        return "We have not measured how often such a score is right for a post like this."
    accuracy = record.share_fake if p_fake >= 0.5 else 1 - record.share_fake
    return (
        f"At such a score this model was right {to_percent(accuracy)}% of the time on "
        f"{record.posts:,} new posts."
    )
