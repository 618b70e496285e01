"""A claim's fingerprint: a quantized sentence vector, and hashed terms."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from gramufen.archive.claims.claim import Claim, canonicalize_url
from gramufen.archive.claims.terms import hash_term, split_words
from gramufen.archive.specs import CLAIM_INDEX, ClaimIndexSpec
from gramufen.encoders.pool import EncoderPool
from gramufen.encoders.sentences import SentenceEncoder
from gramufen.preprocessing.segments import normalize_text

TERM = np.dtype("<u4")
BATCH_SIZE = 512

# Two bits a dimension rank as well as floats. A byte holds four, most significant first.
LEVELS = np.array([-3, -1, 1, 3], np.float32)
SHIFTS = np.array([6, 4, 2, 0], np.uint8)
LEVELS_IN_BYTE = LEVELS[(np.arange(256)[:, None] >> SHIFTS) & 3]


class Fingerprint(NamedTuple):
    vector: bytes
    terms: bytes  # Sorted, with repeats.


def compute_fingerprints(
    claims: Sequence[Claim],
    encoders: EncoderPool,
    show_progress: bool = False,
    spec: ClaimIndexSpec = CLAIM_INDEX,
) -> Iterator[tuple[Claim, Fingerprint]]:
    """Shortest first, so that a batch holds little padding."""
    by_length = sorted(claims, key=lambda claim: len(claim.wording))
    with tqdm(
        desc="Fingerprinting", total=len(claims), disable=not (show_progress and claims)
    ) as progress:
        for start in range(0, len(claims), BATCH_SIZE):
            batch = by_length[start : start + BATCH_SIZE]
            vectors = np.hstack(
                [
                    quantize(_embed_claims(batch, encoders.get_sentence_encoder(e)))
                    for e in spec.encoders
                ]
            )
            for claim, vector in zip(batch, vectors, strict=True):
                yield claim, Fingerprint(vector.tobytes(), _hash_terms(claim))
            progress.update(len(batch))


def quantize(vectors: NDArray[np.float32]) -> NDArray[np.uint8]:
    """(claims, size) to (claims, size / 4)."""
    spread = np.sqrt(np.mean(vectors**2, axis=1, keepdims=True))
    levels = np.digitize(vectors / spread, [-1, 0, 1]).reshape(len(vectors), -1, 4)
    return (levels << SHIFTS).sum(axis=2).astype(np.uint8)


def dequantize(packed: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(claims, size / 4) to unit vectors (claims, size)."""
    vectors = LEVELS_IN_BYTE.take(packed, axis=0).reshape(len(packed), -1)
    vectors /= np.sqrt(np.einsum("cd,cd->c", vectors, vectors))[:, None]
    return vectors


def _embed_claims(claims: Sequence[Claim], encoder: SentenceEncoder) -> NDArray[np.float32]:
    """The sum of each claim's vector and its title's."""
    vectors = encoder.embed_passages([claim.wording for claim in claims]).numpy()
    titles = {row: normalize_text(claim.title) for row, claim in enumerate(claims) if claim.title}
    if titles:
        vectors[list(titles)] += encoder.embed_passages(list(titles.values())).numpy()
    return vectors


def _hash_terms(claim: Claim) -> bytes:
    """The last part of a check's address often spells out its headline."""
    _, _, path = (canonicalize_url(claim.url) or "").partition("?")[0].partition("/")
    slug = path.rpartition("/")[2].replace("_", " ")
    words = split_words(f"{claim.wording} {normalize_text(claim.title or '')} {slug}")
    return np.array(sorted(map(hash_term, words)), TERM).tobytes()
