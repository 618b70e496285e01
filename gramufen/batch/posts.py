"""Table rows to posts, and posts to the Arrow record batches that `score_batch` takes."""

import logging
import os
import re
from collections.abc import Container, Iterator, Mapping
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from gramufen.errors import InputError
from gramufen.inputs.tables.image_names import ImageFinder
from gramufen.inputs.tables.sheet import Row
from gramufen.inputs.tables.table import Table
from gramufen.inputs.tables.text_cells import is_truncated_retweet

IMAGE_TYPE = pa.struct({"name": pa.string(), "path": pa.binary(), "content": pa.large_binary()})
POST_SCHEMA = pa.schema(
    {
        "row_number": pa.int64(),
        "text": pa.large_string(),
        "images": pa.list_(IMAGE_TYPE),  # Images and videos, each with a path or its content.
        "notes": pa.list_(pa.string()),
        "error": pa.string(),  # Why the row cannot be scored.
    }
)
TRUNCATED_RETWEET_NOTE = "This retweet is cut short, and the row does not hold its whole text."
EMPTY_ROW_ERROR = "The row has neither text nor a photo to check."

logger = logging.getLogger(__name__)


class TablePost(NamedTuple):
    text: str = ""
    images: tuple[Path | bytes, ...] = ()
    image_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "TablePost":
        images = tuple(
            image["content"] or Path(os.fsdecode(image["path"])) for image in record["images"]
        )
        names = tuple(image["name"] for image in record["images"])
        return cls(record["text"], images, names, tuple(record["notes"]), record["error"])

    def to_record(self) -> dict[str, Any]:
        images = [
            {"name": replace_surrogates(name)}
            | ({"content": image} if isinstance(image, bytes) else {"path": os.fsencode(image)})
            for image, name in zip(self.images, self.image_names, strict=True)
        ]
        return {
            "text": replace_surrogates(self.text),
            "images": images,
            "notes": list(map(replace_surrogates, self.notes)),
            "error": self.error and replace_surrogates(self.error),
        }

    def to_input(self) -> tuple[str, tuple[Path | bytes, ...] | None]:
        """The (text, image) pair that `Detector.predict_many` takes."""
        return self.text, self.images or None


def check_columns(table: Table) -> None:
    """Raise before a model is loaded if the columns to score are missing or ambiguous."""
    has_text, has_images = table.has_role("text"), has_media_column(table)
    if not has_text and not has_images:
        raise InputError("Name a column for the text, one for the image, or both.")


def has_media_column(table: Table) -> bool:
    return table.has_role("image") | table.has_role("video")


def read_post(table: Table, row: Row, find_image: ImageFinder) -> TablePost:
    """A row that cannot be read gives a post with an `error`."""
    if row.fault:
        return TablePost(error=row.fault)
    try:
        text = table.get_text(row, "text")
        sources, note = table.get_images(row)
        images = [find_image(source) if isinstance(source, str) else source for source in sources]
    except InputError as error:
        return TablePost(error=str(error))
    except Exception as error:
        return TablePost(error=describe_unexpected_error(error))
    notes = [note] if note else []
    if not text and not images:
        return TablePost(error=" ".join([*notes, EMPTY_ROW_ERROR]))
    if is_truncated_retweet(text):
        notes.append(TRUNCATED_RETWEET_NOTE)
    names = [
        source if isinstance(source, str) else f"Image {number}"
        for number, source in enumerate(sources, start=1)
    ]
    return TablePost(text, tuple(images), tuple(names), tuple(notes))


def create_post_batch(posts: Mapping[int, TablePost]) -> pa.RecordBatch:
    """`posts` are keyed by row number."""
    records = [{"row_number": number, **post.to_record()} for number, post in posts.items()]
    return pa.RecordBatch.from_pylist(records, POST_SCHEMA)


def iter_post_batches(
    table: Table, find_image: ImageFinder, batch_size: int, skipped_numbers: Container[int]
) -> Iterator[pa.RecordBatch]:
    for rows in batched((row for row in table if row.number not in skipped_numbers), batch_size):
        yield create_post_batch({row.number: read_post(table, row, find_image) for row in rows})


def replace_surrogates(text: str) -> str:
    """JSON can hold half of an emoji, which Arrow's UTF-8 cannot."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def describe_unexpected_error(error: Exception) -> str:
    logger.debug("A row failed.", exc_info=error)
    return f"This post could not be checked: {type(error).__name__}: {error}"[:300]
