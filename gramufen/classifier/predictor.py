"""The modules that a checkpoint stores: the network, its centroids and its zero-shot prior."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Batch

from gramufen.classifier.zero_shot import ZeroShot
from gramufen.model.config import Config
from gramufen.model.network import GraMuFeN, Outputs


class Centroids(nn.Module):
    """Cluster centers of the training data, to detect an input that is out of distribution."""

    def __init__(self, count: int, size: int) -> None:
        super().__init__()
        self.centres = nn.Buffer(torch.zeros(count, size))

    def forward(self, x: Tensor) -> Tensor:
        """The cosine (posts,) to the nearest center."""
        return (F.normalize(x, dim=1) @ self.centres.T).amax(dim=1)


class Predictor(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.network = GraMuFeN(config)
        self.text_centroids = Centroids(config.centroids, config.word_size)
        if config.image_backbone:
            self.image_centroids = Centroids(config.centroids, config.image_size)
        self.zero_shot = ZeroShot(config.prior, config.image_size) if config.prior else None
        self.denial = nn.Linear(config.word_size, 1) if config.denial else None

    @property
    def device(self) -> torch.device:
        return self.text_centroids.centres.device

    def forward(
        self, texts: Batch | None, captions: Tensor | None, images: Tensor | None
    ) -> Outputs:
        """The network's logits, added as residuals to the zero-shot logits if there is a prior.

        `captions` (posts, image_size) are the texts' vectors in the image backbone's space.
        """
        outputs = self.network(texts, images)
        if self.zero_shot is None or images is None:
            return outputs
        outputs = outputs._replace(image=outputs.image + self.zero_shot(images))
        if captions is None:
            return outputs
        return outputs._replace(fused=outputs.fused + self.zero_shot.score_pair(images, captions))
