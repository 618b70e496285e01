"""From a cell, as a tool exported it, to the post's text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import ftfy

from gramufen.inputs.tables.cells import (
    MAX_MARKUP_CHARACTERS,
    SPREADSHEET_ERROR,
    deserialize_cell,
    to_text,
)

HTML_TAG = re.compile(
    r"<br\s*/?>|<p>|<(p|div|img) [\w-]+=|</(p|div|span|a|b|i|em|strong|li|h\d|blockquote|body)>",
    re.I,
)
HTML_BLOCKS = "br p div li tr td h1 h2 h3 h4 h5 h6 blockquote".split()
RETWEET_PREFIX = re.compile(r"RT @\w+: ")
TRUNCATION_SUFFIX = re.compile(r"(…|\.\.\.)( https?://t\.co/\w+)?\Z")
# The start of a truncated text identifies the whole text. Its end may be a cut link or entity.
MIN_PREFIX_LENGTH, MAX_PREFIX_LENGTH = 20, 60
MAX_SEARCH_DEPTH = 12


def parse_text_cell(value: Any) -> str:
    """The text that a reader would see: no tags, keys, formatting or mojibake."""
    value = deserialize_cell(value)
    if isinstance(value, dict | list):
        text = _join_rich_text(value if isinstance(value, list) else [value])
    else:
        text = to_text(value).strip()
    if SPREADSHEET_ERROR.fullmatch(text):
        return ""
    if len(text) > MAX_MARKUP_CHARACTERS:
        return text
    if HTML_TAG.search(text):
        text = _extract_html_text(text)
    return text if text.isascii() else ftfy.fix_encoding(text)


def restore_truncated_text(text: str, cells: Sequence[Any]) -> str:
    """The longest string in `cells` that continues a `text` ending in an ellipsis, or `text`.

    Each exporter stores a retweet's original under another key, so the content is matched.
    """
    if not (suffix := TRUNCATION_SUFFIX.search(text)):
        return text
    retweet = RETWEET_PREFIX.match(text)
    start = text[retweet.end() if retweet else 0 : suffix.start()].strip()
    if len(start) < MIN_PREFIX_LENGTH:
        return text
    candidates = (
        candidate
        for candidate in map(parse_text_cell, _iter_strings(list(cells)))
        if candidate.startswith(start[:MAX_PREFIX_LENGTH])
        and len(TRUNCATION_SUFFIX.sub("", candidate).strip()) > len(start)
    )
    return max(candidates, key=len, default=text)


def is_truncated_retweet(text: str) -> bool:
    return bool(RETWEET_PREFIX.match(text)) and text.endswith("…")


def _iter_strings(value: Any, depth: int = 0) -> Iterator[str]:
    value = deserialize_cell(value)
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < MAX_SEARCH_DEPTH:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(item, depth + 1)


def _join_rich_text(parts: list[Any]) -> str:
    """Paragraphs, or Telegram's mix of plain strings and {"type": "bold", "text": ...}."""
    if all(isinstance(part, str) for part in parts):
        return "\n".join(parts).strip()
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "".join(text for text in texts if isinstance(text, str)).strip()


def _extract_html_text(html: str) -> str:
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    with_line_breaks = re.sub(rf"(?=</?({'|'.join(HTML_BLOCKS)})\b)", "\n", html, flags=re.I)
    try:
        text = BeautifulSoup(with_line_breaks, "html.parser").get_text()
    except ParserRejectedMarkup:
        return html
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())
