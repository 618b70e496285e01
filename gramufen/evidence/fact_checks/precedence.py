"""Which of a post's checks count when their ratings disagree, and which are shown."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gramufen.archive.claims.claim import canonicalize_url
from gramufen.evidence.assessment import PRECEDENCE
from gramufen.evidence.fact_checks.check import FactCheck

MAX_CHECK_COUNT = 3  # For a post. The replies in its screenshots get as many again.

IsSameClaim = Callable[[FactCheck, FactCheck], bool]


def resolve_conflicts(checks: Sequence[FactCheck], is_same_claim: IsSameClaim) -> list[FactCheck]:
    """Mark each check that loses to another with the same stance and a different rating."""
    resolved = []
    for check in checks:
        opponents = [
            other
            for other in checks
            if other.stance == check.stance != "related"
            and other.polarity != check.polarity
            and (other.found_in == "reply") == (check.found_in == "reply")
        ]
        if any(_outranks(other, check) and is_same_claim(other, check) for other in opponents):
            check = replace(check, is_superseded=True)
        elif any(_fits_better(other, check, is_same_claim) for other in opponents):
            check = replace(check, stance="related", passage=None)
        resolved.append(check)
    return resolved


def select_checks(checks: Sequence[FactCheck]) -> list[FactCheck]:
    """The most decisive checks, one for each article. Ties keep the order of `checks`."""

    def get_rank(check: FactCheck) -> tuple[int, bool, bool]:
        return PRECEDENCE.index(check.assessment), check.stance == "related", check.is_superseded

    # Beside a check of the text's own claim, another publisher's check of its subject is noise.
    settled = {(c.found_in, c.media_index) for c in checks if c.assessment != "related evidence"}
    checks = [
        check
        for check in checks
        if check.stance != "related"
        or check.is_own
        or (check.found_in, check.media_index) not in settled
    ]
    selected: list[FactCheck] = []
    for is_reply in False, True:
        by_article: dict[object, FactCheck] = {}
        for check in sorted(checks, key=get_rank):
            if (check.found_in == "reply") == is_reply:
                first = by_article.setdefault(_get_article_key(check), check)
                if first.claim is None and first.stance == check.stance == "related":
                    by_article[_get_article_key(check)] = replace(first, claim=check.claim)
        selected += list(by_article.values())[:MAX_CHECK_COUNT]
    return selected


def _get_article_key(check: FactCheck) -> object:
    """One article can rate a claim twice, or rate several: then its ratings differ."""
    return canonicalize_url(check.url) or (check.id, check.claim), check.rating


def _outranks(check: FactCheck, other: FactCheck) -> bool:
    """The desk's own rating wins, and then the newest. A tie never calls a post false."""

    def get_authority(check: FactCheck) -> tuple[bool, str, bool]:
        return check.is_own, check.date or "", check.polarity != "false"

    return get_authority(check) > get_authority(other)


def _fits_better(true_check: FactCheck, false_check: FactCheck, is_same_claim: IsSameClaim) -> bool:
    """Whether one passage matched two different claims, and is nearer to the one rated true."""
    passages = sorted([true_check.passage or "", false_check.passage or ""], key=len)
    return (
        (true_check.polarity, false_check.polarity) == ("true", "false")
        and passages[0] in passages[1]
        and (
            true_check.is_own > false_check.is_own
            or true_check.similarity >= false_check.similarity
        )
        and not is_same_claim(true_check, false_check)
    )
