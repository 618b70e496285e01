"""The words in which two recognized texts differ, classified by their likely cause."""

import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

import regex

# "edit": only an edit explains it. "ambiguous": an edit or an OCR error, which pixels can decide.
# "truncation": words missing at either end, from an edit or a crop. "crop": lines cut short.
# "addition": a whole paragraph, or the words that a cropped archived image lacks.
Cause = Literal["edit", "ambiguous", "truncation", "crop", "addition"]

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
WORD = regex.compile(
    rf"(?V1)[{UNSPACED}]\p{{M}}*|(?:[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]|(?<=\d)[.,](?=\d)|\b['’]\b)+"
)
CONFUSABLE_LETTERS = str.maketrans("il", "11") | str.maketrans("o,", "0.", "'’")
CONTEXT_WORD_COUNT = 3
MAX_EDITED_FRACTION = 0.35  # Of the words. With more edits it is another text.
MAX_INSERTED_WORD_COUNT = 4  # A longer run may be a line that OCR missed in the other image.


@dataclass(frozen=True)
class WordChange:
    archived: str  # Empty for an insertion.
    current: str  # Empty for a deletion.
    before: str  # Unchanged words before and after it, as context.
    after: str


class ClassifiedChange(NamedTuple):
    change: WordChange
    cause: Cause


class _Span(NamedTuple):
    """The words `start:end` of a text."""

    words: list[regex.Match[str]]
    start: int
    end: int

    @property
    def word_count(self) -> int:
        return self.end - self.start

    @property
    def text(self) -> str:
        words = self.words[max(0, self.start) : self.end]
        return (
            " ".join(words[0].string[words[0].start() : words[-1].end()].split()) if words else ""
        )

    @property
    def key(self) -> str:
        return "".join(_normalize_word(word[0]) for word in self.words[self.start : self.end])

    @property
    def contains_paragraph(self) -> bool:
        indices = range(self.start, self.end + 1)
        return sum(self._is_paragraph_boundary(index) for index in indices) >= 2

    def _is_paragraph_boundary(self, index: int) -> bool:
        if index in (0, len(self.words)):
            return True
        previous, word = self.words[index - 1 : index + 1]
        return "\n" in word.string[previous.end() : word.start()]


def diff_words(archived: str, current: str) -> list[ClassifiedChange] | None:
    """Return the changes from `archived` to `current`, or None if they are different texts.

    Case, accents, punctuation, spacing and confusable characters are ignored.
    """
    old_words, new_words = (list(WORD.finditer(text)) for text in (archived, current))
    old_keys, new_keys = (
        [_normalize_word(w[0]) for w in words] for words in (old_words, new_words)
    )
    opcodes = SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes()
    spans = [(_Span(old_words, *code[1:3]), _Span(new_words, *code[3:5])) for code in opcodes]
    changes = [(old, new) for old, new in spans if old.key != new.key]
    shared_count = len(old_words) - sum(old.word_count for old, _ in changes)
    if shared_count < max(2, min(len(old_words), len(new_words)) / 2):
        return None
    is_cropped = _has_cut_lines(changes)
    is_extended = _has_cut_lines([(new, old) for old, new in changes])
    causes = [_classify_change(old, new, is_cropped, is_extended) for old, new in changes]
    edited_count = sum(
        max(old.word_count, new.word_count)
        for (old, new), cause in zip(changes, causes, strict=True)
        if cause == "edit"
    )
    if edited_count > max(2, MAX_EDITED_FRACTION * len(old_words)):
        return None
    return [
        ClassifiedChange(_create_change(old, new), cause)
        for (old, new), cause in zip(changes, causes, strict=True)
    ]


def _classify_change(old: _Span, new: _Span, is_cropped: bool, is_extended: bool) -> Cause:
    if is_cropped and _is_fragment(new, old):
        return "crop"
    if is_extended and _is_fragment(old, new):
        return "addition"
    if _is_at_edge(old) and not new.word_count:
        return "crop" if old.contains_paragraph else "truncation"
    if old.contains_paragraph or new.contains_paragraph:
        return "addition"
    if _is_at_edge(old) and not old.word_count:
        return "ambiguous"
    if abs(old.word_count - new.word_count) > MAX_INSERTED_WORD_COUNT:
        return "ambiguous"
    return "ambiguous" if _is_plausible_ocr_error(old, new) else "edit"


def _is_plausible_ocr_error(old: _Span, new: _Span) -> bool:
    """Whether about one character differs, or an icon was read as a letter or a digit."""
    if not (old.key and new.key):
        return regex.fullmatch(rf"[^{UNSPACED}]", old.key + new.key) is not None
    if old.text.isdigit() and new.text.isdigit():
        return False
    length_difference = abs(len(old.key) - len(new.key))
    distance = max(len(old.key), len(new.key)) - _count_shared_characters(old, new)
    return length_difference <= 1 and distance <= 1 + len(old.key) // 8


def _has_cut_lines(changes: list[tuple[_Span, _Span]]) -> bool:
    """Whether several spans are shortened, including an end of the text or a part of a word."""
    shortened = [(old, new) for old, new in changes if _is_fragment(new, old)]
    return len(shortened) >= 2 and any(_is_at_edge(old) or new.key for old, new in shortened)


def _is_fragment(part: _Span, whole: _Span) -> bool:
    """Allow one misread character at each of two cuts."""
    is_shorter = len(part.key) < len(whole.key)
    return is_shorter and _count_shared_characters(part, whole) >= len(part.key) - 2


def _is_at_edge(span: _Span) -> bool:
    return span.start == 0 or span.end == len(span.words)


def _count_shared_characters(first: _Span, second: _Span) -> int:
    matcher = SequenceMatcher(None, first.key, second.key, autojunk=False)
    return sum(block.size for block in matcher.get_matching_blocks())


def _create_change(old: _Span, new: _Span) -> WordChange:
    before = _Span(new.words, new.start - CONTEXT_WORD_COUNT, new.start)
    after = _Span(new.words, new.end, new.end + CONTEXT_WORD_COUNT)
    return WordChange(old.text, new.text, before.text, after.text)


def _normalize_word(word: str) -> str:
    decomposed = unicodedata.normalize("NFKD", word.casefold())
    letters = "".join(character for character in decomposed if not unicodedata.combining(character))
    return letters.translate(CONFUSABLE_LETTERS)
