"""Look-alike letters from other scripts, folded by ICU's confusables data (UTS #39)."""

import string
from collections import Counter
from functools import cache

import regex
from icu import SpoofChecker

# The scripts that a disguised word is restored to, each with its basic alphabet.
ALPHABETS = {
    "Latin": string.ascii_lowercase,
    "Cyrillic": "абвгдежзийклмнопрстуфхцчшщъыьэюяіјѕ",
    "Greek": "αβγδεζηθικλμνξοπρστυφχψω",
}
SCRIPTS = [*ALPHABETS, "Armenian", "Cherokee", "Coptic", "Lisu"]
SCRIPT_OF_LETTER = regex.compile("|".join(rf"(?P<{name}>\p{{{name}}})" for name in SCRIPTS))
WORD = regex.compile("[[" + "".join(rf"\p{{{name}}}" for name in SCRIPTS) + r"]&&\p{L}]+", regex.V1)


def fold_confusables(text: str) -> str:
    """Rewrite each word of mixed scripts in one script, preferably the main one of `text`.

    A word that consists of look-alikes only, such as Cyrillic "сор", is rewritten too, but only
    if `text` has mixed words and no genuine word in that script.
    """
    if text.isascii():
        return text
    scripts_by_word = {word: set(map(_get_script, word)) for word in set(WORD.findall(text))}
    if all(len(scripts) == 1 for scripts in scripts_by_word.values()):
        return text
    spellings = {word: _list_spellings(word, scripts) for word, scripts in scripts_by_word.items()}
    votes = Counter(next(iter(options)) for options in spellings.values() if len(options) == 1)
    preference = sorted(ALPHABETS, key=lambda script: -votes[script])

    def fold_word(match: regex.Match[str]) -> str:
        word = match[0]
        first_script, *other_scripts = scripts_by_word[word]
        if not other_scripts and (votes[first_script] or not votes):
            return word
        return next((spellings[word][s] for s in preference if s in spellings[word]), word)

    return WORD.sub(fold_word, text)


def _list_spellings(word: str, scripts: set[str]) -> dict[str, str]:
    """`word` in each script in which all its letters have a look-alike."""
    spellings = {}
    for script in ALPHABETS:
        letters = [_find_look_alike(letter, script) for letter in word]
        if all(letters) and (script in scripts or len(scripts) == 1):
            spellings[script] = "".join(letters)
    return spellings


@cache
def _get_script(letter: str) -> str:
    match = SCRIPT_OF_LETTER.match(letter)
    assert match and match.lastgroup
    return match.lastgroup


@cache
def _find_look_alike(letter: str, script: str) -> str:
    """The letter of `script` with the skeleton of `letter`, or "" if there is none."""
    if _get_script(letter) == script:
        return letter
    checker, alphabet = SpoofChecker(), ALPHABETS[script]
    skeleton = checker.getSkeleton(0, letter)
    # "I" and "l" share a skeleton, so the letter's own case is tried first.
    candidates = alphabet + alphabet.upper() if letter.islower() else alphabet.upper() + alphabet
    for candidate in candidates:
        if checker.getSkeleton(0, candidate) == skeleton:
            return candidate
    is_small_capital = letter in "вкмнт"  # Their skeletons are Latin small capitals.
    return _find_look_alike(letter.upper(), script).lower() if is_small_capital else ""
