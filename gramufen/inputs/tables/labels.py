"""Mapping of a table's labels to fake and real. Whether 1 means fake is never guessed."""

from collections.abc import Collection
from typing import Literal

from gramufen.errors import InputError
from gramufen.inputs.ratings import get_rating_polarity
from gramufen.inputs.tables.cells import normalize_name
from gramufen.inputs.tables.options import AmbiguousTableError, TableOptions, format_choices

Truth = Literal["fake", "real"]
# Values that do not say which class is positive, with Excel's translations of TRUE and FALSE.
BOOLEAN_PAIRS = [
    *[("1", "0"), ("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f")],
    *[("wahr", "falsch"), ("vrai", "faux"), ("verdadero", "falso"), ("verdadeiro", "falso")],
    *[("vero", "falso"), ("waar", "onwaar"), ("prawda", "fałsz"), ("истина", "ложь")],
]
BOOLEAN_VALUES = {value for pair in BOOLEAN_PAIRS for value in pair}
IS_FAKE_COLUMNS = ("fake", "isfake")
RATING_COLUMNS = "verdict veracity rating ruling reviewrating textualrating alternatename".split()


def map_labels(
    column: str, labels: Collection[str], options: TableOptions, strict: bool = True
) -> dict[str, Truth]:
    """From labels as written to their meaning. Middle ratings and unknown labels are left out.

    Unless `strict`, a column may consist entirely of unknown words.
    """
    labels = sorted(label for label in labels if label)
    values = {normalize_name(label) for label in labels}
    explicit = _get_explicit_meanings(column, values, options)
    word_labels = [label for label in labels if normalize_name(label) not in BOOLEAN_VALUES]
    holds_ratings = normalize_name(column) in RATING_COLUMNS or any(
        map(get_rating_polarity, word_labels)
    )

    meanings: dict[str, Truth] = {}
    for label in labels:
        if normalize_name(label) in explicit:
            meanings[label] = explicit[normalize_name(label)]
        elif holds_ratings and (polarity := get_rating_polarity(label)):
            meanings[label] = "fake" if polarity == "false" else "real"

    is_ambiguous = labels and not meanings and (strict or values & BOOLEAN_VALUES)
    if is_ambiguous and options.fake_labels:
        raise InputError(
            f"No label is {format_choices(options.fake_labels)}. "
            f"The table has {format_choices(labels)}."
        )
    if is_ambiguous:
        question = f"The column {column!r} does not say which of its labels means fake."
        raise AmbiguousTableError(question, "fake-label", labels)
    return meanings


def _get_explicit_meanings(
    column: str, values: set[str], options: TableOptions
) -> dict[str, Truth]:
    """From `options` or the column's name, with complements: if 1 is fake, 0 is real."""
    fake = {normalize_name(label) for label in options.fake_labels}
    real = {normalize_name(label) for label in options.real_labels}
    if not fake and not real and normalize_name(column) in IS_FAKE_COLUMNS:
        fake = {yes for yes, _ in BOOLEAN_PAIRS}

    # On a scale of 0 to 5, that 1 is fake says nothing of 0.
    is_scale = any(value.lstrip("-").isdigit() for value in values - BOOLEAN_VALUES)
    explicit: dict[str, Truth] = {}
    if not is_scale and not (fake and real):
        for pair in BOOLEAN_PAIRS:
            for one, other in pair, pair[::-1]:
                if one in fake:
                    explicit[other] = "real"
                if one in real:
                    explicit[other] = "fake"
    explicit.update(dict.fromkeys(real, "real"))
    explicit.update(dict.fromkeys(fake, "fake"))
    return explicit
