"""Fits the stance classifier and writes its weights into the package."""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor

from gramufen.archive.claims.sources import read_shipped_claims
from gramufen.archive.database import SHIPPED_ARCHIVE, Archive
from gramufen.encoders.pool import EncoderPool
from gramufen.evidence.fact_checks.index import read_indexes
from gramufen.evidence.fact_checks.retrieval import Retriever
from gramufen.evidence.fact_checks.stance import (
    CLASSES,
    WEIGHTS_PATH,
    StanceFeatures,
    compute_features,
    create_classifier,
)
from gramufen.process import configure_process
from gramufen.runtime.devices import choose_device
from gramufen.runtime.optimized import create_optimized_runner
from train.stance.examples import build_examples, split_true_claims, to_pairs

# Chosen on the development posts. The hidden features are many and correlated, so they are reduced
# to their principal components and scaled down against the summary features.
COMPONENT_COUNT, COMPONENT_SCALE = 1200, 0.1
EPOCH_COUNT, BATCH_SIZE = 16, 128
LEARNING_RATE, WEIGHT_DECAY, INPUT_DROPOUT, LABEL_SMOOTHING = 2e-3, 1.0, 0.3, 0.03


def fit_classifier(features: StanceFeatures, labels: Tensor) -> dict[str, Tensor]:
    """The classifier's weights, with the standardization and projection folded into them."""
    torch.manual_seed(0)
    x = torch.cat(features, dim=1)
    mean, std = x.mean(dim=0), x.std(dim=0) + 1e-6
    x = (x - mean) / std
    summary_size = features.summary.shape[1]
    _, _, components = torch.svd_lowrank(x[:, summary_size:], COMPONENT_COUNT, niter=1)
    projection = torch.block_diag(torch.eye(summary_size), COMPONENT_SCALE * components)
    x = x @ projection

    classifier = create_classifier(x.shape[1])
    optimizer = torch.optim.AdamW(classifier.parameters(), weight_decay=WEIGHT_DECAY)
    batches = [i for _ in range(EPOCH_COUNT) for i in torch.randperm(len(x)).split(BATCH_SIZE)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, len(batches))
    for batch in batches:
        logits = classifier(F.dropout(x[batch], INPUT_DROPOUT))
        optimizer.zero_grad()
        F.cross_entropy(logits, labels[batch], label_smoothing=LABEL_SMOOTHING).backward()
        optimizer.step()
        schedule.step()

    weights = classifier.state_dict()
    weights["0.weight"] = (weights["0.weight"] @ projection.T / std).half()
    weights["0.bias"] = weights["0.bias"] - weights["0.weight"].float() @ mean
    return weights


def train_classifier(data: Path | None, encoders: EncoderPool, output_path: Path) -> None:
    retriever = Retriever(encoders)
    indexes = Archive(SHIPPED_ARCHIVE).get_cached(read_indexes)
    (catalog,) = (index for index in indexes if index.entries[0].origin == "catalog")
    true_claims, _ = split_true_claims(read_shipped_claims(data))
    examples = build_examples(true_claims, catalog, retriever)
    print(f"Encoding {len(examples):,} pairs")
    features = compute_features(to_pairs(examples, retriever), retriever)
    labels = torch.tensor([CLASSES.index(example.kind) for example in examples])
    save_file(fit_classifier(features, labels), output_path)
    print(f"Saved {output_path}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m train.stance", description=__doc__)
    parser.add_argument("--data", type=Path, help="the directory of the corpora; default: download")
    parser.add_argument("--out", type=Path, default=WEIGHTS_PATH)
    args = parser.parse_args()
    configure_process()
    train_classifier(args.data, EncoderPool(create_optimized_runner(choose_device())), args.out)


if __name__ == "__main__":
    main()
