"""The zero-shot prior: how much a vector resembles written descriptions of hoaxes."""

import torch
from torch import Tensor, nn

from gramufen.model.config import Prior


class ZeroShot(nn.Module):
    """Holds the prompts' embeddings, from the text tower of an aligned image backbone."""

    def __init__(self, prior: Prior, size: int) -> None:
        super().__init__()
        self.prior = prior
        self.prompts = nn.Buffer(torch.zeros(len(prior.prompts), size))

    def forward(self, x: Tensor) -> Tensor:
        """Logits (posts, 2): for each class, a soft maximum of the cosines with its prompts."""
        logits = self.prior.logit_scale * x @ self.prompts.T  # (posts, prompts)
        real, fake = logits.split([len(self.prior.real), len(self.prior.fake)], dim=1)
        return torch.stack([real.logsumexp(dim=1), fake.logsumexp(dim=1)], dim=1)

    def score_pair(self, images: Tensor, captions: Tensor) -> Tensor:
        """Summed first, so that a prompt counts most when photo and text both fit it."""
        return self(images + self.prior.caption_weight * captions)
