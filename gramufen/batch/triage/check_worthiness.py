"""How likely a text is to make a checkable claim: a logistic regression on its embedding."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import expit

from gramufen.batch.triage.neighbors import Vectors
from gramufen.encoders.sentences import SentenceEncoderSpec

MODEL_PATH = Path(__file__).with_suffix(".json")
# The score of a shorter text is scaled down in proportion: few claims fit in a few words.
FULL_SCORE_BYTE_COUNT = 50


class CheckWorthinessModel(BaseModel, frozen=True):
    encoder: SentenceEncoderSpec
    weights: list[float]
    bias: float

    def score_texts(self, texts: Sequence[str], embeddings: Vectors) -> NDArray[np.float64]:
        """Return a score from 0 to 1 for each text. `embeddings` must come from `encoder`."""
        byte_counts = np.array([len(text.encode()) for text in texts])
        length_factors = np.minimum(byte_counts / FULL_SCORE_BYTE_COUNT, 1)
        return expit(embeddings @ np.array(self.weights) + self.bias) * length_factors


@cache
def load_check_worthiness_model() -> CheckWorthinessModel:
    return CheckWorthinessModel.model_validate_json(MODEL_PATH.read_bytes())
