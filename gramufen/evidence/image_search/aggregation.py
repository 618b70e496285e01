"""Combining the matches of one file: over its keyframes, and over conflicting ratings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace

from gramufen.archive.images.appearance import Appearance
from gramufen.evidence.image_search.match import Match

MIN_KEYFRAME_FRACTION = 0.5  # Two videos that share fewer may share only an intro or a stock shot.


def aggregate_matches(matches: Sequence[Match], keyframe_count: int) -> list[Match]:
    """Return one match per appearance, best first. `keyframe_count` is 1 for a still image."""
    groups = defaultdict(list)
    for match in matches:  # One archive may also be a copy of another.
        groups[tuple(getattr(match, field.name) for field in fields(Appearance))].append(match)
    merged = [_merge_keyframes(group, keyframe_count) for group in groups.values()]
    resolved = [
        replace(match, is_conclusive=False) if _is_contradicted(match, merged) else match
        for match in merged
    ]
    return sorted(resolved, key=lambda match: -match.similarity)


def _merge_keyframes(matches: list[Match], keyframe_count: int) -> Match:
    """Keep the earliest keyframe's match, with the best similarity and all the times."""
    first = min(matches, key=lambda match: match.timestamp or 0)
    times = list(dict.fromkeys(pair for match in matches for pair in match.matched_times))
    matched_fraction = len({match.timestamp for match in matches}) / keyframe_count
    is_archived_video = any(pair.archived is not None for pair in times)
    is_partial = is_archived_video and matched_fraction < MIN_KEYFRAME_FRACTION
    return replace(
        first,
        similarity=max(match.similarity for match in matches),
        matched_times=sorted(times, key=lambda pair: pair.current or 0),
        is_conclusive=first.is_conclusive and not is_partial,
    )


def _is_contradicted(match: Match, matches: Sequence[Match]) -> bool:
    rated_true = [other for other in matches if other.polarity == "true" and not other.has_changes]
    if match.is_altered:
        is_verified = any(other.is_compared for other in rated_true)
        # An unrated entry is not the original if the same version is rated as doctored.
        is_doubtful = not match.shown_rating and any(
            other.has_changes and other.polarity == "false" and not other.is_altered
            for other in matches
        )
        return is_verified or is_doubtful
    return match.is_rated_false and any(_is_superseded(match, other) for other in rated_true)


def _is_superseded(rated_false: Match, rated_true: Match) -> bool:
    """The closer version wins. For one version, a false rating must be the later one."""
    false_closeness, true_closeness = (
        2 if match.is_compared else match.similarity for match in (rated_false, rated_true)
    )
    if false_closeness != true_closeness:
        return true_closeness > false_closeness
    return not (rated_false.date and rated_true.date and rated_false.date > rated_true.date)
