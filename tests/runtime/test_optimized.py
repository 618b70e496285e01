"""The real backbones, which are converted once for each machine and then found in its cache."""

import pytest
import torch

from gramufen import Detector

SCORES = "p_fake", "p_fake_text", "p_fake_image", "agreement"
LOGITS = "text", "image", "fused"
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture
def pairs(photos):
    return [
        ("Officials say the launch has been moved to Friday", photos / "rocket.jpg"),
        ("紧急通知！专家证实，喝咖啡会导致癌症，请马上转发给家人！", photos / "coffee.png"),
        ("Un requin nage dans la rue " * 30, photos / "camera.png"),
        ("Officials say the match has been moved to Monday", None),
    ]


def compute_logits(detector, pairs):
    """Calibration can flatten an error, so these are compared too."""
    posts = [detector.preprocess(*pair) for pair in pairs]
    images = detector.scorer.embed_images([post.scored_images for post in posts])
    first_images = [next(iter(features), None) for features in images]
    signals = detector.scorer.compute_signals([post.tokens for post in posts], first_images)
    return [row[name] for row in signals for name in LOGITS if name in row]


def compute_scores(detector, pairs):
    return [getattr(verdict, name) for verdict in detector.predict_many(pairs) for name in SCORES]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["default", "twitter"])
def test_the_fast_path_gives_the_reference_results_in_any_batch(name, device, pairs, caplog):
    reference = Detector.load(name, device="cpu", fast=False, archive=False)
    fast = Detector.load(name, device=device, archive=False)
    batched = compute_logits(fast, pairs)
    assert batched == pytest.approx(compute_logits(reference, pairs), abs=0.15)
    assert compute_scores(fast, pairs) == pytest.approx(compute_scores(reference, pairs), abs=0.05)

    fresh = Detector.load(name, device=device, archive=False)  # Its caches are empty.
    unbatched = [logit for pair in pairs for logit in compute_logits(fresh, [pair])]
    assert unbatched == pytest.approx(batched, abs=1e-4 if device == "cpu" else 0.02)
    assert "plain PyTorch" not in caplog.text
