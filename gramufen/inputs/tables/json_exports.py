"""Repairs to the JSON that Meta and X export, so that each record is one complete post."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

# Meta escapes each byte of UTF-8 as if it were a Latin-1 character.
ESCAPED_UTF8_BYTES = re.compile(rb"\\u00[c-f][0-9a-f]\\u00[89ab][0-9a-f]", re.I)


def decode_meta_strings(value: Any) -> Any:
    """`value` with each string whose code points are valid UTF-8 bytes decoded."""
    if isinstance(value, dict):
        return {decode_meta_strings(key): decode_meta_strings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [decode_meta_strings(item) for item in value]
    if isinstance(value, str):
        with suppress(UnicodeError):
            return value.encode("latin-1").decode()
    return value


def complete_record(record: Any) -> Any:
    """Add `text` and `images` to a Facebook or Instagram post, and originals to X's retweets."""
    if not isinstance(record, dict):
        return record
    if "includes" in record:
        _join_referenced_tweets(record)
    if "text" in record or "content" in record:
        return record
    if "timestamp" in record and isinstance(record.get("data", record.get("attachments")), list):
        # Facebook's `title` is its own sentence, such as "A updated her status."
        texts = [*_find_strings(record.get("data"), "post", "comment")]
        texts = texts or [*_find_strings(record.get("attachments"), "description")]
        images = [*_find_strings(record.get("attachments"), "uri")]
    elif any(_find_values(record.get("media"), "creation_timestamp")):
        texts = [*_find_strings(record, "title")]
        images = [*_find_strings(record["media"], "uri")]
    else:
        return record
    if not texts and not images:
        return record
    return record | {"text": "\n".join(dict.fromkeys(texts)), "images": images or None}


def _join_referenced_tweets(response: dict[str, Any]) -> None:
    """Version 2 of X's API lists a retweet's original in `includes`, apart from the retweet."""
    originals = {
        str(tweet.get("id")): tweet for tweet in _find_objects(response["includes"], "tweets")
    }
    for reference in [*_find_objects(response.get("data"), "referenced_tweets")]:
        if reference.get("type") == "retweeted":
            reference.update(originals.get(str(reference.get("id")), {}))


def _find_objects(value: Any, key: str) -> Iterator[dict[str, Any]]:
    for items in _find_values(value, key):
        if isinstance(items, list):
            yield from (item for item in items if isinstance(item, dict))


def _find_strings(value: Any, *keys: str) -> Iterator[str]:
    return (item for item in _find_values(value, *keys) if isinstance(item, str) and item)


def _find_values(value: Any, *keys: str) -> Iterator[Any]:
    """The values under any of `keys`, at any depth."""
    if isinstance(value, dict):
        yield from (value[key] for key in keys if key in value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _find_values(item, *keys)
