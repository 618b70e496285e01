"""Unicode normalization that undoes disguises, for the search and the model alike.

Ordinary text changes only as NFKC changes it: Persian, Indic scripts and emoji keep their joiners,
and a word that is written in one script stays in that script.
"""

import unicodedata
from functools import cache

import regex

from gramufen import limits
from gramufen.errors import InputError
from gramufen.preprocessing.confusables import fold_confusables

ARABIC_TO_PERSIAN = str.maketrans("يك", "یک")
PERSIAN_TO_ARABIC = str.maketrans("یک", "يك")
MIN_SEPARATOR_COUNT = 3  # Fewer emoji between words are ordinary use.

EMOJI = r"(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X)"
# Joiners, variation selectors and tags are part of emoji sequences and of some orthographies.
CONTEXTUAL = r"[\u200c\u200d\ufe0e\ufe0f\U000e0020-\U000e007f]"
INVISIBLE = regex.compile(
    rf"[[\p{{Cf}}\p{{Default_Ignorable_Code_Point}}]--{CONTEXTUAL}]", regex.V1
)
SCRIPTS_WITHOUT_JOINERS = "Latin Cyrillic Greek Han Hangul Hiragana Katakana Hebrew Thai".split()
USELESS_JOINERS = regex.compile(
    r"(?<=^|[\s0-9"
    + "".join(rf"\p{{{script}}}" for script in SCRIPTS_WITHOUT_JOINERS)
    + rf"]){CONTEXTUAL}++(?!\u20e3)"
)
# Normalization sorts a run of combining marks in quadratic time, so runs are truncated first.
STACKED_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")
# Underlines, overlines, strike-throughs, enclosing shapes other than the keycap, and tatweel.
DECORATIONS = regex.compile(r"[\u0305\u0332-\u0338\u033f\u035f\u0640[\p{Me}--\u20e3]]", regex.V1)
DIACRITIC = regex.compile(r"\p{Block=Combining_Diacritical_Marks}")
LETTER = regex.compile(r"\p{L}")
DECORATIVE_NAME = regex.compile(
    r"(?:(?:NEGATIVE )?(?:SQUARED|CIRCLED)|PARENTHESIZED) LATIN (?:CAPITAL|SMALL) LETTER (\w)"
    r"|LATIN LETTER SMALL CAPITAL (\w)|REGIONAL INDICATOR SYMBOL LETTER (\w)"
)
ENCLOSED_LETTER = r"[\u249c-\u24b5\U0001f110-\U0001f129\U0001f130-\U0001f189]"
DECORATIVE_LETTER = regex.compile(
    rf"""{ENCLOSED_LETTER} (?!\ufe0f)
    | {ENCLOSED_LETTER}\ufe0f (?=\w|{ENCLOSED_LETTER}) | (?<=\w) {ENCLOSED_LETTER}\ufe0f
    | [\u0250-\u02af\u1d00-\u1d2b\ua730\ua731\ua7af]""",
    regex.VERBOSE,
)
FLAG_LETTERS = regex.compile(r"\p{Regional_Indicator}+")
EMOJI_BETWEEN_WORDS = regex.compile(rf"(?<=\w) ?{EMOJI}{{1,3}}+ ?(?=\w)")
WORD_GAP = regex.compile(r"(?<=\w)\W++(?=\w)")
PERSIAN_CUE = regex.compile(r"[پچژگ\u200c]|\b(?:از|است|را|در|ا[یي]ن|[کك]ه|با|برا[یي])\b")
ARABIC_CUE = regex.compile(r"[ةىأإ]|\bال|\bف[یي]\b")


def normalize_unicode(text: str) -> str:
    """NFKC, without invisible characters, decorative letters, look-alikes or emoji as spaces."""
    text = _decode_decorative_letters(STACKED_MARKS.sub(r"\1", text))
    text = DECORATIONS.sub("", _remove_decorative_diacritics(INVISIBLE.sub("", text)))
    text = unicodedata.normalize("NFKC", STACKED_MARKS.sub(r"\1", USELESS_JOINERS.sub("", text)))
    if len(text) > 2 * limits.MAX_TEXT_CHARACTERS:  # One ligature can expand to 18 characters.
        raise InputError(
            f"The text expands to {len(text):,} characters once its ligatures are spelled out, "
            f"and the limit is {2 * limits.MAX_TEXT_CHARACTERS:,}. Check it in parts."
        )
    return _remove_emoji_separators(_unify_arabic_letters(fold_confusables(text)))


def _decode_decorative_letters(text: str) -> str:
    """The letters that NFKC leaves. Regional indicators are letters if many form no flag."""
    unpaired_count = sum(len(run) % 2 for run in FLAG_LETTERS.findall(text))
    if unpaired_count >= MIN_SEPARATOR_COUNT:
        text = FLAG_LETTERS.sub(lambda run: "".join(map(_get_plain_letter, run[0])), text)
    return DECORATIVE_LETTER.sub(lambda match: _get_plain_letter(match[0][0]), text)


@cache
def _get_plain_letter(character: str) -> str:
    match = DECORATIVE_NAME.fullmatch(unicodedata.name(character, ""))
    return "".join(match.groups("")).lower() if match else character


def _remove_decorative_diacritics(text: str) -> str:
    """No orthography leaves an uncomposed diacritic on every second letter."""
    diacritic_count = len(DIACRITIC.findall(unicodedata.normalize("NFC", text[:1000])))
    is_decorated = diacritic_count > max(3, len(LETTER.findall(text[:1000])) // 2)
    return DIACRITIC.sub("", text) if is_decorated else text


def _unify_arabic_letters(text: str) -> str:
    """Arabic and Persian encode yeh and kaf differently, and draw them alike inside a word."""
    margin = len(PERSIAN_CUE.findall(text)) - len(ARABIC_CUE.findall(text))
    return text.translate(ARABIC_TO_PERSIAN if margin > 0 else PERSIAN_TO_ARABIC if margin else {})


def _remove_emoji_separators(text: str) -> str:
    """Emoji that fill at least a third of the gaps between words stand for spaces."""
    without_emoji, count = EMOJI_BETWEEN_WORDS.subn(" ", text)
    is_separator = count >= MIN_SEPARATOR_COUNT and 3 * count >= len(WORD_GAP.findall(text))
    return without_emoji if is_separator else text
