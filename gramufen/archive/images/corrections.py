"""Whether a new row for an archived image corrects a stored appearance or adds another.

An ambiguous row adds another, so that no stored value is lost.
"""

from collections.abc import Mapping

from gramufen.archive.claims.claim import canonicalize_url
from gramufen.archive.images.appearance import Appearance
from gramufen.errors import InputError


def is_duplicate(new: Appearance, stored: Appearance) -> bool:
    _, differing = _compare_fields(new, stored)
    return not differing


def is_correction(new: Appearance, stored: Appearance, *, is_same_table: bool) -> bool:
    """`is_same_table` states that `stored` came from an earlier version of the row's table."""
    equal, differing = _compare_fields(new, stored)
    if new.url and stored.url:
        return "url" in equal
    if differing == {"date"} and new.label:  # A rating on another date.
        return is_same_table
    if len(differing) != 1 or "source" in differing:
        return not differing
    # (fake, with a URL) and (real, with a date) are two appearances, although only `label` differs.
    has_extra_fields = bool(_get_fields(new).keys() - _get_fields(stored).keys())
    return is_same_table or "date" in equal or not has_extra_fields


def find_closest_appearance(new: Appearance, candidates: Mapping[int, Appearance]) -> int:
    """Return the key of the candidate most similar to `new`. Raise `InputError` for a tie."""
    scores = {}
    for key, candidate in candidates.items():
        equal, differing = _compare_fields(new, candidate)
        scores[key] = not differing, "url" in equal, "date" in equal, len(equal)
    best_keys = [key for key in candidates if scores[key] == max(scores.values())]
    if len(best_keys) > 1 and not all(_is_subset(new, candidates[key]) for key in best_keys):
        raise InputError(
            f"The id {new.id!r} has {len(best_keys)} appearances that this row could correct. "
            "Give the url or the date of one of them, or a new id to add another."
        )
    return best_keys[0]


def _is_subset(new: Appearance, stored: Appearance) -> bool:
    return _get_fields(new).items() <= _get_fields(stored).items()


def _compare_fields(new: Appearance, stored: Appearance) -> tuple[set[str], set[str]]:
    """Split the names of the fields that both have into the equal and the differing ones."""
    new_fields, stored_fields = _get_fields(new), _get_fields(stored)
    shared = new_fields.keys() & stored_fields.keys()
    equal = {name for name in shared if new_fields[name] == stored_fields[name]}
    return equal, shared - equal


def _get_fields(appearance: Appearance) -> dict[str, str]:
    """Return the non-empty fields that identify an appearance."""
    fields = {
        "label": appearance.label,
        "event": appearance.event,
        "date": appearance.date,
        "source": appearance.source,
        "url": canonicalize_url(appearance.url),
    }
    return {name: value for name, value in fields.items() if value}
