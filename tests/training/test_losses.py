import math

import pytest
import torch

from gramufen.preprocessing.tokens import tokenize_text
from train.data.example import Example
from train.fit.losses import (
    compute_classification_loss,
    compute_contrastive_loss,
    compute_similarity_loss,
)
from train.fit.weights import compute_post_weights


def test_classification_loss():
    logits = torch.tensor([[0.0, math.log(3)], [0.0, math.log(4)]])  # 3/4 and 4/5 fake
    loss = compute_classification_loss(logits, torch.tensor([1, 0]), torch.tensor([1.0, 3.0]))
    assert loss.item() == pytest.approx((-math.log(3 / 4) - 3 * math.log(1 / 5)) / 4)


def test_similarity_loss():
    z_text, z_image = torch.tensor([[1.0, 0], [0, 2]]), torch.tensor([[1.0, 1], [0, 1]])
    # Worked by hand: P = [[1, 0], [2, 2]], and E is the softmax of [[1.5, 0.5], [0.5, 2.5]].
    a, b = 1 / (1 + math.exp(-1)), 1 / (1 + math.exp(-2))  # E = [[a, 1 - a], [1 - b, b]]
    rows = -(a * math.log(a) + (1 - a) * math.log(1 - a)) + math.log(2)
    columns = -(a * math.log(1 - a) + (1 - b) * math.log(a)) - (
        (1 - a) * math.log(1 - b) + b * math.log(b)
    )
    assert compute_similarity_loss(z_text, z_image).item() == pytest.approx(
        (rows / 2 + columns / 2) / 2
    )


def test_contrastive_loss():
    z_text, z_image = torch.tensor([[3.0, 0], [0, 2]]), torch.tensor([[4.0, 3], [0, 1]])
    # The cosines are [[0.8, 0], [0.6, 1]], so each own pair leads by 8, 4, 2 and 10.
    expected = sum(math.log(1 + math.exp(-lead)) for lead in (8, 4, 2, 10)) / 4
    assert compute_contrastive_loss(z_text, z_image).item() == pytest.approx(expected, rel=1e-4)


def test_only_the_papers_loss_rewards_a_collapse():
    z_text = torch.ones(64, 64)  # Every text is the same, so no pair can be told from another.
    z_image = torch.ones(64, 64)
    chance = math.log(64)
    assert compute_similarity_loss(z_text, z_image).item() == pytest.approx(chance)
    z_image[0] *= 1.5
    assert compute_similarity_loss(z_text, z_image).item() == pytest.approx(chance / 2, rel=1e-3)
    assert compute_contrastive_loss(z_text, z_image).item() == pytest.approx(chance)


def test_weights_count_an_image_once_and_balance_the_labels():
    kinds = [("fake", "viral")] * 3 + [("fake", "rare"), ("real", "other")]
    posts = [
        Example("", "", label, "train", tokens=tokenize_text("x"), image_key=key)
        for label, key in kinds
    ]
    weights = compute_post_weights(posts, "events")
    assert weights[:3].sum() == pytest.approx(weights[3])
    assert weights[:4].sum() == pytest.approx(weights[4])
    assert compute_post_weights(posts, "posts").tolist() == pytest.approx([0.625] * 4 + [2.5])


def test_a_corpus_with_one_label_does_not_tip_the_balance():
    kinds = [("both", "fake"), ("both", "real"), *[("chatter", "real")] * 4]
    posts = [
        Example("", "", label, "train", corpus=corpus, image_key=str(i))
        for i, (corpus, label) in enumerate(kinds)
    ]
    weights = compute_post_weights(posts, "posts")
    assert weights[0] == pytest.approx(weights[1:].sum())
