"""Reads and writes files of ClaimReview markup."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup

from gramufen import limits
from gramufen.archive.claims.claim_review import EXPORT_PUBLISHER, ReviewCollection, has_type
from gramufen.archive.claims.review import StoredReview
from gramufen.archive.claims.store import select_reviews
from gramufen.archive.database import Archive
from gramufen.errors import InputError
from gramufen.storage import write_atomically

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", ".jsonld", *JSON_LINES_SUFFIXES)
HTML_SUFFIXES = (".html", ".htm")
MARKUP = re.compile(rb'ClaimReview"|"claimReview"|reviewRating"')
SNIFFED_BYTE_COUNT = 5_000_000
SCHEMA_PREFIX = re.compile(r"^(?:schema:|https?://schema\.org/)")
NON_WHITESPACE = re.compile(r"\S")


def is_claim_review(path: Path) -> bool:
    """Any other file is read as a table."""
    if path.suffix.lower() not in JSON_SUFFIXES + HTML_SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(MARKUP.search(file.read(SNIFFED_BYTE_COUNT).replace(b"\0", b"")))  # UTF-16.


def read_claim_reviews(path: Path) -> ReviewCollection:
    """Read a review, a list, a graph, a feed, JSON Lines, an API response or a saved web page."""
    if path.stat().st_size > limits.MAX_TABLE_BYTES:
        raise InputError(f"{path.name} is over the limit of {limits.MAX_TABLE_BYTES // 10**6} MB.")
    reviews = ReviewCollection()

    def convert_node(node: dict[str, Any]) -> dict[str, Any] | None:
        node = {SCHEMA_PREFIX.sub("", key): value for key, value in node.items()}
        reviews.is_feed |= "dataFeedElement" in node
        if not has_type(node, "DataFeedItem"):
            return node
        reviews.add_document(node)  # At once, so that a large feed does not stay in memory.
        return None

    decoder = json.JSONDecoder(object_hook=convert_node, strict=False)
    try:
        for document in _decode_documents(path, decoder):
            reviews.add_document(document)
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from error
    if not reviews.claims:
        raise InputError(f"{path.name} has no review with a claim in `claimReviewed`.")
    return reviews


def export_claim_reviews(archive: Archive, path: Path) -> int:
    """Write the user's own checks to `path`, and return their number."""
    if path.suffix.lower() not in JSON_SUFFIXES:
        raise InputError(f"The name {path.name} must end in one of {', '.join(JSON_SUFFIXES)}.")
    if path.exists() and not _is_export(path):
        raise InputError(f"{path} exists and is not an earlier export. Choose another name.")
    with archive.connect() as db:
        nodes = list(map(_to_node, select_reviews(db, "origin = 'own'")))
    if not nodes:
        raise InputError(f"{archive.path} has no checks of your own to export.")
    if path.suffix.lower() in JSON_LINES_SUFFIXES:
        lines = [json.dumps(node, ensure_ascii=False) for node in nodes]
    else:
        lines = [json.dumps(nodes, ensure_ascii=False, indent=2)]
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return len(nodes)


def _decode_documents(path: Path, decoder: json.JSONDecoder) -> Iterator[Any]:
    content = path.read_bytes()
    if path.suffix.lower() in HTML_SUFFIXES:
        scripts = BeautifulSoup(content, "lxml").select('script[type="application/ld+json" i]')
        # One document, because a page's scripts may refer to each other's nodes.
        yield [decoder.decode(script.get_text()) for script in scripts]
        return
    text, end = content.decode(json.detect_encoding(content)), 0
    while start := NON_WHITESPACE.search(text, end):
        document, end = decoder.raw_decode(text, start.start())
        yield document


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return f'"name": "{EXPORT_PUBLISHER["name"]}"'.encode() in file.read(1000)


def _to_node(review: StoredReview) -> dict[str, Any]:
    node = {
        "@context": "https://schema.org",
        "@type": "ClaimReview",
        "sdPublisher": EXPORT_PUBLISHER,
        "identifier": review.id,
        "claimReviewed": review.claim,
        "headline": review.title,
        "reviewRating": review.rating and {"@type": "Rating", "alternateName": review.rating},
        "author": review.publisher and {"@type": "Organization", "name": review.publisher},
        "editor": review.reviewer and {"@type": "Person", "name": review.reviewer},
        "datePublished": review.date,
        "url": review.url,
        "reviewBody": review.note,
        "additionalProperty": [
            {"@type": "PropertyValue", "name": name, "value": value}
            for name, value in json.loads(review.extra or "{}").items()
        ],
    }
    return {key: value for key, value in node.items() if value}
