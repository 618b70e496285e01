"""Applies reviewers' decisions to a post's findings."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Literal

from gramufen.archive.claims.claim import canonicalize_url
from gramufen.archive.claims.review import Review
from gramufen.archive.database import Archive
from gramufen.archive.decisions import Decision, Decisions, hash_key, read_decisions
from gramufen.errors import CheckpointError
from gramufen.evidence.fact_checks.check import FactCheck
from gramufen.evidence.finding import Finding
from gramufen.evidence.image_search.match import Match
from gramufen.inputs.decoded_image import decode_image
from gramufen.inputs.media_files import MediaFile
from gramufen.inputs.ratings import get_rating_polarity
from gramufen.preprocessing.post import Post
from gramufen.preprocessing.segments import normalize_text

ACTION_DESCRIPTIONS = {
    "confirmed": "confirmed a match",
    "rejected": "rejected a match, which is not shown",
    "rated": "rated this post",
}


@dataclass(frozen=True)
class ReviewerDecision(Finding):
    """Reports that a decision changed the findings. The reviewer's note stays in the archive."""

    kind = "decision"
    title = "Reviewed"

    action: Literal["confirmed", "rejected", "rated"]
    reviewer: str | None
    date: str

    @property
    def summary(self) -> str:
        return (
            f"On {self.date}, {self.reviewer or 'a reviewer'} {ACTION_DESCRIPTIONS[self.action]}."
        )


@dataclass(frozen=True)
class Subjects:
    """The hashes under which decisions on one post are stored."""

    text: str
    files: tuple[str, ...]

    @classmethod
    def from_post(cls, text: str, files: Iterable[MediaFile]) -> "Subjects":
        digests = (file.digest or decode_image(file.source).digest for file in files)
        return cls(hash_key(normalize_text(text).casefold()), tuple(map(hash_key, digests)))

    @property
    def post(self) -> str:
        return hash_key(self.text, *sorted(self.files)) if self.files else self.text

    def get_subject(self, finding: Finding) -> str:
        """Return the hash of the text or file that `finding` concerns."""
        return self.text if finding.media_index is None else self.files[finding.media_index]


def get_finding_keys(finding: Finding) -> list[str]:
    """Return the hashes that a decision on `finding` covers, or none if it cannot be decided.

    A decision on a check also covers the other checks of the same statement.
    """
    if isinstance(finding, Match):
        return [hash_key("image", finding.id)]
    if not isinstance(finding, FactCheck):
        return []
    keys = [hash_key("link", url)] if (url := canonicalize_url(finding.url)) else []
    return [*keys, hash_key("claim", finding.checked_claim or finding.id)]


def apply_decisions(
    archives: Iterable[Archive], posts: Sequence[Post], findings: Sequence[Sequence[Finding]]
) -> list[list[Finding]]:
    """Return each post's findings without the rejected ones, and with the desk's rating."""
    results = [list(post_findings) for post_findings in findings]
    for archive in archives:
        with suppress(CheckpointError):  # The finders report a damaged archive.
            decisions = archive.get_cached(read_decisions)
            for index, post in enumerate(posts if decisions.by_subject else ()):
                subjects = Subjects.from_post(post.text, post.files)
                reviewed = _apply_match_decisions(decisions, subjects, results[index])
                results[index] = _apply_rating(decisions, subjects, post, reviewed)
    return results


def _apply_match_decisions(
    decisions: Decisions, subjects: Subjects, findings: Sequence[Finding]
) -> list[Finding]:
    results, reports = [], []
    for finding in findings:
        decision = _find_decision(decisions, subjects, finding)
        if decision is None:
            results.append(finding)
        elif decision.is_confirmed:
            reports.append(ReviewerDecision("confirmed", decision.reviewer, decision.date))
            if isinstance(finding, FactCheck) and finding.stance == "related":
                finding = replace(finding, stance="asserts")
            results.append(finding)
        else:
            reports.append(ReviewerDecision("rejected", decision.reviewer, decision.date))
    return [*results, *dict.fromkeys(reports)]


def _find_decision(decisions: Decisions, subjects: Subjects, finding: Finding) -> Decision | None:
    for key in get_finding_keys(finding):
        for decision in decisions.by_subject.get(subjects.get_subject(finding), ()):
            if decision.finding == key:
                return decision
    return None


def _apply_rating(
    decisions: Decisions, subjects: Subjects, post: Post, findings: list[Finding]
) -> list[Finding]:
    """A rating of the whole post takes precedence over one of its text."""
    for subject in subjects.post, subjects.text:
        for decision in decisions.by_subject.get(subject, ()):
            if review := decisions.ratings.get(decision.finding):
                values = {field.name: getattr(review, field.name) for field in fields(Review)}
                check = FactCheck(
                    **values,
                    similarity=1.0,
                    stance="asserts",
                    passage=post.text or None,
                    is_own=True,
                )
                report = ReviewerDecision("rated", decision.reviewer, decision.date)
                return [check, *_supersede_checks(check, findings), report]
    return findings


def _supersede_checks(rating: FactCheck, findings: Sequence[Finding]) -> list[Finding]:
    """Drop the search's copy of `rating`, and mark each check that would contradict it."""
    results = []
    for finding in findings:
        if isinstance(finding, FactCheck):
            if (finding.id, finding.claim) == (rating.id, rating.claim):
                continue
            polarities = get_rating_polarity(finding.rating), get_rating_polarity(rating.rating)
            if finding.stance == "asserts" and polarities[0] != polarities[1]:
                finding = replace(finding, is_superseded=True)
        results.append(finding)
    return results
