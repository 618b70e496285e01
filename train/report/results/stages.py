"""Runs as the paper reports them: each stage's classifier is scored as that stage ends.

Runs whose text or image stage has the same settings share it, and a finished run is not repeated.
"""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from gramufen.classifier.signals import collate
from gramufen.metrics import compute_classification_metrics, compute_confidence_intervals
from gramufen.model.config import Config
from gramufen.model.network import Outputs, to_log_odds
from train.data.batches import draw_posts, split_batches
from train.data.corpus import Corpus
from train.data.example import Example
from train.data.features import FeatureStore
from train.data.selection import select_posts
from train.data.splits import assign_folds, build_splits
from train.experiment import write_json
from train.fit.learner import Learner
from train.fit.loop import STAGE_FEATURES, Loop
from train.recipe import Recipe, Stage
from train.report.evaluation import Metrics
from train.report.results.runs import compute_inputs_digest

log = logging.getLogger(__name__)
ALIGNMENT_BATCH_SIZE = 64  # Each text retrieves its image from this many posts: the paper's batch.
POSTS_PER_IMAGE = 4  # In the alignment measurement, so that viral images do not dominate it.


class StagedRuns:
    def __init__(self, corpus: Corpus, output_directory: Path, device: torch.device) -> None:
        self.corpus = corpus
        self.output_directory = output_directory
        self.device = device
        self._tuned_features: dict[Path, dict[str, Tensor]] = {}  # By the image stage's state.

    def run(self, recipe: Recipe) -> dict[str, Metrics]:
        """Each stage's history, and its metrics on the validation and the test posts."""
        path = (
            self.output_directory
            / f"{recipe.name}-{recipe.seed}-{compute_inputs_digest(recipe, [self.corpus])}.json"
        )
        if not path.exists():
            log.info("Training %s, seed %d.", recipe.name, recipe.seed)
            self.output_directory.mkdir(parents=True, exist_ok=True)
            write_json(path, self._train_and_score(recipe))
        return json.loads(path.read_bytes())

    def _get_state_path(self, recipe: Recipe, stage: str) -> Path:
        digest = compute_inputs_digest(_select_stage_settings(stage, recipe), [self.corpus])
        return self.output_directory / "stages" / f"{stage}-{digest}.safetensors"

    def _train_and_score(self, recipe: Recipe) -> dict[str, Metrics]:
        posts = assign_folds(select_posts([self.corpus], recipe), recipe.validation)
        split = build_splits(posts, recipe.validation)[0]
        store = FeatureStore(recipe.model, self.device, recipe.feature_amp)
        float32_store = FeatureStore(recipe.model, self.device)
        learner = Learner(recipe, split.train, store)
        results: dict[str, Metrics] = {}
        for stage in recipe.stages:
            state_path = self._get_state_path(recipe, stage)
            history = Loop(learner, recipe, stage).run(split, (), state_path)
            if stage == "image" and "image_backbone" not in recipe.joint.rates:
                learner.tuned_features = self._tuned_features.setdefault(state_path, {})
            validation = _score(learner, stage, split.held_out)
            learner.store = float32_store
            test = _score(learner, stage, self.corpus.select_split("test"))
            learner.store = store
            results[stage] = {"history": history, "validation": validation, "test": test}
        results["joint"]["alignment"] = {
            "train": measure_alignment(learner, split.train),
            "validation": measure_alignment(learner, split.held_out),
        }
        return results


def _select_stage_settings(stage: str, recipe: Recipe) -> Recipe:
    """`recipe` without the settings that do not affect the weights of `stage`."""
    unused: dict[str, Any] = {"name": ""}
    if stage == "text":
        unused |= {"image": Stage(), "joint": Stage()}
    if stage == "image":  # Its classifier starts from zero, whatever else the network holds.
        model = Config(image_backbone=recipe.model.image_backbone, prior=recipe.model.prior)
        unused |= {"model": model, "text": Stage(), "joint": Stage()}
    return recipe.model_copy(update=unused)


@torch.no_grad()
def _compute_outputs(learner: Learner, stage: str, posts: Sequence[Example]) -> list[Outputs]:
    selection = STAGE_FEATURES[stage]._replace(caption=False)
    learner.prepare(posts, selection)
    outputs = []
    for batch in split_batches(len(posts), ALIGNMENT_BATCH_SIZE):
        encoded = learner.encode([posts[i] for i in batch], selection)
        outputs.append(learner(*collate(encoded, learner.predictor.device)))
    return outputs


def _score(learner: Learner, stage: str, posts: Sequence[Example]) -> Metrics:
    """In float32. A post without words is scored by the image classifier."""
    with_words = sorted((post for post in posts if post.tokens), key=lambda p: len(p.tokens))
    wordless = [post for post in posts if not post.tokens and stage != "text"]
    outputs = _compute_outputs(learner, stage, with_words)
    if wordless:
        outputs += _compute_outputs(learner, "image", wordless)
    posts = with_words + wordless
    p_fake = torch.cat([to_log_odds(batch.logits) for batch in outputs]).sigmoid().cpu().numpy()
    fake = torch.tensor([post.fake for post in posts]).numpy()
    distinct = list({(post.tokens.words, post.group): i for i, post in enumerate(posts)}.values())
    metrics = compute_classification_metrics(fake, p_fake)
    metrics["without_duplicates"] = compute_classification_metrics(fake[distinct], p_fake[distinct])
    if posts[0].split == "test":
        metrics["intervals"] = compute_confidence_intervals(
            fake, p_fake, [post.group for post in posts]
        )
    return metrics


def measure_alignment(learner: Learner, posts: Sequence[Example]) -> Metrics:
    """In-batch text-to-image retrieval accuracy, and the texts' first principal component."""
    posts = draw_posts(posts, POSTS_PER_IMAGE, "alignment")
    batches = split_batches(len(posts), ALIGNMENT_BATCH_SIZE)
    found, chance, projections = [], [], []
    for batch, outputs in zip(batches, _compute_outputs(learner, "joint", posts), strict=True):
        assert outputs.z_text is not None and outputs.z_image is not None
        cosines = F.normalize(outputs.z_text, dim=1) @ F.normalize(outputs.z_image, dim=1).T
        images = [posts[i].group for i in batch]
        for image, nearest in zip(images, cosines.argmax(dim=1).tolist(), strict=True):
            found.append(images[nearest] == image)
            chance.append(images.count(image) / len(images))
        projections.append(outputs.z_text)
    z_text = torch.cat(projections)
    variances = torch.linalg.svdvals(z_text - z_text.mean(dim=0)) ** 2
    return {
        "retrieval_accuracy": sum(found) / len(posts),
        "chance": sum(chance) / len(posts),
        "first_component": float(variances[0] / variances.sum()),  # 1 where the rank is one.
    }
