"""The paper's losses (sections 4.3 and 4.4)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from gramufen.model.network import Outputs
from train.recipe import Stage

TEMPERATURE = 0.1  # Of the contrastive loss, as in Khosla et al. (2020).


def compute_classification_loss(
    logits: Tensor, labels: Tensor, weights: Tensor, smoothing: float = 0.0
) -> Tensor:
    """Equation 11, as a weighted mean over the posts."""
    losses = F.cross_entropy(logits.float(), labels, reduction="none", label_smoothing=smoothing)
    return (losses * weights).sum() / weights.sum()


def compute_similarity_loss(z_text: Tensor, z_image: Tensor) -> Tensor:
    """Equations 4 to 8: cross-entropy of P's rows against the soft targets E, both ways.

    As printed they take the log of raw inner products, so this follows the authors' code.
    It can collapse, since E depends on the trained projections. Where the texts look alike,
    every row of E comes to point at the batch's longest image vector: the loss halves, and no
    pair is aligned.
    """
    p = z_text @ z_image.T
    e = F.softmax((z_image @ z_image.T + z_text @ z_text.T) / 2, dim=1)
    return (F.cross_entropy(p, e) + F.cross_entropy(p.T, e.T)) / 2


def compute_contrastive_loss(z_text: Tensor, z_image: Tensor) -> Tensor:
    """The similarity loss with cosines for P and the identity for E (Radford et al. 2021)."""
    p = F.normalize(z_text, dim=1) @ F.normalize(z_image, dim=1).T / TEMPERATURE
    targets = torch.arange(len(p), device=p.device)
    return (F.cross_entropy(p, targets) + F.cross_entropy(p.T, targets)) / 2


def compute_total_loss(outputs: Outputs, labels: Tensor, weights: Tensor, stage: Stage) -> Tensor:
    """Equation 12 given both modalities, and otherwise the one classifier's loss."""
    loss = compute_classification_loss(outputs.logits, labels, weights, stage.label_smoothing)
    if stage.similarity and outputs.z_text is not None and outputs.z_image is not None:
        form = (
            compute_contrastive_loss
            if stage.similarity_form == "contrastive"
            else compute_similarity_loss
        )
        loss = loss + stage.similarity * form(outputs.z_text.float(), outputs.z_image.float())
    return loss


def compute_modality_loss(outputs: Outputs, labels: Tensor, weights: Tensor) -> Tensor | float:
    """The unimodal classifiers' loss, so that they track the encoders during joint training."""
    if outputs.text is None or outputs.image is None:
        return 0.0
    return sum(
        compute_classification_loss(x, labels, weights) for x in (outputs.text, outputs.image)
    )
