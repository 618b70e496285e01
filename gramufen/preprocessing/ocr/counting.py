"""Text lengths that are comparable between scripts."""

import regex

LETTER = regex.compile(r"[\p{L}\p{N}]")
WIDE_LETTER = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
THAI_CHARACTER = regex.compile(r"\p{Thai}")


def count_letters(text: str) -> int:
    """A Chinese or Japanese character counts as 2.5 letters, in both width and information."""
    return len(LETTER.findall(text)) + 3 * len(WIDE_LETTER.findall(text)) // 2


def count_words(text: str) -> int:
    """Space-delimited words. Two Chinese or Japanese or five Thai characters count as one."""
    thai_count = len(THAI_CHARACTER.findall(text))
    remainder = THAI_CHARACTER.sub(" ", WIDE_LETTER.sub(" ", text))
    delimited_words = regex.findall(r"\S*\p{L}\S*", remainder)
    return len(delimited_words) + len(WIDE_LETTER.findall(text)) // 2 + (thai_count + 2) // 5
