"""Downloads the public ClaimReview feed, parsing it as it arrives."""

import os
from collections.abc import Iterator
from http.client import HTTPException
from urllib.request import urlopen

import ijson
from tqdm import tqdm

from gramufen.archive.claims.claim import canonicalize_url
from gramufen.archive.claims.claim_review import ReviewCollection
from gramufen.errors import InputError

FEED_URL = "https://storage.googleapis.com/datacommons-feeds/claimreview/latest/data.json"
MAX_FEED_BYTES = 2_000_000_000  # Ten times the feed's size.
READ_TIMEOUT_SECONDS = 60
CHUNK_BYTES = 2**16


def download_feed(url: str | None = None, show_progress: bool = False) -> ReviewCollection:
    """`url` defaults to GRAMUFEN_FEED, and then to FEED_URL."""
    url = url or os.environ.get("GRAMUFEN_FEED") or FEED_URL
    if not canonicalize_url(url):
        raise InputError(f"{url!r} is not an http(s) URL. Add a file with `gramufen archive add`.")
    reviews = ReviewCollection(is_feed=True)
    stream = ijson.from_iter(_read_chunks(url, show_progress))
    try:
        for element in ijson.items(stream, "dataFeedElement.item", use_float=True):
            reviews.add_document(element)
    except (OSError, HTTPException, ijson.JSONError, ValueError, RecursionError) as error:
        is_malformed = isinstance(error, ijson.JSONError | UnicodeError | RecursionError)
        cause = "it is truncated, or is not JSON" if is_malformed else str(error).rstrip(".")
        raise InputError(f"The feed {url} could not be read: {cause}.") from error
    if not reviews.claims:
        raise InputError(f"{url} is not a feed of fact checks.")
    return reviews


def _read_chunks(url: str, show_progress: bool) -> Iterator[bytes]:
    with urlopen(url, timeout=READ_TIMEOUT_SECONDS) as response:
        size, received_bytes = response.length, 0
        with tqdm(
            desc="Downloading", total=size, unit="B", unit_scale=True, disable=not show_progress
        ) as progress:
            while chunk := response.read(CHUNK_BYTES):
                received_bytes += len(chunk)
                if max(received_bytes, size or 0) > MAX_FEED_BYTES:
                    raise InputError(f"it is over the limit of {MAX_FEED_BYTES // 10**6:,} MB")
                progress.update(len(chunk))
                yield chunk
