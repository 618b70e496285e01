"""A user's posts: a table of text, image and label, with optional event and split."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gramufen.errors import InputError
from gramufen.inputs.tables.cells import normalize_name
from gramufen.inputs.tables.image_names import create_directory_finder
from gramufen.inputs.tables.options import AmbiguousTableError, TableOptions
from gramufen.inputs.tables.sheet import Row
from gramufen.inputs.tables.table import Table
from gramufen.storage import get_cache_directory, write_atomically
from train.data.example import UNKNOWN_LABEL, Example

log = logging.getLogger(__name__)
SPLITS = {
    **dict.fromkeys(["train", "training", ""], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def read_examples(path: Path, options: TableOptions, images: Path | None) -> Iterator[Example]:
    """`images` is the base directory of image paths, or None to read the text alone."""
    table = Table(path, options)
    if not table.has_role("label"):
        raise AmbiguousTableError(f"{path.name} has no 'label' column.", "label", table.columns)
    for note in table.notes:
        log.info("%s: %s", path.name, note)
    labels = table.map_labels()
    find_image = create_directory_finder(images) if images else None
    for row in table:
        if row.fault:
            yield Example(str(row.number), "", "unlabelled", "train", fault="malformed row")
            continue
        rating = table.get_text(row, "label")
        post = Example(
            id=table.get_text(row, "id") or str(row.number),
            text=table.get_text(row, "text"),
            label=labels.get(rating, rating),
            split=_parse_split(table, row),
            event=table.get_text(row, "event").casefold() or None,
            rating=rating,
            fault=None if rating in labels else UNKNOWN_LABEL,
        )
        if find_image and not post.fault and (sources := table.get_images(row).sources):
            source = sources[0]  # Training reads a post's first image, as the paper does.
            try:
                image = find_image(source) if isinstance(source, str) else _cache_image(source)
                post = replace(post, image=image)
            except InputError:
                post = replace(post, fault="no image file")
        yield post


def read_translations(path: Path) -> dict[str, str]:
    table = Table(path)
    if not (table.has_role("id") and table.has_role("text")):
        raise InputError(f"{path.name} needs the columns 'id' and 'text'.")
    return {
        table.get_text(row, "id"): table.get_text(row, "text") for row in table if not row.fault
    }


def _cache_image(content: bytes) -> Path:
    """Write an image that a table embeds to the cache, and return its path."""
    path = get_cache_directory() / "embedded" / hashlib.sha256(content).hexdigest()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
    return path


def _parse_split(table: Table, row: Row) -> str:
    value = table.get_text(row, "split")
    if normalize_name(value) not in SPLITS:
        raise InputError(
            f"{table.path.name}, row {row.number}: the split {value!r} is not train, validation "
            "or test. To ignore that column, add --column split="
        )
    return SPLITS[normalize_name(value)]
