"""Fact checks for a post's text and for the text in its images: retrieval, and then stance."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gramufen.archive.claims.claim import canonicalize_url
from gramufen.archive.claims.review import Review
from gramufen.archive.database import Archive
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import CheckpointError
from gramufen.evidence.fact_checks.check import FactCheck, Stance, TextSource
from gramufen.evidence.fact_checks.cues import has_cue
from gramufen.evidence.fact_checks.index import ClaimIndex, Entry, read_indexes
from gramufen.evidence.fact_checks.precedence import resolve_conflicts, select_checks
from gramufen.evidence.fact_checks.retrieval import Hit, Retriever
from gramufen.evidence.fact_checks.stance import SENTENCE_ENCODERS, StancePair, classify_stances
from gramufen.evidence.finding import Finding, NotSearched
from gramufen.inputs.ratings import get_rating_polarity
from gramufen.preprocessing.post import Post
from gramufen.preprocessing.segments import (
    find_context,
    normalize_text,
    segment_query,
    split_sentences,
)

# How many of a text's nearest entries get a stance, by where their wording comes from.
MAX_CANDIDATE_COUNTS = {"own": 3, "catalog": 3, "published": 2}
MAX_COSINE_GAP = 0.1  # Behind the nearest of its group, a candidate is another claim.
SAME_CLAIM_THRESHOLD = 0.88  # The cosine of two wordings of one claim.
NO_STANCE: tuple[Stance, None] = "related", None


class PostText(NamedTuple):
    text: str
    source: TextSource
    media_index: int | None = None
    timestamp: float | None = None


class FactCheckFinder:
    """Each encoder is loaded by the first post that needs it."""

    def __init__(self, archives: Iterable[Archive], encoders: EncoderPool) -> None:
        self.archives = archives
        self.encoders = encoders

    def find(self, posts: Sequence[Post]) -> list[list[Finding]]:
        texts_by_post = [_list_texts(post) for post in posts]
        segments = {
            item.text: segment_query(item.text) for items in texts_by_post for item in items
        }
        segments = {text: value for text, value in segments.items() if value.runs}
        retriever = Retriever(self.encoders)
        hits: dict[str, list[Hit]] = {text: [] for text in segments}
        indexes: list[ClaimIndex] = []
        failures: list[Finding] = []
        for archive in self.archives if segments else ():
            try:
                for index in archive.get_cached(read_indexes):
                    found = retriever.retrieve(index, list(segments.values()))
                    for text, index_hits in zip(segments, found, strict=True):
                        hits[text] += index_hits
                    indexes.append(index)
            except CheckpointError as error:
                failures.append(
                    NotSearched(f"Fact checks were not searched. {error.public_message}")
                )
        try:
            stances = self._decide_stances(hits, retriever)
        except CheckpointError as error:
            stances = {}
            message = f"The post was not compared with the checked claims. {error.public_message}"
            failures.append(NotSearched(message))

        findings: list[list[Finding]] = []
        for items in texts_by_post:
            searched = [item for item in items if item.text in hits]
            checks = [
                check
                for item in searched
                for check in _build_checks(item, hits[item.text], stances, indexes)
            ]
            checks = resolve_conflicts(checks, partial(_is_same_claim, retriever))
            findings.append([*select_checks(checks), *dict.fromkeys(failures if searched else ())])
        return findings

    def _decide_stances(
        self, hits: dict[str, list[Hit]], retriever: Retriever
    ) -> dict[tuple[str, Entry], tuple[Stance, str]]:
        """For each text and candidate entry that it asserts or denies, the stance and passage."""
        pairs: dict[tuple[str, Entry], StancePair] = {}
        for text, text_hits in hits.items():
            candidates = _select_candidates(text_hits)
            sentences = split_sentences(text) if candidates else []
            for hit in candidates:
                context = find_context(hit.segment, sentences)
                claim = normalize_text(hit.entry.text or "")
                is_published = hit.entry.origin not in ("catalog", "own")
                pair = StancePair(hit.segment, context, claim, is_published)
                if not _rates_other_media(pair):
                    pairs[text, hit.entry] = pair
        stances = classify_stances(list(pairs.values()), retriever)
        return {
            key: (stance, pair.passage if stance == "asserts" else pair.context)
            for (key, pair), stance in zip(pairs.items(), stances, strict=True)
            if stance != "related"
        }


def _list_texts(post: Post) -> list[PostText]:
    """Each distinct text once: keyframes repeat their captions."""
    texts = {post.text: PostText(post.text, "text")}
    for media in post.media:
        search_text = media.ocr.search_text or ""
        texts.setdefault(search_text, PostText(search_text, "image", media.index, media.timestamp))
    for media in post.media:
        for reply in (media.ocr.reply_text or "").splitlines():
            texts.setdefault(reply, PostText(reply, "reply", media.index, media.timestamp))
    return list(texts.values())


def _select_candidates(hits: Sequence[Hit]) -> list[Hit]:
    """The nearest entries whose rating could settle the post, each with its nearest segment."""
    groups: dict[str, dict[Entry, Hit]] = {name: {} for name in MAX_CANDIDATE_COUNTS}
    for hit in sorted(hits, key=lambda hit: -hit.cosine):
        entry = hit.entry
        has_verdict = entry.origin == "own" or get_rating_polarity(entry.reviews[0].rating)
        if hit.is_candidate and entry.text and has_verdict:
            groups.get(entry.origin, groups["published"]).setdefault(entry, hit)
    candidates = []
    for name, group in groups.items():
        nearest = list(group.values())[: MAX_CANDIDATE_COUNTS[name]]
        candidates += [hit for hit in nearest if hit.cosine >= nearest[0].cosine - MAX_COSINE_GAP]
    return candidates


def _rates_other_media(pair: StancePair) -> bool:
    """A miscaptioned video of a flood does not make a report of the flood false."""
    is_about_media = pair.is_published_wording and has_cue("media", pair.claim)
    return is_about_media and not has_cue("media", pair.context)


def _build_checks(
    item: PostText,
    hits: Sequence[Hit],
    stances: dict[tuple[str, Entry], tuple[Stance, str]],
    indexes: Sequence[ClaimIndex],
) -> Iterator[FactCheck]:
    """A check for each review of each entry that is related, asserted or denied, best first."""
    best_hits: dict[Entry, Hit] = {}
    for hit in sorted(hits, key=lambda hit: -hit.score):
        if hit.is_related or (item.text, hit.entry) in stances:
            best_hits.setdefault(hit.entry, hit)
    for entry, hit in best_hits.items():
        stance, passage = stances.get((item.text, entry), NO_STANCE)
        time_sensitive = entry.time_sensitive
        if entry.origin != "catalog":
            time_sensitive = has_cue("time_sensitive", entry.text or entry.statement or "")
        for stored in entry.reviews[:1] if stance == "related" else entry.reviews:
            review, is_own = _apply_correction(stored, entry, indexes)
            yield FactCheck(
                **vars(review),
                similarity=round(hit.cosine, 4),
                found_in=item.source,
                media_index=item.media_index,
                timestamp=item.timestamp,
                stance=stance,
                passage=passage,
                statement=entry.statement,
                time_sensitive=time_sensitive,
                is_own=is_own,
            )


def _apply_correction(
    review: Review, entry: Entry, indexes: Sequence[ClaimIndex]
) -> tuple[Review, bool]:
    """A shipped check as the desk or the feed now has it, and whether it is the desk's own."""
    if entry.origin not in ("own", "feed"):
        url = canonicalize_url(review.url) or ""
        newer = [other for index in indexes for other in index.corrections.get(url, ())]
        for origin in "own", "feed":
            # An article with several claims does not show which of them corrects this one.
            matching = [other.reviews[0] for other in newer if other.origin == origin]
            if len({other.claim for other in matching}) == 1:
                latest = max(matching, key=lambda other: other.date or "")
                given = {name: value for name, value in vars(latest).items() if value}
                return replace(review, **given), origin == "own"
    return review, entry.origin == "own"


def _is_same_claim(retriever: Retriever, check: FactCheck, other: FactCheck) -> bool:
    texts = [normalize_text(each.checked_claim or "") for each in (check, other)]
    first, second = retriever.embed(texts, SENTENCE_ENCODERS)
    return float(first @ second) >= SAME_CLAIM_THRESHOLD
