"""A post's text to the tokens that the model reads.

Links, mentions, retweet marks, brackets and letter case are dropped. In the corpora they leak
the label (on Weibo, headline brackets alone score 0.72), and anyone can add them.
"""

import html
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import regex
import rjieba
from icu4py.breakers import WordBreaker

from gramufen import limits
from gramufen.errors import InputError
from gramufen.preprocessing.normalization import INVISIBLE, normalize_unicode

# Scripts that put no space between words: Chinese, Japanese, and Thai with its relatives.
SOUTHEAST_ASIAN = r"\p{Line_Break=Complex_Context}"
UNSPACED = rf"[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}ー{SOUTHEAST_ASIAN}]"
WEIBO_HANDLE = r"[\p{Han}a-z0-9_\-]"
SIGN_BEFORE = r"[\p{Sc}%٪+±×÷=≈≤≥−\-]"
SIGN_AFTER = r"[\p{Sc}%٪‰°+]"

MARKUP = regex.compile(
    rf"""
      (?: https?:\ ?/ | (?<![a-z0-9]) www\. ) [!-~]*                    # a link
    | (?<![a-z0-9.-]) [a-z][a-z0-9.-]{{0,62}} \.[a-z]{{2,6}} / [!-~]*   # one without its scheme
    | (?<![a-z0-9]) https? (?![a-z0-9])                                 # or cut short by a retweet
    | \b rt \b | \b mt (?=\ @)                                          # a retweet mark

    # A mention. Nothing shows where a Chinese handle ends and a sentence begins, so Chinese is
    # dropped only where the handle stands apart. A Latin handle ends where its script does.
    | (?<![a-z0-9]) [@＠] (?:
          (?<= (?://|回复) . ) {WEIBO_HANDLE}{{1,30}}+ (?=[:：])        # in a repost or reply
        | (?=\p{{Han}}) {WEIBO_HANDLE}{{1,15}}+ (?= [:：@＠] | \s++(?!http)\S )
        | (?: \p{{Han}} [a-z0-9_\-]{{0,20}}+ ){{1,8}}+ (?!\w)           # too short for a sentence
        | [\p{{Latin}}0-9_\-]{{1,30}}
        | [[\w\-]--{UNSPACED}]{{1,30}}
    )
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.V1,
)
# `MARKUP` ends a link at its first non-ASCII character, since Chinese follows one without a space.
LINKS_ONLY = regex.compile(
    r"""(?: \s*+
        (?: (?: https?:// | www\. ) (?! t\.cn/ ) \S++
          | @ [a-z0-9_]++
          | (?: [\p{L}\p{N}-]{1,63}+ \. )++ (?: [a-z]{2,24}+ | рф | 中国 ) (?: [/?#]\S*+ )?
        ) (?!\S)
    )++ \s*+""",
    regex.VERBOSE | regex.IGNORECASE,
)
HASHTAG = regex.compile(r"#\w+")
CAMEL_CASE_BOUNDARY = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})")
HAN_GAP = regex.compile(r"(?<=\p{Han})[\s#/:【】\[\]〖〗「」]++(?=\p{Han})")
TOKEN = regex.compile(
    rf"""
      (?P<unspaced> (?=[\p{{Han}}\p{{L}}]) {UNSPACED}{{1,1000}} )
    | (?P<opener> [¿¡] )
    | (?P<mark> [\p{{Terminal_Punctuation}}~--:] )
    | (?P<pause> (?<={SOUTHEAST_ASIAN}) \s++ (?={SOUTHEAST_ASIAN}) )    # Thai's full stop
    | \p{{Regional_Indicator}}{{1,2}}                                   # a flag
    | (?=\p{{Extended_Pictographic}}) \X                                # an emoji

    # A word. A number keeps its signs, but the hyphen of "covid-19" or "3-5" is no minus.
    | (?: (?! (?<=[[\w\-%°]--{UNSPACED}]) - ) {SIGN_BEFORE}{{1,2}} (?: (?<=\p{{Sc}}) \ )? (?=\d) )?
      [[\p{{L}}\p{{N}}]--{UNSPACED}]
      (?: [[\p{{L}}\p{{N}}\p{{M}}\u200c\u200d]--{UNSPACED}]
        | '(?=\p{{Latin}}) | (?<=\d)[.,٫٬](?=\d) ){{0,59}}
      (?: (?<=\d) (?: [%‰°] | {SIGN_AFTER}(?!\d) | \ [\p{{Sc}}%‰°](?!\ ?\d) ) )?
    """,
    regex.VERBOSE | regex.V1,
)
HAN = regex.compile(r"\p{Han}")
HAN_OR_OTHER = regex.compile(r"\p{Han}+|\P{Han}+")
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
UNSPACED_LETTER = regex.compile(UNSPACED)
SIGN = regex.compile(rf"{SIGN_BEFORE}|{SIGN_AFTER}")
BASIC_MARKS = ".,!?;~。、"
# NFKC decomposes these Thai and Lao letters, and ICU's dictionaries hold them only composed.
COMPOSED_LETTERS = {unicodedata.normalize("NFKC", letter): letter for letter in "ำຳໜໝ"}


@dataclass(frozen=True)
class TokenizedText:
    """Lower-case words and emoji in order, each with the sentence punctuation around it."""

    words: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()  # What follows each word.
    openers: tuple[str, ...] = ()  # What precedes it: Spanish ¿ and ¡.

    def __len__(self) -> int:
        return len(self.words)

    def without(self, indexes: Iterable[int]) -> "TokenizedText":
        kept = sorted(set(range(len(self))).difference(indexes))
        return TokenizedText(
            words=tuple(self.words[i] for i in kept),
            marks=tuple(self.marks[i] for i in kept),
            openers=tuple(self.openers[i] for i in kept),
        )

    def strip_signs(self) -> "TokenizedText":
        """Without signs, openers and all marks but BASIC_MARKS, for `Config.signs=False`."""
        marks = ("".join(m for m in marks if m in BASIC_MARKS) for marks in self.marks)
        return TokenizedText(
            words=tuple(SIGN.sub("", word) for word in self.words),
            marks=tuple(marks),
            openers=("",) * len(self),
        )

    @property
    def pieces(self) -> list[str]:
        """The running text that a pretrained tokenizer is given, cut into one piece a word."""
        pieces = []
        for i, word in enumerate(self.words):
            space = " " if i and _needs_space(self.words[i - 1], word) else ""
            pieces.append(space + self.openers[i] + word + self.marks[i])
        return pieces

    @property
    def script(self) -> str:
        """That of most words, as Unicode names its letters: "LATIN", "CJK". Empty without any."""
        initials = (word[0] for word in self.words if word[0].isalpha())
        scripts = Counter(unicodedata.name(letter, "?").split()[0] for letter in initials)
        return max(scripts, key=scripts.__getitem__, default="")

    @property
    def is_chinese(self) -> bool:
        """Whether most words are in Chinese characters, with no sign of Japanese."""
        han = sum(bool(HAN.match(word)) for word in self.words)
        kana = sum(bool(KANA.match(word)) for word in self.words)
        return 2 * han > len(self) and 10 * kana < len(self)


def tokenize_text(text: str) -> TokenizedText:
    """Clean and segment a post. The result is empty if the post has no word."""
    check_text_length(text)
    text = "" if LINKS_ONLY.fullmatch(text) else _clean_text(text)
    is_japanese = 10 * len(KANA.findall(text)) > len(HAN.findall(text)) + 10
    words: list[str] = []
    marks: list[str] = []
    openers: list[str] = []
    opener = ""
    for token in TOKEN.finditer(text):
        if token["opener"]:
            opener = (opener + token[0])[:3]
        elif token["mark"] or token["pause"]:
            if marks:
                marks[-1] = (marks[-1] + (token["mark"] or " "))[:3]
        else:
            segments = _segment_run(token[0], is_japanese) if token["unspaced"] else [token[0]]
            for word in segments:
                words.append(word.replace(" ", ""))  # "5 €" is "5€".
                marks.append("")
                openers.append(opener)
                opener = ""
    return TokenizedText(tuple(words), tuple(marks), tuple(openers))


def check_text_length(text: str) -> None:
    if len(text) > limits.MAX_TEXT_CHARACTERS:
        raise InputError(
            f"The text has {len(text):,} characters and the limit is "
            f"{limits.MAX_TEXT_CHARACTERS:,}. Check it in parts."
        )


def _clean_text(text: str) -> str:
    text = text.replace("\\n", " ").replace("\\/", "/")  # Exports from Twitter keep JSON's escapes.
    text = regex.sub(r"&#\d{8,};?", " ", text)  # No such character, and too long for `unescape`.
    text = MARKUP.sub(" ", INVISIBLE.sub("", html.unescape(text)))
    text = normalize_unicode(text).replace("’", "'")
    for parts, letter in COMPOSED_LETTERS.items():
        text = text.replace(parts, letter)
    text = HASHTAG.sub(lambda tag: CAMEL_CASE_BOUNDARY.sub(" ", tag[0]), text)
    # Closing the gaps keeps a removed link or bracket from changing how Chinese is segmented.
    return HAN_GAP.sub("", text).lower()


def _segment_run(run: str, is_japanese: bool) -> list[str]:
    """The words of unspaced text: jieba's for Chinese, and ICU's for every other language."""
    if is_japanese:
        return list(WordBreaker(run, "ja"))
    words: list[str] = []
    for part in HAN_OR_OTHER.findall(run):
        words += rjieba.cut(part) if HAN.match(part) else WordBreaker(part, "und")
    return words


def _needs_space(before: str, word: str) -> bool:
    if HAN.match(before) or HAN.match(word):
        return False
    return not (UNSPACED_LETTER.match(before) and UNSPACED_LETTER.match(word))
