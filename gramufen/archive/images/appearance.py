"""One rated use of an archived image."""

from dataclasses import dataclass

from gramufen.inputs.ratings import get_rating_polarity


@dataclass(frozen=True)
class Appearance:
    """One use of an image, with its rating. Several appearances of an image may share an `id`."""

    id: str
    label: str | None = None  # "fake" or "real" if `rating` means exactly that; else `rating`.
    event: str | None = None
    date: str | None = None  # YYYY-MM-DD
    source: str | None = None
    url: str | None = None
    rating: str | None = None  # Verbatim.


def get_readable_rating(rating: str | None, label: str | None) -> str | None:
    """Return `rating`, or `label` if only that has the polarity, as for a code such as "1"."""
    polarity = get_rating_polarity(label)
    return label if polarity and get_rating_polarity(rating) != polarity else rating
