"""A checkpoint with its backbones: preprocessed posts to predictions."""

from collections.abc import Sequence
from threading import Lock

import torch
from cachetools import LRUCache
from torch import Tensor

from gramufen.classifier.checkpoint import Checkpoint
from gramufen.classifier.prediction import Prediction, build_multi_image_prediction
from gramufen.classifier.signals import (
    EncodedPost,
    Signals,
    collate,
    compute_signal_columns,
    compute_signals,
)
from gramufen.encoders.pool import EncoderPool
from gramufen.encoders.words import Vocabulary, WordEncoder
from gramufen.errors import CheckpointError
from gramufen.inputs.decoded_image import DecodedImage
from gramufen.preprocessing.post import Post
from gramufen.preprocessing.tokens import TokenizedText
from gramufen.scheduling import yield_to_shorter_jobs

MAX_POST_TOKENS = 10_240  # Fits the longest post in English. The longest of emoji has 60,000.
SHORT_POST_CHARACTERS = 2_000  # Such a post fits, and is not tokenized to find out.
MAX_CACHED_WORD_COUNT = 2 * MAX_POST_TOKENS
TRUNCATION_NOTE = "The text is very long, so the model read its first {:,} of {:,} words."


class Scorer:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, encoders: EncoderPool) -> None:
        config = checkpoint.manifest.model
        self.predictor = checkpoint.predictor.to(device)
        self.calibration = checkpoint.manifest.calibration
        self.words: WordEncoder | Vocabulary = Vocabulary(checkpoint.vocabulary)
        self.images = None
        self.captions = None
        if config.text_backbone:
            self.words = encoders.get_word_encoder(config.text_backbone)
            _check_size(checkpoint, "word_size", config.word_size, self.words.network.size)
        if checkpoint.image_backbone:
            self.images = encoders.get_image_encoder(checkpoint.image_backbone)
            self.captions = self.images.captions
            _check_size(checkpoint, "image_size", config.image_size, self.images.network.size)
        self._text_cache = LRUCache[tuple[TokenizedText, bool], EncodedPost](
            MAX_CACHED_WORD_COUNT, lambda text: 1 + (0 if text.words is None else len(text.words))
        )
        self._lock = Lock()

    def predict(self, posts: Sequence[Post]) -> list[Prediction]:
        images = self.embed_images([post.scored_images for post in posts])
        tokens_by_post = [self.truncate_tokens(post.tokens) for post in posts]
        if len(posts) == 1:
            texts = [self.encode_text(tokens_by_post[0], has_image=bool(images[0]))]
        else:
            texts = self.encode_texts(tokens_by_post, list(map(bool, images)))
        signals = self.compute_pair_signals(texts, images)
        return list(map(self.build_prediction, tokens_by_post, signals))

    def truncate_tokens(self, tokens: TokenizedText) -> TokenizedText:
        """Return the leading words that the model reads: at most `MAX_POST_TOKENS` tokens."""
        word_count = MAX_POST_TOKENS
        is_short = sum(map(len, tokens.words)) <= SHORT_POST_CHARACTERS
        if isinstance(self.words, WordEncoder) and not is_short:
            word_count = self.words.count_fitting_words(tokens, MAX_POST_TOKENS)
        return (
            tokens.without(range(word_count, len(tokens))) if word_count < len(tokens) else tokens
        )

    def embed_images(self, images_by_post: Sequence[Sequence[DecodedImage]]) -> list[list[Tensor]]:
        """Return the features of each post's images. A text-only checkpoint returns none."""
        if self.images is None:
            return [[] for _ in images_by_post]
        features = iter(self.images.embed([image for images in images_by_post for image in images]))
        return [[next(features) for _ in images] for images in images_by_post]

    def encode_text(self, tokens: TokenizedText, has_image: bool) -> EncodedPost:
        """`encode_texts` for one text, cached so that a post's explanation reuses its verdict's."""
        with self._lock:
            text = self._text_cache.get((tokens, has_image))
        if text is None:
            (text,) = self.encode_texts([tokens], [has_image])
            with self._lock:
                self._text_cache[tokens, has_image] = text
        return text

    def encode_texts(
        self, tokenized_texts: Sequence[TokenizedText], has_image: Sequence[bool]
    ) -> list[EncodedPost]:
        """Return word features, and a caption vector where it is needed. `image` is left None.

        Each distinct text is encoded once. A text without a known word gets no features.
        """
        texts = [self._normalize_tokens(tokens) for tokens in tokenized_texts]
        distinct = [tokens for tokens in dict.fromkeys(texts) if self.count_known_words(tokens)]
        words = dict(zip(distinct, self.words(distinct), strict=True))
        paired = {tokens for tokens, is_paired in zip(texts, has_image, strict=True) if is_paired}
        captioned = [text for text in distinct if text in paired or self.calibration.needs_caption]
        captions = dict(zip(captioned, self.encode_captions(captioned), strict=True))
        return [EncodedPost(words.get(tokens), captions.get(tokens)) for tokens in texts]

    def encode_captions(self, tokenized_texts: Sequence[TokenizedText]) -> Sequence[Tensor | None]:
        if not (tokenized_texts and self.captions):
            return [None] * len(tokenized_texts)
        texts = ["".join(self._normalize_tokens(tokens).pieces) for tokens in tokenized_texts]
        return list(self.captions(texts))

    def compute_signals(
        self, tokenized_texts: Sequence[TokenizedText], images: Sequence[Tensor | None]
    ) -> list[Signals]:
        """Return the signals of posts that have at most one image, given by its features."""
        texts = self.encode_texts(tokenized_texts, [image is not None for image in images])
        posts = [text._replace(image=image) for text, image in zip(texts, images, strict=True)]
        return compute_signals(self.predictor, posts)

    def compute_pair_signals(
        self, texts: Sequence[EncodedPost], images_by_text: Sequence[Sequence[Tensor]]
    ) -> list[list[Signals]]:
        """Return each text's signals with each of its images, or one row if it has none."""
        yield_to_shorter_jobs()
        pairs = list(zip(texts, images_by_text, strict=True))
        batch = [
            text._replace(image=images[0] if images else None)
            for text, images in pairs
            if len(images) <= 1
        ]
        batch_signals = iter(compute_signals(self.predictor, batch))
        return [
            self._broadcast_text(text, images) if len(images) > 1 else [next(batch_signals)]
            for text, images in pairs
        ]

    def build_prediction(
        self, tokens: TokenizedText, signals_by_image: Sequence[Signals]
    ) -> Prediction:
        return self.build_predictions(tokens, [signals_by_image])[0]

    def build_predictions(
        self, tokens: TokenizedText, variants: Sequence[Sequence[Signals]]
    ) -> list[Prediction]:
        """Calibrate variants of one post that differ only in their images."""
        known_word_count = self.count_known_words(tokens)
        return [
            build_multi_image_prediction(signals, tokens, known_word_count, self.calibration)
            for signals in variants
        ]

    def count_known_words(self, tokens: TokenizedText) -> int:
        if isinstance(self.words, Vocabulary):
            return sum(word in self.words.ids for word in self._normalize_tokens(tokens).words)
        return len(tokens)

    def describe_omissions(self, post: Post) -> list[str]:
        """Return display notes on the parts of `post` that the model does not read."""
        tokens, image = self.truncate_tokens(post.tokens), post.scored_image
        notes = []
        if len(tokens) < len(post.tokens):
            notes.append(TRUNCATION_NOTE.format(len(tokens), len(post.tokens)))
        if image and not self.images:
            notes.append("This checkpoint reads text only, so the photo was not scored.")
        if tokens and (image or self.calibration.needs_caption) and self.captions:
            word_count = self.captions.count_encoded_words(tokens)
            if word_count < len(tokens):
                notes.append(
                    f"The word graph holds {len(tokens):,} words. The comparisons with the photo "
                    f"and with descriptions of hoaxes use the first {word_count}."
                )
        return notes

    def _normalize_tokens(self, tokens: TokenizedText) -> TokenizedText:
        return tokens if self.predictor.config.signs else tokens.strip_signs()

    @torch.no_grad()
    def _broadcast_text(self, text: EncodedPost, images: Sequence[Tensor]) -> list[Signals]:
        """Pair `text` with each of `images`, with one pass of the text encoder."""
        device = self.predictor.device
        words, captions, _ = collate([text], device)
        image_batch = torch.stack(list(images)).to(device)
        columns = compute_signal_columns(self.predictor, words, captions, image_batch)
        rows = torch.stack(torch.broadcast_tensors(*columns.values()), dim=1).tolist()
        return [dict(zip(columns, row, strict=True)) for row in rows]


def _check_size(checkpoint: Checkpoint, name: str, expected: int, actual: int) -> None:
    if actual != expected:
        raise CheckpointError(
            f"{checkpoint.directory} was not trained on the backbones it names: its {name} is "
            f"{expected}, and the backbone's is {actual}.",
            checkpoint.directory,
        )
