"""Detection of a text file's encoding."""

import codecs
import re

import chardet
from chardet import EncodingEra

from gramufen.errors import InputError
from gramufen.inputs.tables.options import AmbiguousTableError
from gramufen.inputs.tables.sheet import Snapshot

# Correct guesses on two-row tables have a confidence of 0.1. Below this one, many are wrong.
MIN_CONFIDENCE = 0.05
ENCODING_ERAS = (
    EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC | EncodingEra.DOS
)
# Reduced to its two ends, so that English text, ids and URLs do not outweigh one Russian post.
LONG_ASCII_RUN = re.compile(rb"([\t-~]{30})[\t-~]+([\t-~]{30})")
COMMON_ENCODINGS = """utf-8 cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874
    mac-roman gb18030 cp950 cp932 cp949 utf-16""".split()


def detect_encoding(file: Snapshot, override: str | None) -> str:
    if override:
        return _resolve_codec(override)
    content = LONG_ASCII_RUN.sub(rb"\1 \2", file.content)
    guess = chardet.detect(
        content,
        max_bytes=len(content) or 1,
        encoding_era=ENCODING_ERAS,
        prefer_superset=True,
        no_match_encoding=None,
    )
    name = guess["encoding"]
    if name and _is_damaged_utf8(content, name):
        question = f"{file.name} may be UTF-8 with a character cut short, or mix two encodings."
        raise AmbiguousTableError(question, "encoding", COMMON_ENCODINGS)
    if not name or guess["confidence"] < MIN_CONFIDENCE:
        question = f"{file.name} is not UTF-8, and its encoding is not clear."
        raise AmbiguousTableError(question, "encoding", COMMON_ENCODINGS)
    return _resolve_codec("cp950" if name == "Big5" else name)  # Big5 as Windows writes it.


def _is_damaged_utf8(content: bytes, guess: str) -> bool:
    """One truncated character makes chardet choose a legacy encoding, which garbles the rest."""
    if guess.lower().startswith("utf"):
        return False
    valid = content.decode(errors="ignore").encode()
    return len(valid) - len(content.decode("ascii", "ignore")) >= len(content) - len(valid) > 0


def _resolve_codec(encoding: str) -> str:
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    return "utf-8-sig" if name == "utf-8" else name
