"""Parses schema.org's ClaimReview markup, in the forms that publishers write."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from gramufen import limits
from gramufen.archive.claims.claim import Claim, canonicalize_url, parse_url
from gramufen.errors import InputError
from gramufen.inputs.tables.dates import parse_date
from gramufen.preprocessing.segments import to_single_line

Node = Mapping[str, Any]
NodeIndex = Mapping[str, Node]  # By "@id".

EXPORT_PUBLISHER = {"@type": "Organization", "name": "GraMuFeN"}  # `sdPublisher` of an export.
HTML_TAG = re.compile(r"</?(?:p|br|b|i|u|em|strong|span|div|a)(?:\s[^<>]*)?/?>", re.IGNORECASE)
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
# Each field's key paths, in order of preference.
CLAIM_PATHS = "claimReviewed claimReviewed.text claimReviewed.name itemReviewed.text"
RATING_PATHS = "reviewRating.alternateName reviewRating.name reviewRating"
PUBLISHER_PATHS = "author.name author publisher.name publisher"
URL_PATHS = "url url.@id mainEntityOfPage mainEntityOfPage.@id mainEntityOfPage.url @id"
# Any other key with a text value goes into `Claim.extra`.
KNOWN_KEYS = {
    *"claimReviewed reviewRating author publisher datePublished url mainEntityOfPage".split(),
    *"identifier headline name reviewBody editor".split(),
}


@dataclass
class ReviewCollection:
    claims: list[Claim] = field(default_factory=list)
    skipped_count: int = 0  # Reviews without a claim.
    is_feed: bool = False
    _revision_times: list[str] = field(default_factory=list, compare=False, repr=False)

    def add_document(self, document: Any) -> None:
        """Add every review in a JSON value, however it is nested."""
        for review in _find_reviews(document, _index_nodes(document)):
            if len(self.claims) == limits.MAX_TABLE_ROWS:
                raise InputError(f"There are over {limits.MAX_TABLE_ROWS:,} reviews.")
            try:
                claim = review.to_claim()
            except InputError:
                self.skipped_count += 1
                continue
            self.claims.append(claim)
            revision_time = review.get_text("dateModified") or review.creation_time or claim.date
            self._revision_times.append(revision_time or "")

    def select_latest(self) -> list[Claim]:
        """Keep the latest version of each check, without its id. A feed lists the newest first."""
        versions: dict[str, tuple[tuple[str, str], Claim]] = {}
        for claim, revision_time in zip(self.claims, self._revision_times, strict=True):
            claim = replace(claim, id=None) if claim.id else claim
            recency = revision_time, claim.date or ""
            if claim.key not in versions or recency > versions[claim.key][0]:
                versions[claim.key] = recency, claim
        return [claim for _, claim in versions.values()]


def to_list(value: Any) -> list[Any]:
    """In JSON-LD, any value may be a list of values."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def has_type(node: Node, name: str) -> bool:
    """The type may be written as "Name", "schema:Name" or a URL."""
    return any(re.split("[:/]", str(value))[-1] == name for value in to_list(node.get("@type")))


@dataclass(frozen=True)
class _Review:
    node: Node
    node_index: NodeIndex
    creation_time: str | None = None  # Of its item in a feed.

    @property
    def is_export(self) -> bool:
        """An export is read verbatim, and nothing is inferred for a field that it lacks."""
        return self.node.get("sdPublisher") == EXPORT_PUBLISHER

    def to_claim(self) -> Claim:
        url = next(filter(None, map(parse_url, self._list_texts(URL_PATHS))), None)
        host = None if self.is_export else (canonicalize_url(url) or "").partition("/")[0]
        names = (name for name in self._list_texts(PUBLISHER_PATHS) if not canonicalize_url(name))
        dates = [*self._list_texts("datePublished dateCreated dateModified"), self.creation_time]
        return Claim(
            self.get_text(CLAIM_PATHS) or "",
            rating=self.get_text(RATING_PATHS) or self._format_rating_value(),
            publisher=self.get_text(PUBLISHER_PATHS)
            if self.is_export
            else next(names, host or None),
            date=next(filter(None, map(_parse_date_or_none, dates)), None),
            url=url,
            id=self.get_text("identifier identifier.value"),
            title=self.get_text("headline name"),
            note=self.get_text("reviewBody"),
            reviewer=self.get_text("editor.name editor"),
            extra=tuple(self._list_extra_fields()),
        )

    def get_text(self, paths: str) -> str | None:
        """Return the first text at any of the space-separated, dotted `paths`."""
        return next(self._list_texts(paths), None)

    def _list_texts(self, paths: str) -> Iterator[str]:
        for path in paths.split():
            yield from self._follow_path(self.node, path.split("."))

    def _follow_path(self, values: Any, keys: list[str]) -> Iterator[str]:
        for value in to_list(values):
            if keys:
                yield from self._follow_path(self._resolve(value).get(keys[0]), keys[1:])
            elif isinstance(value, dict):
                yield from self._follow_path(value.get("@value"), [])
            elif isinstance(value, str | int | float) and (text := self._clean_text(str(value))):
                yield text

    def _resolve(self, value: Any) -> Node:
        """Return the node that `value` is or refers to, or an empty one."""
        node = value if isinstance(value, dict) else {}
        reference = node.get("@id", value)
        return (
            {**self.node_index.get(reference, {}), **node} if isinstance(reference, str) else node
        )

    def _clean_text(self, text: str) -> str:
        if self.is_export:
            return text.encode(errors="ignore").decode()  # SQLite rejects a lone surrogate.
        return to_single_line(HTML_TAG.sub(" ", text))

    def _format_rating_value(self) -> str | None:
        value = self.get_text("reviewRating.ratingValue")
        best_value = self.get_text("reviewRating.bestRating")
        is_scale = value and best_value and NUMBER.fullmatch(value)
        return f"{value} of {best_value}" if is_scale else value

    def _list_extra_fields(self) -> Iterator[tuple[str, str]]:
        for key in self.node:
            is_known = key in KNOWN_KEYS or key.startswith("@")
            if not is_known and (value := next(self._follow_path(self.node[key], []), None)):
                yield self._clean_text(key), value
        for node in to_list(self.node.get("additionalProperty")):
            name, value = (next(self._follow_path(node, [key]), None) for key in ("name", "value"))
            if name and value:
                yield name, value


def _find_reviews(
    values: Any, node_index: NodeIndex, creation_time: str | None = None
) -> Iterator[_Review]:
    for node in to_list(values):
        if isinstance(node, list):
            yield from _find_reviews(node, node_index, creation_time)
        elif not isinstance(node, dict):
            continue
        elif "claimReviewed" in node or has_type(node, "ClaimReview"):
            yield _Review(node, node_index, creation_time)
        elif "text" in node and "claimReview" in node:
            yield from (_Review(review, node_index) for review in _convert_api_claim(node))
        elif "@graph" in node:  # Several pages' graphs may each define "#rating".
            local_index = ChainMap(_index_nodes(node), node_index)  # type: ignore[arg-type]
            yield from _find_reviews(list(node.values()), local_index, creation_time)
        else:
            item_time = _Review(node, {}).get_text("dateCreated") if "item" in node else None
            yield from _find_reviews(list(node.values()), node_index, item_time or creation_time)


def _convert_api_claim(node: Node) -> Iterator[Node]:
    """Google's Fact Check Tools API lists a claim's reviews under it."""
    for review in to_list(node["claimReview"]):
        if isinstance(review, dict):
            yield {
                "claimReviewed": node["text"],
                "reviewRating": review.get("textualRating"),
                "author": review.get("publisher"),
                "datePublished": review.get("reviewDate"),
                "url": review.get("url"),
                "headline": review.get("title"),
            }


def _index_nodes(document: Any) -> dict[str, Node]:
    """Merge the definitions of each "@id" in `document`."""
    node_index: dict[str, Node] = {}
    stack = [document]
    while stack:
        value = stack.pop()
        if isinstance(value, list):
            stack += value
        elif isinstance(value, dict):
            stack += value.values()
            if isinstance(node_id := value.get("@id"), str):
                node_index[node_id] = {**node_index.get(node_id, {}), **value}
    return node_index


def _parse_date_or_none(text: str | None) -> str | None:
    with suppress(ValueError):
        return date.fromisoformat((text or "")[:10]).isoformat()  # Faster than the general parser.
    with suppress(InputError):
        return parse_date(text)
    return None
