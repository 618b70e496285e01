"""Encoded posts to named signals, before calibration. Training and the detector share this."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Batch

from gramufen.classifier.predictor import Predictor
from gramufen.encoders.batching import batch_by_length
from gramufen.model.network import batch_texts, to_log_odds

Signal = Literal[
    "text",  # Log odds from the text classifier,
    "image",  # from the image classifier,
    "fused",  # and from the fused classifier; the last two include the prior that they correct.
    "zero_shot_image",  # The prior alone, on the image
    "zero_shot_pair",  # and on image and text together.
    "caption",  # The image classifier's log odds for the text's aligned vector.
    "cosine",  # Between text and image: the aligned backbone's vectors, else the projections.
    "denial",  # Log odds that the text denies a claim as a debunk does.
    "text_typicality",  # Cosine to the nearest centroid of the training data.
    "image_typicality",
    "calibrated_text",  # Calibrated log odds, which the pair's calibrator builds on.
    "calibrated_image",
]
Signals = dict[Signal, float]


class EncodedPost(NamedTuple):
    """One post after the frozen backbones; None for what it, or the model, lacks."""

    words: Tensor | None = None  # (words,) ids or (words, word_size)
    caption: Tensor | None = None  # (image_size,)
    image: Tensor | None = None  # (image_size,)


@torch.no_grad()
def compute_signals(predictor: Predictor, posts: Sequence[EncodedPost]) -> list[Signals]:
    """Each post's signals, which are empty if it has neither words nor an image."""
    indices_by_missing_parts: dict[tuple[bool, ...], list[int]] = {}
    for index, post in enumerate(posts):
        if post.words is not None or post.image is not None:
            missing_parts = tuple(part is None for part in post)
            indices_by_missing_parts.setdefault(missing_parts, []).append(index)

    results: list[Signals] = [{} for _ in posts]
    for indices in indices_by_missing_parts.values():
        lengths = [_count_nodes(posts[index]) for index in indices]
        for batch in batch_by_length(lengths, predictor.device):
            batch_indices = [indices[i] for i in batch]
            inputs = collate([posts[index] for index in batch_indices], predictor.device)
            columns = compute_signal_columns(predictor, *inputs)
            rows = torch.stack(list(columns.values()), dim=1).tolist()
            for index, row in zip(batch_indices, rows, strict=True):
                results[index] = dict(zip(columns, row, strict=True))
    return results


def collate(
    posts: Sequence[EncodedPost], device: torch.device
) -> tuple[Batch | None, Tensor | None, Tensor | None]:
    """Texts, captions and images of posts that all have the same parts."""
    words = [post.words for post in posts if post.words is not None]
    captions = [post.caption for post in posts if post.caption is not None]
    images = [post.image for post in posts if post.image is not None]
    return (
        batch_texts(words).to(device) if words else None,
        torch.stack(captions).to(device, torch.float32) if captions else None,
        torch.stack(images).to(device, torch.float32) if images else None,
    )


def compute_signal_columns(
    predictor: Predictor, texts: Batch | None, captions: Tensor | None, images: Tensor | None
) -> dict[Signal, Tensor]:
    """Every signal (posts,) that can be computed from the inputs that are not None."""
    outputs = predictor(texts, captions, images)
    zero_shot = predictor.zero_shot
    columns: dict[Signal, Tensor] = {}
    if texts is not None:
        mean_embedding = predictor.network.text_encoder.pool_embeddings(texts)
        columns["text"] = to_log_odds(outputs.text)
        columns["text_typicality"] = predictor.text_centroids(mean_embedding)
        if predictor.denial is not None:
            columns["denial"] = predictor.denial(mean_embedding)[:, 0]
    if images is not None:
        columns["image"] = to_log_odds(outputs.image)
        columns["image_typicality"] = predictor.image_centroids(images)
    if texts is not None and images is not None:
        pair = (outputs.z_text, outputs.z_image) if captions is None else (captions, images)
        columns["fused"] = to_log_odds(outputs.fused)
        columns["cosine"] = F.cosine_similarity(*pair)
    if zero_shot is not None and captions is not None:
        columns["caption"] = to_log_odds(predictor(None, None, captions).image)
    if zero_shot is not None and images is not None:
        columns["zero_shot_image"] = to_log_odds(zero_shot(images))
    if zero_shot is not None and captions is not None and images is not None:
        columns["zero_shot_pair"] = to_log_odds(zero_shot.score_pair(images, captions))
    return columns


def _count_nodes(post: EncodedPost) -> int:
    return 1 if post.words is None else len(post.words)
