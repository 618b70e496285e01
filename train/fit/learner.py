"""A model being trained, with the encoders of its inputs."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch_geometric.data import Batch

from gramufen.classifier.checkpoint import Checkpoint, load_checkpoint
from gramufen.classifier.predictor import Centroids, Predictor
from gramufen.classifier.signals import EncodedPost, Signals, compute_signals
from gramufen.encoders.batching import IMAGE_BATCH_SIZE
from gramufen.encoders.images import ResNet, create_image_backbone
from gramufen.encoders.words import Vocabulary
from gramufen.errors import InputError
from gramufen.inputs.images import load_image
from gramufen.model.config import Prior
from gramufen.model.network import Outputs, Standardize, batch_texts
from train.data.example import Example
from train.data.features import FeatureStore
from train.data.vectors import build_vocabulary
from train.recipe import Part, Recipe, Stage

CHUNK_SIZE = 256  # Posts whose features are in memory together, outside the training loop.
STATISTICS_POST_COUNT = 2_000  # The sample size for the feature statistics,
CENTROID_POST_COUNT = 20_000  # and for the centroids.


class FeatureSelection(NamedTuple):
    """Which of a post's features to compute."""

    words: bool = False
    image: bool = False
    caption: bool = False  # Costly, and computed only for a post that has an image.


ALL_FEATURES = FeatureSelection(words=True, image=True, caption=True)


class Learner(nn.Module):
    """The network, new or from a checkpoint, and the image backbone if that is fine-tuned."""

    def __init__(self, recipe: Recipe, posts: Sequence[Example], store: FeatureStore) -> None:
        super().__init__()
        self.store = store
        self.backbone = _load_tunable_backbone(recipe)
        self.tuned_features: dict[str, Tensor] = {}
        self.vocabulary: list[str] = []
        self.has_frozen_embedding = False
        if recipe.start:
            self._load_start(load_checkpoint(recipe.start), recipe)
        else:
            self._build(recipe, posts)
        self.to(store.device).eval()

    def _load_start(self, start: Checkpoint, recipe: Recipe) -> None:
        """A text-only model loads only the text weights of `start`."""
        if not recipe.is_compatible_with_start():
            raise InputError(
                f"{recipe.start} has no weights for this model's backbones and sizes. Leave those "
                "as they are, or train from scratch with --from none."
            )
        self.vocabulary = start.vocabulary
        self.predictor = Predictor(recipe.model)
        weights = start.predictor.state_dict()
        self.predictor.load_state_dict(
            {name: weights[name] for name in self.predictor.state_dict()}
        )

    def _build(self, recipe: Recipe, posts: Sequence[Example]) -> None:
        store = self.store
        config = recipe.model
        vectors = None
        sizes = {}
        if config.text_backbone:
            store.words.prepare([post.tokens for post in posts])
            sizes["word_size"] = store.words([posts[0].tokens])[0].shape[1]
        else:
            texts = [post.tokens.words for post in posts]
            self.vocabulary, vectors = build_vocabulary(
                texts, recipe.words, config.word_size, recipe.seed
            )
            sizes["vocabulary_size"] = len(self.vocabulary) + 1
            sizes["word_size"] = config.word_size if vectors is None else vectors.shape[1]
        if config.image_backbone:
            sizes["image_size"] = self._get_image_size(posts)
        torch.manual_seed(recipe.seed)
        self.predictor = Predictor(config.model_copy(update=sizes))
        self.has_frozen_embedding = vectors is not None
        self._fill_embedding(posts, vectors)
        if config.prior:
            self._fill_prompts(config.prior)

    def forward(
        self, texts: Batch | None, captions: Tensor | None, images: Tensor | None
    ) -> Outputs:
        """`images` are features, or pixels while the backbone is being fine-tuned."""
        if self.backbone and images is not None and images.dtype == torch.uint8:
            images = self.backbone(images.contiguous(memory_format=torch.channels_last))
        return self.predictor(texts, captions, images)

    def unfreeze(self, stage: Stage) -> nn.ModuleDict:
        """The parts that a stage trains. Everything else is frozen."""
        self.requires_grad_(False)
        parts = nn.ModuleDict({name: self._get_part(name) for name in stage.rates})
        parts.requires_grad_(True)
        if self.has_frozen_embedding:
            self.predictor.network.text_encoder.embedding.requires_grad_(False)
        return parts

    def prepare(self, posts: Sequence[Example], selection: FeatureSelection = ALL_FEATURES) -> None:
        """Compute in bulk the features that `encode` will read batch by batch."""
        pairs = [post for post in posts if self._has_scored_image(post)]
        if selection.words and self.predictor.config.text_backbone:
            self.store.words.prepare([post.tokens for post in posts])
        if selection.image and pairs and not self.backbone:
            self.store.images.prepare(pairs)
        if selection.caption and self.store.is_aligned:
            self.store.captions.prepare([post.running_text for post in pairs])

    def encode(
        self, posts: Sequence[Example], selection: FeatureSelection = ALL_FEATURES
    ) -> list[EncodedPost]:
        """A batch of posts as the detector would encode them."""
        indices = [i for i, post in enumerate(posts) if self._has_scored_image(post)]
        pairs = [posts[i] for i in indices]
        words, images, captions = {}, {}, {}
        if selection.words:
            words = dict(enumerate(self._encode_words(posts)))
        if selection.image and pairs:
            images = dict(zip(indices, self._encode_images(pairs), strict=True))
        if selection.caption and pairs and self.store.is_aligned:
            vectors = self.store.captions([post.running_text for post in pairs])
            captions = dict(zip(indices, vectors, strict=True))
        return [
            EncodedPost(words.get(i), captions.get(i), images.get(i)) for i in range(len(posts))
        ]

    def compute_signals(self, posts: Sequence[Example]) -> list[Signals]:
        self.prepare(posts)
        signals = []
        for chunk in _split_chunks(posts, CHUNK_SIZE):
            signals += compute_signals(self.predictor, self.encode(chunk))
        return signals

    @torch.no_grad()
    def compute_mean_embeddings(self, posts: Sequence[Example]) -> Tensor:
        """Each post's mean word vector (posts, word_size)."""
        embeddings = []
        for chunk in _split_chunks(posts, CHUNK_SIZE):
            texts = batch_texts(self._encode_words(chunk)).to(self.predictor.device)
            embeddings.append(self.predictor.network.text_encoder.pool_embeddings(texts).cpu())
        return torch.cat(embeddings)

    @torch.no_grad()
    def fit_centroids(self, posts: Sequence[Example]) -> None:
        embeddings = self.compute_mean_embeddings(_subsample(posts, CENTROID_POST_COUNT))
        _cluster(self.predictor.text_centroids, embeddings)
        if self.predictor.config.image_backbone:
            distinct = {post.group: post for post in posts if post.image}
            images = self._encode_images(_subsample(list(distinct.values()), CENTROID_POST_COUNT))
            _cluster(self.predictor.image_centroids, torch.stack(images))

    def _get_part(self, name: Part) -> nn.Module:
        if name == "image_backbone":
            return self.get_submodule("backbone")
        return self.predictor.network.get_submodule(name)

    def _has_scored_image(self, post: Example) -> bool:
        return bool(post.image and self.predictor.config.image_backbone)

    def _encode_words(self, posts: Sequence[Example]) -> list[Tensor]:
        texts = [post.tokens for post in posts]
        if self.predictor.config.text_backbone:
            return self.store.words(texts)
        return self._vocabulary_encoder(texts)

    def _encode_images(self, posts: Sequence[Example]) -> list[Tensor]:
        """Features of each post's image from the backbone as it is now, unaugmented."""
        if not self.backbone:
            return self.store.images(posts)
        new = {post.group: post for post in posts if post.group not in self.tuned_features}
        for chunk in _split_chunks(list(new.values()), IMAGE_BATCH_SIZE):
            images = [load_image(post.image) for post in chunk if post.image]
            pixels = torch.stack([self.backbone.prepare(image) for image in images])
            with torch.no_grad():
                features = self.backbone.eval()(pixels.to(self.predictor.device)).cpu()
            for post, row in zip(chunk, features, strict=True):
                self.tuned_features[post.group] = row
        return [self.tuned_features[post.group] for post in posts]

    @cached_property
    def _vocabulary_encoder(self) -> Vocabulary:
        return Vocabulary(self.vocabulary)

    def _get_image_size(self, posts: Sequence[Example]) -> int:
        pairs = [post for post in posts if post.image]
        if not pairs:
            raise InputError("One fold holds every post that has an image. Add more images.")
        if self.backbone:
            return self.backbone.size
        self.store.images.prepare(pairs)
        return len(self.store.images(pairs[:1])[0])

    @torch.no_grad()
    def _fill_embedding(self, posts: Sequence[Example], vectors: Tensor | None) -> None:
        embedding = self.predictor.network.text_encoder.embedding
        if isinstance(embedding, nn.Embedding) and vectors is not None:
            embedding.weight[1:] = vectors
        if isinstance(embedding, Standardize):
            words = torch.cat(
                self._encode_words(_subsample(posts, STATISTICS_POST_COUNT))
            )  # (words, word_size)
            std, mean = torch.std_mean(words.float(), dim=0)
            embedding.mean.copy_(mean)
            embedding.std.copy_(std.clamp(min=1e-3))

    def _fill_prompts(self, prior: Prior) -> None:
        if not self.store.is_aligned:
            raise InputError(
                "model.prior needs an image backbone with a text tower, as SigLIP has."
            )
        assert self.predictor.zero_shot
        self.predictor.zero_shot.prompts.copy_(torch.stack(self.store.captions(prior.prompts)))


def _split_chunks(posts: Sequence[Example], size: int) -> list[Sequence[Example]]:
    return [posts[start : start + size] for start in range(0, len(posts), size)]


def _subsample(posts: Sequence[Example], approximate_count: int) -> Sequence[Example]:
    return posts[:: max(1, len(posts) // approximate_count)]


def _load_tunable_backbone(recipe: Recipe) -> ResNet | None:
    spec = recipe.model.image_backbone
    if not spec or not any("image_backbone" in stage.rates for stage in recipe.stages.values()):
        return None
    backbone = create_image_backbone(spec)
    if not isinstance(backbone, ResNet):
        raise InputError(f"Only a ResNet can be fine-tuned; give {spec.id} a learning rate of 0.")
    backbone.load()
    return backbone


def _cluster(centroids: Centroids, x: Tensor) -> None:
    points = F.normalize(x.float(), dim=1).unique(dim=0)
    count = len(centroids.centres)
    means = KMeans(min(count, len(points)), n_init=1, random_state=0).fit(points.numpy())
    centres = F.normalize(torch.from_numpy(means.cluster_centers_), dim=1)
    centroids.centres.copy_(centres[torch.arange(count) % len(centres)])
