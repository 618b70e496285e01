"""A bit set of a post's character shingles, which finds screenshots of the same post."""

import unicodedata
import zlib

import numpy as np
from numpy.typing import NDArray

SHINGLE_LENGTH = 4  # In characters, without spaces: line breaks move, and OCR drops spaces.
MIN_BYTE_COUNT = 24  # About five words or eight Chinese characters. Shorter texts are not unique.
BIT_COUNT = 2048


def hash_shingles(text: str | None) -> NDArray[np.uint64] | None:
    """Set one bit for each shingle. Return None if `text` is shorter than `MIN_BYTE_COUNT`."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text or "").casefold()))
    if len(letters.encode()) < MIN_BYTE_COUNT:
        return None
    bits = np.zeros(BIT_COUNT, bool)
    for start in range(len(letters) - SHINGLE_LENGTH + 1):
        bits[zlib.crc32(letters[start : start + SHINGLE_LENGTH].encode()) % BIT_COUNT] = True
    return np.packbits(bits).view(np.uint64)


def compute_jaccard_similarities(
    bits: NDArray[np.uint64], stored: NDArray[np.uint64]
) -> NDArray[np.float64]:
    """Estimate the Jaccard index of `bits` (32,) and each column of `stored` (32, posts)."""
    query = bits[:, None]
    union = _estimate_shingle_counts(query | stored)
    return (_estimate_shingle_counts(query) + _estimate_shingle_counts(stored) - union) / union


def _estimate_shingle_counts(bits: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Linear counting, which corrects the number of set bits for hash collisions."""
    load_factor = np.bitwise_count(bits).sum(axis=0, dtype=np.uint16) / (BIT_COUNT + 1)
    return -BIT_COUNT * np.log1p(-load_factor)
