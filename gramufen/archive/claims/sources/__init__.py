"""Reads the shipped archive's fact checks, with their wording, from their pinned sources."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path

from gramufen.archive.claims.claim import Claim, canonicalize_url
from gramufen.archive.claims.sources import readers
from gramufen.archive.claims.sources.repositories import fetch_files
from gramufen.errors import InputError

# In order of precedence. A reader gets one list of paths for each of its repositories' keys.
SOURCES: dict[str, tuple[Callable[..., Iterator[Claim]], tuple[str, ...]]] = {
    "Snopes": (readers.read_snopes, ("youtube-politics", "dated-snopes")),
    "PolitiFact": (readers.read_politifact, ("youtube-politics",)),
    "FACTCK.BR": (readers.read_factck_br, ("factck-br",)),
    "MAFINDO": (readers.read_mafindo, ("mafindo",)),
    "EUvsDisinfo": (readers.read_euvsdisinfo, ("euvsdisinfo",)),
    "5Pils": (readers.read_5pils, ("5pils",)),
    "Fatabyyano": (readers.read_fatabyyano, ("fatabyyano",)),
    "CoAID": (readers.read_coaid, ("coaid",)),
}


def read_shipped_claims(
    data_directory: Path | None, on_error: Callable[[InputError], None] | None = None
) -> Iterator[Claim]:
    """Yield one claim for each pair of link and wording. A link belongs to its first source.

    Repositories that `data_directory` lacks are downloaded. A source that fails raises
    InputError, or is passed to `on_error` and skipped.
    """
    earlier_urls: set[str | None] = set()
    for name in SOURCES:
        try:
            claims = read_source(name, data_directory)
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)
            continue
        yield from (claim for claim in claims if canonicalize_url(claim.url) not in earlier_urls)
        earlier_urls.update(canonicalize_url(claim.url) for claim in claims)


def read_source(name: str, data_directory: Path | None) -> list[Claim]:
    """Return the claims of `SOURCES[name]`, keeping the first of those that share a key."""
    read_claims, repository_keys = SOURCES[name]
    claims: dict[str, Claim] = {}
    try:
        for claim in read_claims(*(fetch_files(key, data_directory) for key in repository_keys)):
            claims.setdefault(claim.key, claim)
    except (OSError, ValueError, LookupError, csv.Error) as error:
        raise InputError(f"The {name} checks could not be read: {error}") from error
    return list(claims.values())
