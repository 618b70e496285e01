"""What an archive stores about each of its indexes: the encoders, and the thresholds that fit them.

A search reads these from the file, so vectors are never compared with another encoder's.
"""

from gramufen.encoders.sentences import GRANITE, MINILM, SentenceEncoderSpec
from gramufen.model.config import Backbone, Settings


class ImageIndexSpec(Settings):
    encoder: Backbone
    candidate_threshold: float = 0.5  # Edited copies have a higher cosine, most others a lower.
    text_match_threshold: float = 0.8  # The Jaccard index of two screenshots' shingles.


class ClaimIndexSpec(Settings):
    """A claim's vector joins those of `encoders`, so a cosine is the mean of theirs.

    Its closeness to a query is the cosine, less half the cosine of the query's 20th nearest claim,
    which is first clipped to `neighbor_cosine_range`.
    """

    encoders: tuple[SentenceEncoderSpec, ...]
    neighbor_cosine_range: tuple[float, float]
    # Claims are ranked by closeness + bm25_weight * BM25, and are related from `related_threshold`.
    bm25_weight: float
    related_threshold: float
    # A claim in another language shares few words, so a second rule relies on meaning.
    semantic_bm25_weight: float
    semantic_threshold: float
    stance_threshold: float  # The cosine from which the post's stance toward a claim is decided.


IMAGE_INDEX = ImageIndexSpec(
    encoder=Backbone(
        id="google/siglip2-base-patch16-224", revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
    )
)
# docs/fact-checks.md says how the thresholds were chosen.
CLAIM_INDEX = ClaimIndexSpec(
    encoders=(GRANITE,),
    neighbor_cosine_range=(0.57, 0.7),
    bm25_weight=0.008,
    related_threshold=0.55,
    semantic_bm25_weight=0.002,
    semantic_threshold=0.46,
    stance_threshold=0.68,
)
CATALOG_INDEX = ClaimIndexSpec(
    encoders=(GRANITE, MINILM),
    neighbor_cosine_range=(0.45, 0.65),
    bm25_weight=0.003,
    related_threshold=0.47,
    semantic_bm25_weight=0.0,
    semantic_threshold=0.41,
    stance_threshold=0.54,
)
