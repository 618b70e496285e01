"""Labelled (post, claim) pairs for the stance classifier.

posts.tsv is model-written. Its statements share no check with the development and test hoaxes.
"""

import csv
import random
import tomllib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import regex

from gramufen.archive.claims.claim import Claim
from gramufen.evidence.fact_checks.index import ClaimIndex, Entry
from gramufen.evidence.fact_checks.retrieval import Retriever
from gramufen.evidence.fact_checks.stance import SENTENCE_ENCODERS, StancePair
from gramufen.inputs.ratings import get_rating_polarity
from gramufen.preprocessing.segments import (
    find_context,
    normalize_text,
    segment_query,
    split_sentences,
)

DIRECTORY = Path(__file__).parent
FILLER_RATE, MAX_FRAMED_LENGTH = 0.12, 90
FULL_STOPS = {"zh": "。", "hi": "।"}
SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}$")
PARAPHRASE_THRESHOLD = 0.85  # A statement with a higher cosine may be the same claim.


class Example(NamedTuple):
    text: str
    claim: str
    kind: str  # "asserts", "denies", "mentions" (asks, reports or mocks) or "related".
    language: str = "en"


def split_true_claims(claims: Iterable[Claim]) -> tuple[list[Claim], list[Claim]]:
    """Snopes' claims rated true, as a training half and a test half."""
    halves: tuple[list[Claim], list[Claim]] = [], []
    for claim in claims:
        if claim.publisher == "Snopes" and claim.rating in ("True", "Mostly True"):
            halves[zlib.crc32((claim.url or "").encode()) % 2].append(claim)
    return halves


def build_examples(
    true_claims: Sequence[Claim], catalog: ClaimIndex, retriever: Retriever
) -> list[Example]:
    with (DIRECTORY / "posts.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        posts = [Example(r["text"], r["statement"], r["kind"], r["language"]) for r in rows]
    return [
        *posts,
        *_apply_frames(posts),
        *_mine_neighboring_claims(posts, catalog, retriever),
        *_mine_true_claims(true_claims, catalog, retriever),
    ]


def to_pairs(examples: Sequence[Example], retriever: Retriever) -> list[StancePair]:
    """Each example with the passage that retrieval would choose."""
    segments = [
        [*runs, *sentences] for runs, sentences in (segment_query(e.text) for e in examples)
    ]
    claims = [normalize_text(example.claim) for example in examples]
    retriever.embed([*claims, *(s for texts in segments for s in texts)], SENTENCE_ENCODERS)
    pairs = []
    for example, texts, claim in zip(examples, segments, claims, strict=True):
        vectors = retriever.embed([claim, *texts], SENTENCE_ENCODERS)
        passage = texts[int((vectors[1:] @ vectors[0]).argmax())]
        pairs.append(
            StancePair(passage, find_context(passage, split_sentences(example.text)), claim)
        )
    return pairs


def _apply_frames(posts: Sequence[Example]) -> Iterator[Example]:
    """Frames teach that the next sentence can refute a claim, and that small talk cannot."""
    frames = tomllib.loads((DIRECTORY / "frames.toml").read_text(encoding="utf-8"))
    verbatim = [Example(claim, claim, "asserts") for claim in dict.fromkeys(p.claim for p in posts)]
    yield from verbatim[::4]
    for post in (post for post in [*posts, *verbatim] if post.language in frames):
        rng = random.Random(post.text)  # So that adding a post changes no other's frame.
        options, text = frames[post.language], post.text
        if not SENTENCE_END.search(text):
            text += FULL_STOPS.get(post.language, ".")
        if rng.random() < FILLER_RATE:
            sentences = rng.sample(
                options["filler"], rng.randint(1, len(options["filler"]) // 2 + 2)
            )
            sentences.insert(rng.randint(0, len(sentences)), text)
            yield post._replace(text=" ".join(sentences))
        elif post.kind == "asserts" and len(text) <= MAX_FRAMED_LENGTH:
            kind = rng.choice(["asserts", "asserts", "denies", "denies", "mentions"])
            yield post._replace(text=rng.choice(options[kind]).format(text), kind=kind)
        elif post.kind == "related" and rng.random() < 0.3:
            yield post._replace(text=rng.choice(options["asserts"]).format(text))


def _mine_neighboring_claims(
    posts: Sequence[Example], catalog: ClaimIndex, retriever: Retriever
) -> Iterator[Example]:
    """Hard negatives: asserting posts with the nearest statement of another claim."""
    reviews = {entry.text: set(entry.reviews) for entry in catalog.entries}
    posts = [post for post in posts if post.claim in reviews and post.kind == "asserts"]
    nearest = _list_candidates([post.text for post in posts], catalog, retriever)
    for post, entries in zip(posts, nearest, strict=True):
        for entry in (entry for entry in entries if reviews[post.claim].isdisjoint(entry.reviews)):
            first, second = retriever.embed([post.claim, entry.text or ""], SENTENCE_ENCODERS)
            if first @ second < PARAPHRASE_THRESHOLD:
                yield post._replace(claim=entry.text or "", kind="related")
                break


def _mine_true_claims(
    claims: Sequence[Claim], catalog: ClaimIndex, retriever: Retriever
) -> Iterator[Example]:
    """Hard negatives: each true claim with the nearest statement that is rated false."""
    texts = [claim.text for claim in claims]
    for text, entries in zip(texts, _list_candidates(texts, catalog, retriever), strict=True):
        false_entries = [e for e in entries if get_rating_polarity(e.reviews[0].rating) == "false"]
        yield from (Example(text, entry.text or "", "related") for entry in false_entries[:1])


def _list_candidates(
    texts: Sequence[str], catalog: ClaimIndex, retriever: Retriever
) -> list[list[Entry]]:
    found = retriever.retrieve(catalog, [segment_query(text) for text in texts])
    return [
        [hit.entry for hit in sorted(hits, key=lambda hit: -hit.cosine) if hit.is_candidate]
        for hits in found
    ]
