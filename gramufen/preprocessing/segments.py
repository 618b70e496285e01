"""A post or a claim as the search reads it: with case, signs and units, and without markup."""

import html
import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex
from icu4py.breakers import SentenceBreaker

from gramufen.preprocessing.normalization import EMOJI, normalize_unicode
from gramufen.preprocessing.tokens import HAN

MIN_SENTENCE_WIDTH, MAX_SEGMENT_WIDTH = 20, 320  # In letters.
MAX_CONTEXT_WIDTH, MAX_CONTEXT_SENTENCES = 420, 3  # Sentences on each side.

ENTITY = regex.compile(r"&#?\w{1,7};")
LINK = regex.compile(
    r"(?:https?://|pic\.twitter\.com/|\bwww\.)[!-~]*|\bhttps?\b|\bRT\b(?: @\w+:?)?|\\n"
)
LEADING_MENTIONS = regex.compile(r"^[\s.]*+(?:@\w++[\s:,]*+)++")  # The addressees of a reply.
PICTOGRAPH = regex.compile(EMOJI)
TAG = regex.compile(r"[#@](\w+)")
WORD_BOUNDARY = regex.compile(
    r"_+|(?<=\p{Ll})(?=[\p{Lu}\d])|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|(?<=\d)(?=\p{Lu}\p{Ll})"
)
QUOTE = regex.compile(r"[\"‘’“”„«»]")
UPPERCASE_RUN = regex.compile(r"\b\p{Lu}[\p{Lu}']*+(?:[\s\p{P}]{1,3}+\p{Lu}[\p{Lu}']*+\b){3,}")
ENDS_IN_INITIAL = regex.compile(r"\b\p{Lu}\. $")  # "The U.S. Army", "George W. Bush"
LETTER = regex.compile(r"\p{L}")
UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}]")


def to_single_line(text: str) -> str:
    """Without HTML entities, control characters, or halves of an emoji that was cut in two."""
    text = ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return " ".join(UNPRINTABLE.sub(" ", text).split())


def normalize_text(text: str) -> str:
    """One line without links or emoji. Hashtags and handles become words."""
    text = LINK.sub(" ", normalize_unicode(to_single_line(text)))
    text = PICTOGRAPH.sub(" ", LEADING_MENTIONS.sub("", text))
    text = TAG.sub(lambda tag: " " + WORD_BOUNDARY.sub(" ", tag[1]), text)
    text = QUOTE.sub("'", text)
    # The encoder's vocabulary has few words in capitals.
    text = UPPERCASE_RUN.sub(lambda words: words[0].capitalize(), text)
    return " ".join(text.split())


class Segments(NamedTuple):
    """What a post is searched by. One vector for a long post would dilute its claim."""

    runs: list[str]  # Of consecutive sentences, each about as long as a tweet.
    sentences: list[str]  # Those that are not a run by themselves.


def segment_query(text: str) -> Segments:
    sentences = split_sentences(text)
    runs: list[str] = []
    for sentence in sentences:
        if runs and _measure_width(runs[-1]) + _measure_width(sentence) <= MAX_SEGMENT_WIDTH:
            runs[-1] += " " + sentence
        else:
            runs.append(sentence)
    distinct_runs = dict.fromkeys(filter(has_words, runs))
    partial_runs = [
        sentence
        for sentence in dict.fromkeys(filter(has_words, sentences))
        if sentence not in distinct_runs and _measure_width(sentence) >= MIN_SENTENCE_WIDTH
    ]
    return Segments(list(distinct_runs), partial_runs)


def split_sentences(text: str) -> list[str]:
    """Normalized sentences in order. A sentence wider than a segment is cut into windows."""
    return [window for sentence in _iter_sentences(text) for window in _split_windows(sentence)]


def find_context(segment: str, sentences: Sequence[str]) -> str:
    """`segment` with the nearest of `sentences` that fit, those after it first.

    A debunk often states the claim in one sentence and refutes it in the next.
    """
    start = sentences.index(segment) if segment in sentences else None
    if start is None:  # A run of sentences is its own context.
        return segment
    stop = start + 1

    def is_within_limit(start: int, stop: int) -> bool:
        return _measure_width(" ".join(sentences[start:stop])) <= MAX_CONTEXT_WIDTH

    for _ in range(MAX_CONTEXT_SENTENCES):
        if stop < len(sentences) and is_within_limit(start, stop + 1):
            stop += 1
        if start > 0 and is_within_limit(start - 1, stop):
            start -= 1
    return " ".join(sentences[start:stop])


def has_words(text: str) -> bool:
    return bool(LETTER.search(text))


def _iter_sentences(text: str) -> Iterator[str]:
    for line in text.splitlines():
        sentence = ""
        for piece in SentenceBreaker(
            normalize_text(line), "en@ss=standard"
        ):  # `ss` knows "Mr. Smith".
            sentence += piece
            if not ENDS_IN_INITIAL.search(piece):
                yield sentence.strip()
                sentence = ""
        if sentence:
            yield sentence.strip()


def _split_windows(sentence: str) -> list[str]:
    """Text with no full stops is cut into overlapping windows, so that one holds a whole claim."""
    width = _measure_width(sentence)
    if width <= MAX_SEGMENT_WIDTH:
        return [sentence]
    half_length = len(sentence) * MAX_SEGMENT_WIDTH // (3 * width)
    halves = textwrap.wrap(sentence, half_length)
    return [f"{first} {second}" for first, second in pairwise(halves)]


def _measure_width(text: str) -> int:
    """A Chinese character says about as much as three letters."""
    return len(text) + 2 * len(HAN.findall(text))
