"""The per-post columns that triage reads. Model code is imported only when they are computed."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from gramufen.batch.triage.image_hash import RESIZED_SIDE, compute_image_hash
from gramufen.inputs.images import load_image
from gramufen.inputs.media_files import open_media_file
from gramufen.preprocessing.segments import has_words, normalize_text

if TYPE_CHECKING:
    from gramufen.encoders.pool import EncoderPool
    from gramufen.verdict import Verdict

FEATURE_SCHEMA = pa.schema(
    {
        "claim_embedding": pa.binary(),  # int8. Null if the post has no text to group by.
        "check_worthiness": pa.float32(),
        "image_hashes": pa.list_(pa.binary()),
        "group_keys": pa.list_(pa.binary()),  # Posts that share a key share a cluster.
    }
)
MEDIA_CHECK_WORTHINESS = 0.5  # The minimum for a post with an image or video.
MIN_CAPTION_CHECK_WORTHINESS = 0.25  # "Is this true?" must not group the images that it comes with.
# Screenshots of one app have similar hashes whatever they say, so their text groups them instead.
MAX_HASHED_IMAGE_TEXT_LENGTH = 30
MAX_TEXT_LENGTH = 1000  # More than the encoder reads.


class TextFeatures(NamedTuple):
    embedding: bytes
    check_worthiness: float


def extract_features(
    inputs: Sequence[tuple[str, Sequence[Path | bytes]]],
    verdicts: Sequence["Verdict"],
    encoders: "EncoderPool",
) -> pa.RecordBatch:
    """Return a row of FEATURE_SCHEMA for each (text, media sources) and its verdict."""
    texts_by_post = [
        _list_texts(text, verdict) for (text, _), verdict in zip(inputs, verdicts, strict=True)
    ]
    text_features = encode_texts([text for texts in texts_by_post for text in texts], encoders)
    rows = []
    for (_, sources), verdict, texts in zip(inputs, verdicts, texts_by_post, strict=True):
        row = _extract_media_features(sources, verdict)
        if texts:
            text = max(texts, key=lambda text: text_features[text].check_worthiness)
            embedding, worthiness = text_features[text]
            if not sources or worthiness >= MIN_CAPTION_CHECK_WORTHINESS:
                row["claim_embedding"] = embedding
                row["check_worthiness"] = max(row["check_worthiness"], worthiness)
                row["group_keys"].append(_hash_key("text", text.casefold()))
        rows.append(row)
    return pa.RecordBatch.from_pylist(rows, FEATURE_SCHEMA)


def _list_texts(typed_text: str, verdict: "Verdict") -> list[str]:
    """The typed text and each image's. The most check-worthy one stands for the post."""
    from gramufen.evidence.image_text import ImageText

    image_texts = [
        finding.post_words or finding.text or ""
        for finding in verdict.findings
        if isinstance(finding, ImageText)
    ]
    texts = (normalize_text(text[:MAX_TEXT_LENGTH]) for text in [typed_text, *image_texts])
    return list(filter(has_words, texts))


def encode_texts(texts: Sequence[str], encoders: "EncoderPool") -> dict[str, TextFeatures]:
    from gramufen.batch.triage.check_worthiness import load_check_worthiness_model

    if not texts:
        return {}
    texts, model = list(dict.fromkeys(texts)), load_check_worthiness_model()
    embeddings = encoders.get_sentence_encoder(model.encoder).embed_queries(texts).numpy()
    scores = model.score_texts(texts, embeddings)
    quantized = np.round(127 * embeddings / np.abs(embeddings).max(axis=1, keepdims=True))
    return {
        text: TextFeatures(vector.tobytes(), score)
        for text, vector, score in zip(texts, quantized.astype(np.int8), scores, strict=True)
    }


def _extract_media_features(sources: Sequence[Path | bytes], verdict: "Verdict") -> dict[str, Any]:
    files = [open_media_file(source) for source in sources]
    group_keys = [_hash_key("file", file.digest) for file in files]
    group_keys += [_hash_key("match", match.id, match.url) for match in verdict.matches]
    image_hashes = []
    if verdict.is_search_complete and len(verdict.image_text or "") <= MAX_HASHED_IMAGE_TEXT_LENGTH:
        images = (load_image(file.source, RESIZED_SIDE) for file in files if not file.is_video)
        image_hashes = list(filter(None, map(compute_image_hash, images)))
    return {
        "check_worthiness": MEDIA_CHECK_WORTHINESS if files else 0,
        "image_hashes": image_hashes,
        "group_keys": group_keys,
    }


def _hash_key(*parts: str | None) -> bytes:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).digest()
