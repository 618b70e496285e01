"""Posts that share text or an image. MinHash proposes pairs, and the Jaccard index decides."""

import zlib
from array import array
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from datasketch import LeanMinHash, MinHash, MinHashLSH
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet

from train.data.example import Example

Words = tuple[str, ...]
PERMUTATION_COUNT = 96
EMPTY_MINHASH = MinHash(PERMUTATION_COUNT, hashfunc=int)  # Shingles come already hashed.


class Similarity(NamedTuple):
    jaccard: float  # The minimum share of word pairs in common.
    bands: int
    rows: int


# These bands find 93% of the pairs at the threshold, and 99% at 0.6.
NEAR_DUPLICATE = Similarity(0.5, bands=20, rows=3)
# Paraphrases of one rumour. These bands find 86% at the threshold, and 99% at 0.3.
PARAPHRASE = Similarity(0.2, bands=48, rows=2)


class TextIndex:
    def __init__(self, similarity: Similarity) -> None:
        self._threshold = similarity.jaccard
        self._lsh = MinHashLSH(
            num_perm=PERMUTATION_COUNT, params=(similarity.bands, similarity.rows)
        )
        self._shingles: dict[int, Sequence[int]] = {}

    def add(self, index: int, words: Words) -> None:
        self._shingles[index], signature = _compute_minhash(words)
        self._lsh.insert(index, signature)

    def find_similar(self, words: Words) -> Iterator[tuple[int, float]]:
        """The index and Jaccard index of each text that is similar enough."""
        shingles, signature = _compute_minhash(words)
        query_shingles = set(shingles)
        for index in self._lsh.query(signature):
            other = self._shingles[index]
            shared = len(query_shingles.intersection(other))
            jaccard = shared / (len(query_shingles) + len(other) - shared)
            if jaccard >= self._threshold:
                yield index, jaccard


class Overlap:
    """`post in Overlap(posts)`: whether one of them has its image, or nearly its text."""

    def __init__(self, posts: Sequence[Example]) -> None:
        self._images = {post.image_hash for post in posts if post.image_hash}
        self._texts = TextIndex(NEAR_DUPLICATE)
        for index, words in enumerate({post.tokens.words for post in posts if post.tokens}):
            self._texts.add(index, words)

    def __contains__(self, post: Example) -> bool:
        if post.image_hash in self._images:
            return True
        return bool(post.tokens) and any(self._texts.find_similar(post.tokens.words))


def find_clusters(posts: Sequence[Example], similarity: Similarity = PARAPHRASE) -> list[list[int]]:
    """The indices of `posts`, grouped into components connected by event, image or text."""
    connected = DisjointSet(range(len(posts)))
    first_index_by_key: dict[Hashable, int] = {}
    texts = TextIndex(similarity)
    has_events = len({post.event for post in posts}) > 1  # A single event would make one cluster.
    for index, post in enumerate(posts):
        event = post.event if has_events else None
        for shared in filter(None, [event, post.image_hash]):
            connected.merge(index, first_index_by_key.setdefault(shared, index))
        # Within named events, stock phrases would chain every event to every other.
        if event or not post.tokens:
            continue
        matches = dict(texts.find_similar(post.tokens.words))
        for other in matches:
            connected.merge(index, other)
        # One text stands for its near-duplicates, or many copies would take quadratic time.
        if max(matches.values(), default=0) < NEAR_DUPLICATE.jaccard:
            texts.add(index, post.tokens.words)
    return sorted(sorted(cluster) for cluster in connected.subsets())


def compute_difference_hash(image: Image.Image) -> bytes:
    gray = np.asarray(image.convert("L").resize((7, 6), Image.Resampling.BOX))
    return (gray[:, 1:] > gray[:, :-1]).tobytes()


@lru_cache(maxsize=2**17)  # Each fold asks about every text again.
def _compute_minhash(words: Words) -> tuple[Sequence[int], LeanMinHash]:
    """The hashes of a text's word pairs, and their MinHash signature."""
    pairs: Iterable[Words] = pairwise(words) if len(words) > 1 else [words]
    shingles = array("L", {zlib.crc32(" ".join(pair).encode()) for pair in pairs})
    signature = EMPTY_MINHASH.copy()
    signature.update_batch(shingles)
    return shingles, LeanMinHash(signature)
