"""From a row's image and video cells to file names or file contents."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from gramufen import limits
from gramufen.inputs.tables.cells import (
    SPREADSHEET_ERROR,
    URL_PREFIX,
    Link,
    deserialize_cell,
    to_text,
)

VIDEO_SUFFIXES = "mp4|m4v|mov|webm|gif"
MEDIA_SUFFIXES = f"jpe?g|png|webp|hei[cf]|avif|bmp|tiff?|{VIDEO_SUFFIXES}"
VIDEO_NAME = re.compile(rf"\.({VIDEO_SUFFIXES})\b", re.I)
PLACEHOLDER = re.compile(
    r"n/?a|<na>|nan|none|null|nil|no image|true|false|yes|no|0|[-–—]+|\(file (not incl|exceeds).*",
    re.I,
)
# "a.jpg; b.jpg" is two names, while "Paris, 2012.jpg" is one.
NAME_SEPARATOR = re.compile(rf"(\.(?:{MEDIA_SUFFIXES})) *[,;|\r\n]", re.I)


class RowImages(NamedTuple):
    sources: tuple[str | bytes, ...] = ()  # Each is a file's name or its content.
    note: str | None = None  # What was left out.


def parse_image_cells(image_cells: Sequence[Any], video_cells: Sequence[Any] = ()) -> RowImages:
    entries = [entry for cell in image_cells for entry in _list_entries(cell)]
    # A column named `video` often holds only a flag or a duration.
    entries += [
        entry
        for cell in video_cells
        for entry in _list_entries(cell)
        if isinstance(entry, bytes) or VIDEO_NAME.search(entry) or URL_PREFIX.match(entry)
    ]
    entries = list(dict.fromkeys(entries))
    sources = [
        entry for entry in entries if isinstance(entry, bytes) or not URL_PREFIX.match(entry)
    ]
    if not entries:
        text = next(filter(None, (to_text(cell).strip() for cell in image_cells)), None)
        return RowImages(note=text and f"The image cell, {text[:40]!r}, names no photo.")
    if not sources:
        return RowImages(note="The photo is only an address, which is never fetched.")
    sources = sources[: limits.MAX_MEDIA_COUNT]
    if len(sources) < len(entries):
        note = f"Only {len(sources)} of the row's {len(entries)} photos could be checked."
        return RowImages(tuple(sources), note)
    return RowImages(tuple(sources))


def _list_entries(cell: Any) -> list[str | bytes]:
    if isinstance(cell, Link) and "." not in cell:
        cell = cell.url  # The cell's text is a caption such as "View".
    value = deserialize_cell(cell)
    if isinstance(value, str):
        value = NAME_SEPARATOR.sub("\\1\0", value).split("\0")
    entries = map(_parse_entry, value if isinstance(value, list) else [value])
    return [entry for entry in entries if entry and not _is_placeholder(entry)]


def _parse_entry(item: Any) -> str | bytes:
    if isinstance(item, dict):  # Such as Hugging Face's {"bytes": ..., "path": ...}.
        contents = [value for value in item.values() if isinstance(value, bytes)]
        paths = [item[key] for key in item if re.search("path|file|url|uri|src", str(key), re.I)]
        item = next(filter(None, [*contents, *paths]), None)
    return item if isinstance(item, bytes) else to_text(item).strip()


def _is_placeholder(entry: str | bytes) -> bool:
    return isinstance(entry, str) and bool(
        PLACEHOLDER.fullmatch(entry) or SPREADSHEET_ERROR.fullmatch(entry)
    )
