"""The finding for an earlier appearance of an image or a video."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from gramufen.archive.images.appearance import Appearance, get_readable_rating
from gramufen.evidence.finding import OBJECTIONS, Assessment, Finding
from gramufen.evidence.image_search.comparison import Comparison
from gramufen.evidence.image_search.word_changes import WordChange
from gramufen.inputs.ratings import Polarity, get_rating_polarity

MatchedOn = Literal["picture", "words"]

# Ratings that fault the caption, and so imply that the picture is authentic.
CONTEXT_RATING = re.compile("miscaption|misattrib|[ck]onte[xs]t|détourn", re.IGNORECASE)
CHANGED_CAVEAT = "The rating is of the archived version, and not of this one."
NOT_COMPARED_CAVEAT = "An edit to this copy cannot be ruled out."


@dataclass(frozen=True)
class TimePair:
    """The times of two matching frames, in seconds. None stands for a still image."""

    current: float | None
    archived: float | None


@dataclass(frozen=True, kw_only=True)
class Match(Appearance, Comparison, Finding):
    kind = "seen_before"
    title = "Seen before"

    similarity: float
    matched_on: MatchedOn = "picture"
    matched_times: list[TimePair] = field(default_factory=list, hash=False)  # Empty for two stills.
    thumbnail: str | None = field(default=None, repr=False)  # A JPEG as a data: URL.

    @property
    def shown_rating(self) -> str | None:
        return get_readable_rating(self.rating, self.label)

    @property
    def polarity(self) -> Polarity | None:
        return get_rating_polarity(self.label) or get_rating_polarity(self.rating)

    @property
    def caveat(self) -> str | None:
        """Why the rating may not apply to the post's image, for display."""
        if self.has_changes:
            return CHANGED_CAVEAT
        return None if self.is_compared else NOT_COMPARED_CAVEAT

    @property
    def summary(self) -> str:
        source = None if self.source == self.url else self.source
        appearance = ", ".join(filter(None, [self.shown_rating, self.event, self.date, source]))
        sentences = [appearance or self.id]
        if self.matched_times:
            sentences.append(f"Matches {', '.join(map(_format_times, self.matched_times))}")
        if self.word_changes:
            sentences.append(f"Words differ: {'; '.join(map(_format_change, self.word_changes))}")
        if count := len(self.changed_regions):
            sentences.append("A region differs" if count == 1 else f"{count} regions differ")
        text = ". ".join(filter(None, [*sentences, self.caveat]))
        return f"Another version was seen: {text}" if self.has_changes else text

    @property
    def link(self) -> str | None:
        return self.url

    @property
    def is_altered(self) -> bool:
        """Whether the post's image differs from an archived one that is presumed the original."""
        if not (self.has_changes and self.is_conclusive):
            return False
        if self.polarity == "true" or not self.shown_rating:
            return True
        # Under any other rating, the archived version may be the doctored one.
        return not self.word_changes and CONTEXT_RATING.search(self.rating or "") is not None

    @property
    def is_rated_false(self) -> bool:
        """Whether a false rating concerns the post's image, and not another version of it."""
        return self.polarity == "false" and not self.has_changes

    @property
    def assessment(self) -> Assessment:
        if self.is_altered:
            return "altered image"
        return "false image" if self.is_rated_false and self.is_conclusive else "related evidence"

    @property
    def objection(self) -> str | None:
        """A false rating withholds the label "real" even if the match is not conclusive."""
        return OBJECTIONS.get("false image" if self.is_rated_false else self.assessment)


def find_earliest_date(appearances: Iterable[Appearance]) -> str | None:
    return min((appearance.date for appearance in appearances if appearance.date), default=None)


def _format_change(change: WordChange) -> str:
    if not change.archived:
        return f"“{change.current}” added"
    if not change.current:
        return f"“{change.archived}” removed"
    return f"“{change.archived}” changed to “{change.current}”"


def _format_times(times: TimePair) -> str:
    current, archived = (
        None if seconds is None else "{}:{:02}".format(*divmod(int(seconds), 60))
        for seconds in (times.current, times.archived)
    )
    if current and archived:
        return f"at {current} (archived {archived})"
    return f"at {current}" if current else f"the archived video at {archived}"
