"""Recognized words, and their conversion from visual to logical order."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import regex

RIGHT_TO_LEFT_LETTER = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
LEFT_TO_RIGHT_LETTER = regex.compile(r"\p{Bidi_Class=L}")


@dataclass(frozen=True)
class Word:
    text: str  # In logical order.
    left: float  # In line heights from the line's left edge.
    right: float
    confidence: float  # From 0 to 1.

    @property
    def width(self) -> float:
        return self.right - self.left


def is_right_to_left(text: str) -> bool:
    """Latin names are common in right-to-left text, so a third of the letters is enough."""
    return 2 * len(RIGHT_TO_LEFT_LETTER.findall(text)) > len(LEFT_TO_RIGHT_LETTER.findall(text))


def join_words(words: Iterable[Word]) -> str:
    """The text of one line's `words`, in logical order."""
    texts = [word.text for word in sorted(words, key=lambda word: word.left + word.right)]
    is_base_reversed = is_reversed = is_right_to_left("".join(texts))
    directed_texts = []
    for text in texts:  # A number or a symbol continues the run on its left.
        if RIGHT_TO_LEFT_LETTER.search(text) or LEFT_TO_RIGHT_LETTER.search(text):
            is_reversed = bool(RIGHT_TO_LEFT_LETTER.search(text))
        directed_texts.append((is_reversed, text))
    runs = [
        " ".join([text for _, text in run][:: -1 if is_run_reversed else 1])
        for is_run_reversed, run in groupby(directed_texts, key=lambda pair: pair[0])
    ]
    return " ".join(reversed(runs) if is_base_reversed else runs)
