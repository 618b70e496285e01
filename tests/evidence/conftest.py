import pytest
import torch

from gramufen.encoders.pool import EncoderPool
from gramufen.runtime.reference import create_torch_runner


@pytest.fixture(scope="session")
def encoders():
    return EncoderPool(create_torch_runner(torch.device("cpu")))
