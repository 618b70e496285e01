"""A checked claim to be added to an archive."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import regex

from gramufen.errors import InputError
from gramufen.preprocessing.segments import has_words, normalize_text
from gramufen.preprocessing.tokens import check_text_length

HTTP_URL = regex.compile(r"https?://(?:www\.)?([^\s\p{C}/?#][^\s\p{C}]*)", regex.IGNORECASE)
TRACKING_SUFFIX = regex.compile(r"[?&](?:utm_\w+|fbclid|gclid)=[^&#]*|#.*")
# A host name and an optional path. A file name such as "report.pdf" is not one.
SCHEMELESS_URL = regex.compile(
    r"(?://)?((?:[\w-]+\.)+(?!(?:pdf|docx?|xlsx?|csv|txt|html?|jpe?g|png|mp4)\b)\p{L}{2,}"
    r"(?::\d+)?(?:[/?#].*)?)",
    regex.IGNORECASE,
)


@dataclass(frozen=True)
class Claim:
    text: str
    rating: str | None = None  # Verbatim.
    publisher: str | None = None
    date: str | None = None  # Of the check, as YYYY-MM-DD.
    url: str | None = None
    id: str | None = None
    title: str | None = None  # The check's headline, which is indexed with the claim.
    note: str | None = None
    reviewer: str | None = None
    extra: tuple[tuple[str, str], ...] = ()  # The name and value of each other field.

    def __post_init__(self) -> None:
        check_text_length(self.text)
        check_text_length(self.title or "")
        check_text_length(self.wording)  # Normalization can lengthen a text.
        if not has_words(self.wording):
            raise InputError("The claim has no words.")

    @cached_property
    def wording(self) -> str:
        return normalize_text(self.text)

    @cached_property
    def digest(self) -> bytes:
        return compute_digest(self.text)

    @property
    def key(self) -> str:
        """`id`, or else a hash of the wording and the link: an article may check several claims."""
        source = canonicalize_url(self.url) or self.publisher or ""
        return self.id or hashlib.sha256(self.digest + source.encode()).hexdigest()[:12]


def compute_digest(text: str) -> bytes:
    """Hash the normalized text, which identifies a claim even where its wording is not stored."""
    return hashlib.sha256(normalize_text(text).casefold().encode()).digest()[:8]


def canonicalize_url(url: str | None) -> str | None:
    """Remove the scheme, "www.", tracking and fragment. Return None unless `url` is http(s)."""
    match = HTTP_URL.fullmatch(url or "")
    if not match:
        return None
    host, _, path = TRACKING_SUFFIX.sub("", match[1]).partition("/")
    return f"{host.lower()}/{path.rstrip('/')}"


def parse_url(text: str | None) -> str | None:
    """Return `text` as an http(s) URL, adding a missing scheme, or None if it is no link."""
    url = (text or "").strip().strip("<>")
    if match := SCHEMELESS_URL.fullmatch(url):
        url = f"https://{match[1]}"
    return url if canonicalize_url(url) else None
