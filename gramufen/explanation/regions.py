"""Predictions for a post with each cell of one image erased, and a test of that estimate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from gramufen.classifier.prediction import Prediction
from gramufen.classifier.scorer import Scorer
from gramufen.classifier.signals import EncodedPost, Signals
from gramufen.encoders.images import ImageEncoder
from gramufen.inputs.decoded_image import DecodedImage
from gramufen.preprocessing.tokens import TokenizedText

COVERED_FRACTION = 3 / 16  # Of the cells, in the deletion test.

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class RegionEraser:
    """Scores a post with variants of one of its images. The other images are unchanged."""

    scorer: Scorer
    encoder: ImageEncoder
    tokens: TokenizedText
    text: EncodedPost
    image: DecodedImage
    other_signals: Sequence[Signals]  # Of `text` with each of the post's other images.

    @property
    def box(self) -> Box:
        """The region that the backbone encodes, as fractions of the image's width and height."""
        width, height = self.image.image.size
        left, top, right, bottom = self.encoder.network.get_crop_box(self.image.image)
        return left / width, top / height, right / width, bottom / height

    def estimate_cell_erasures(self) -> list[Prediction]:
        """Return one prediction per cell, in row-major order."""
        return self._predict_variants(self.encoder.erase_cells(self.image))

    def predict_extreme_coverings(self, cell_effects: Sequence[float]) -> list[Prediction]:
        """Paint grey the cells with the lowest effects, and then those with the highest."""
        order = np.argsort(cell_effects).tolist()
        count = round(COVERED_FRACTION * len(order))
        cell_groups = order[:count], order[-count:]
        features = self.encoder.cover_cells(self.image, cell_groups, self.encoder.network.grid)
        return self._predict_variants(features)

    def _predict_variants(self, features: Tensor) -> list[Prediction]:
        (rows,) = self.scorer.compute_pair_signals([self.text], [features.unbind()])
        return self.scorer.build_predictions(
            self.tokens, [[row, *self.other_signals] for row in rows]
        )
