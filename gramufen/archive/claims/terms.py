"""The words of a text as hashes, which match between a post and a claim and hold no word order."""

import math
import unicodedata
import zlib
from functools import lru_cache

import regex
from tokenizers import Tokenizer

from gramufen.preprocessing.tokens import UNSPACED, UNSPACED_LETTER, tokenize_text

STEM_LENGTH = 6
MAX_IDF = 9.0
SCRIPT_TOKEN_SHARE = 1 / 20  # Of the tokens. Latin has so many that it counts as all of them.
LATIN = regex.compile(r"[\p{Latin}\d]")
WORD = regex.compile(rf"{UNSPACED}++|[[\w]--{UNSPACED}]++", regex.V1)
IGNORED_CHARACTERS = regex.compile(r"(?<=\d)[,.](?=\d{3}\b)|'s\b")  # "10,000" and "Trump's"
ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{M}+")


def split_words(text: str) -> list[str]:
    """The lower-case words of `text`, which `normalize_text` returned."""
    words: list[str] = []
    for run in WORD.findall(IGNORED_CHARACTERS.sub("", text.lower())):
        words += tokenize_text(run).words if UNSPACED_LETTER.match(run) else [run]
    return words


@lru_cache(maxsize=2**16)
def hash_term(word: str) -> int:
    """The hash of a crude stem that needs no language: "vaccines" and "vaccinées" share one."""
    stem = ACCENTS.sub("", unicodedata.normalize("NFD", word))
    stem = unicodedata.normalize("NFC", stem)
    if not stem.isdigit():
        stem = stem.removesuffix("s") if len(stem) > 3 else stem
        stem = stem[:STEM_LENGTH]
    return zlib.crc32(stem.encode())


def estimate_idf(word: str, tokenizer: Tokenizer) -> float:
    """An inverse document frequency for any language, from 0 for "the" to MAX_IDF.

    The archive cannot give it: among English claims, every Hindi word is rare. The tokenizer's
    vocabulary is in order of frequency over a hundred languages, so Zipf's law can.
    """
    ranks = tokenizer.encode(word, add_special_tokens=False).ids
    share = 1 if LATIN.match(word) else SCRIPT_TOKEN_SHARE
    information = sum(math.log(share * rank + 1) for rank in ranks)
    return min(max(information - 4, 0), MAX_IDF)
