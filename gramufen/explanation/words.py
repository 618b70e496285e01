"""Predictions for a post with each word or phrase deleted (Li, Monroe and Jurafsky, 2016)."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import pstdev

import torch
from torch import Tensor

from gramufen.classifier.calibration import Calibration
from gramufen.classifier.prediction import Prediction
from gramufen.classifier.scorer import Scorer
from gramufen.classifier.signals import EncodedPost, Signals
from gramufen.encoders.words import WordEncoder
from gramufen.preprocessing.tokens import TokenizedText

MAX_WORD_COUNT = 100  # A longer post is explained by phrases.
MAX_ENCODED_TOKENS = 16_000  # Summed over all deletions of one post.
PHRASE_WORD_BUDGET = 4_000  # The phrase count times the word count.
MIN_PHRASE_COUNT = 6
# Deleting a word changes the fused log odds through the caption vector by about 0.05 (RMS).
CAPTION_LOG_ODDS_MARGIN = 0.1
# From this standard deviation of the deletions' `p_fake`, the caption's share is negligible.
DOMINANT_TEXT_DEVIATION = 0.025


def split_phrases(tokens: TokenizedText, token_count: int) -> list[range]:
    """Return single words or, for a long post, similar-length runs that end near punctuation.

    `token_count` is the length of the text backbone's input, which each deletion encodes again.
    """
    word_count = len(tokens)
    is_short = word_count <= MAX_WORD_COUNT and word_count * token_count <= MAX_ENCODED_TOKENS
    if is_short or word_count <= MIN_PHRASE_COUNT:
        return [range(index, index + 1) for index in range(word_count)]
    limits = PHRASE_WORD_BUDGET // word_count, MAX_ENCODED_TOKENS // token_count, word_count // 4
    phrase_count = max(MIN_PHRASE_COUNT, min(limits))
    max_offset = (word_count // phrase_count - 1) // 2
    offsets = sorted(range(-max_offset, max_offset + 1), key=abs)
    boundaries = []
    for number in range(1, phrase_count):
        even_boundary = number * word_count // phrase_count
        offset = next((step for step in offsets if tokens.marks[even_boundary + step - 1]), 0)
        boundaries.append(even_boundary + offset)
    return [range(start, stop) for start, stop in pairwise([0, *boundaries, word_count])]


def predict_deletions(
    scorer: Scorer, tokens: TokenizedText, text: EncodedPost, images: Sequence[Tensor]
) -> dict[range, Prediction]:
    """Map each span of `tokens` to the prediction without it. `text` encodes all of `tokens`."""
    token_count = len(tokens)
    if isinstance(scorer.words, WordEncoder):
        token_count = scorer.words.count_tokens(tokens)
    spans = split_phrases(tokens, token_count)
    remainders = [tokens.without(span) for span in spans]
    if len(spans) > 1 and len(spans) * token_count > MAX_ENCODED_TOKENS:
        # Such a post spans several input windows, so most words' contexts are unaffected.
        signals = [
            scorer.compute_pair_signals([_delete_nodes(scorer, text, span, remainder)], [images])[0]
            for span, remainder in zip(spans, remainders, strict=True)
        ]
    else:
        signals = _compute_remainder_signals(scorer, remainders, text.caption, images)
    return dict(zip(spans, map(scorer.build_prediction, remainders, signals), strict=True))


def _delete_nodes(
    scorer: Scorer, text: EncodedPost, span: range, remainder: TokenizedText
) -> EncodedPost:
    """Remove `span` from the word graph, and keep the other words' features."""
    if text.words is None or not scorer.count_known_words(remainder):
        return EncodedPost()
    words = torch.cat([text.words[: span.start], text.words[span.stop :]])
    if text.caption is not None and span.start < MAX_WORD_COUNT:  # The tower reads no further.
        return EncodedPost(words, scorer.encode_captions([remainder])[0])
    return EncodedPost(words, text.caption)


def _compute_remainder_signals(
    scorer: Scorer,
    remainders: Sequence[TokenizedText],
    caption: Tensor | None,
    images: Sequence[Tensor],
) -> list[list[Signals]]:
    """A caption costs several times a word encoding, so `caption` is reused where it can be."""
    calibration, image_lists = scorer.calibration, [images] * len(remainders)
    if caption is None or calibration.needs_caption or calibration.own_scores:
        texts = scorer.encode_texts(remainders, [bool(images)] * len(remainders))
        return scorer.compute_pair_signals(texts, image_lists)

    texts = scorer.encode_texts(remainders, [False] * len(remainders))
    texts = [text if text.words is None else text._replace(caption=caption) for text in texts]
    signals = scorer.compute_pair_signals(texts, image_lists)
    predictions = map(scorer.build_prediction, remainders, signals)
    if pstdev(prediction.p_fake for prediction in predictions) >= DOMINANT_TEXT_DEVIATION:
        return signals
    indices = [i for i, rows in enumerate(signals) if _needs_exact_caption(rows, calibration)]
    if not indices:
        return signals
    captions = scorer.encode_captions([remainders[index] for index in indices])
    for index, exact_caption in zip(indices, captions, strict=True):
        texts[index] = texts[index]._replace(caption=exact_caption)
    return scorer.compute_pair_signals(texts, image_lists)


def _needs_exact_caption(signals_by_image: Sequence[Signals], calibration: Calibration) -> bool:
    """Whether the score differs from the text's, or would with slightly higher fused log odds."""
    if "fused" not in signals_by_image[0]:
        return False
    shifted: list[Signals] = [
        {**row, "fused": row["fused"] + CAPTION_LOG_ODDS_MARGIN} for row in signals_by_image
    ]
    odds = calibration.compute_log_odds(*shifted)
    return odds.combined != odds.text
