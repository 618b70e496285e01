"""Ranking an index's entries for a text. The thresholds are the index's own."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gramufen.archive.claims.terms import estimate_idf, hash_term, split_words
from gramufen.encoders.pool import EncoderPool
from gramufen.encoders.sentences import SentenceEncoderSpec
from gramufen.evidence.fact_checks.index import ClaimIndex, Entry
from gramufen.preprocessing.segments import Segments

# Where hundreds of claims share a subject, being near one of them says little. So a share of the
# 20th nearest claim's cosine is subtracted, as in CSLS (Conneau et al., 2018).
CSLS_NEIGHBOR_COUNT, CSLS_WEIGHT = 20, 0.5
LENGTH_PENALTY = 0.07  # Times the logarithm of a text's run count: each run may match by chance.
TOP_K = 10  # For each segment.
QUERY_BATCH_SIZE = 64


@dataclass(frozen=True)
class Hit:
    entry: Entry
    segment: str  # The run or sentence that retrieved it.
    cosine: float
    score: float  # Relative to the index's `related_threshold`, so that indexes can be merged.
    is_related: bool  # Whether it is near enough to show, whatever the stance.
    is_candidate: bool  # Whether it is near enough to decide the stance.


class Retriever:
    """Holds the query vectors of one batch of posts, so that each is computed once."""

    def __init__(self, encoders: EncoderPool) -> None:
        self.encoders = encoders
        self._vectors: dict[tuple[SentenceEncoderSpec, str], Tensor] = {}

    def embed(self, texts: Sequence[str], specs: Sequence[SentenceEncoderSpec]) -> Tensor:
        """Unit vectors (texts, size) that join those of each encoder in `specs`."""
        parts = []
        for spec in specs:
            if missing := [t for t in dict.fromkeys(texts) if (spec, t) not in self._vectors]:
                vectors = self.encoders.get_sentence_encoder(spec).embed_queries(missing)
                self._vectors.update(zip([(spec, t) for t in missing], vectors, strict=True))
            parts.append(torch.stack([self._vectors[spec, text] for text in texts]))
        return torch.cat(parts, dim=1) / math.sqrt(len(specs))

    def retrieve(self, index: ClaimIndex, texts: Sequence[Segments]) -> list[list[Hit]]:
        """Each text's hits, best first. An entry is listed for every segment that is near it."""
        queries = [
            (text_index, segment, LENGTH_PENALTY * math.log(len(runs)))
            for text_index, (runs, sentences) in enumerate(texts)
            for segment in runs + sentences
        ]
        hits: list[list[Hit]] = [[] for _ in texts]
        for batch in batched(queries, QUERY_BATCH_SIZE):
            vectors = self.embed([segment for _, segment, _ in batch], index.spec.encoders)
            rows = zip(batch, index.compute_cosines(vectors), strict=True)
            for (text_index, segment, penalty), cosines in rows:
                hits[text_index] += self._rank(index, segment, penalty, cosines)
        return [sorted(text_hits, key=lambda hit: -round(hit.score, 5)) for text_hits in hits]

    def _rank(
        self, index: ClaimIndex, segment: str, penalty: float, cosines: NDArray[np.float32]
    ) -> Iterator[Hit]:
        spec = index.spec
        nearest = _find_top_rows(cosines, CSLS_NEIGHBOR_COUNT)
        neighbor_cosine = cosines[nearest].min() if len(nearest) == CSLS_NEIGHBOR_COUNT else 0
        neighbor_cosine = np.clip(neighbor_cosine, *spec.neighbor_cosine_range)
        closeness = cosines - np.float32(CSLS_WEIGHT * neighbor_cosine + penalty)
        tokenizer = self.encoders.get_word_encoder(spec.encoders[0].backbone).tokenizer
        idfs = {hash_term(word): estimate_idf(word, tokenizer) for word in split_words(segment)}
        bm25 = index.compute_bm25(idfs)
        scores = closeness + spec.bm25_weight * bm25
        # In row order, so that of equal scores the entry that was added first leads.
        for row in np.union1d(nearest[:TOP_K], _find_top_rows(scores, TOP_K)):
            semantic_score = closeness[row] + spec.semantic_bm25_weight * bm25[row]
            is_related = (
                scores[row] >= spec.related_threshold or semantic_score >= spec.semantic_threshold
            )
            yield Hit(
                entry=index.entries[row],
                segment=segment,
                cosine=float(cosines[row]),
                score=float(scores[row]) - spec.related_threshold,
                is_related=bool(is_related),
                is_candidate=bool(cosines[row] >= spec.stance_threshold),
            )


def _find_top_rows(values: NDArray[np.float32], count: int) -> NDArray[np.int64]:
    return torch.from_numpy(values).topk(min(count, len(values))).indices.numpy()
