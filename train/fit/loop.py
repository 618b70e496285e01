"""The one training loop. The text, image and joint stages differ only in their settings."""

import copy
import logging
import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch.utils.data import DataLoader
from torch_geometric.data import Batch
from tqdm import tqdm

from gramufen.classifier.signals import collate
from gramufen.errors import InputError
from gramufen.metrics import compute_auc, compute_group_weights
from gramufen.model.network import Outputs, to_log_odds
from gramufen.runtime.devices import get_half_dtype
from train.data.batches import AugmentedImages, derive_torch_seed, draw_posts, split_batches
from train.data.example import SYNTHETIC_PAIRS, Example
from train.data.splits import Split
from train.data.synthetic import generate_edits
from train.fit import distributed
from train.fit.learner import ALL_FEATURES, FeatureSelection, Learner
from train.fit.losses import compute_modality_loss, compute_total_loss
from train.fit.resume import load_state, save_state
from train.fit.weights import compute_post_weights
from train.recipe import Recipe

log = logging.getLogger(__name__)
STAGE_FEATURES = {
    "text": FeatureSelection(words=True),
    "image": FeatureSelection(image=True),
    "joint": ALL_FEATURES,
}
EDITS_PER_POST = 0.25  # Edited pairs in a step, as a share of its batch size.
Inputs = tuple[Batch | None, Tensor | None, Tensor | None]  # Texts, captions and images.


class Epoch(TypedDict):
    lr_scale: float  # The share of the initial learning rates that this epoch ran at.
    train_loss: float
    validation_loss: float
    validation_auc: float


class Loop:
    """Trains one stage of a recipe on the posts that have the stage's inputs."""

    def __init__(self, learner: Learner, recipe: Recipe, name: str) -> None:
        self.learner = learner
        self.recipe = recipe
        self.name = name
        self.stage = recipe.stages[name]
        self.selection = STAGE_FEATURES[name]
        if not recipe.model.prior:  # Nothing else learns from the captions.
            self.selection = self.selection._replace(caption=False)
        self.device = learner.predictor.device
        self.parts = learner.unfreeze(self.stage)
        self.is_tuning_backbone = "image_backbone" in self.parts
        groups = [
            {"params": [p for p in self.parts[part].parameters() if p.requires_grad], **dict(rate)}
            for part, rate in self.stage.rates.items()
        ]
        self.optimizer = torch.optim.AdamW(groups, fused=True)
        self.initial_rates = [rate.lr for rate in self.stage.rates.values()]
        self.plateau = ReduceLROnPlateau(
            self.optimizer,
            factor=self.stage.plateau_factor,
            patience=self.stage.plateau_patience,
            eps=0,  # The default would never lower a rate of 1e-7.
        )
        self.half = get_half_dtype(self.device) if self.stage.amp else None
        self.scaler = torch.GradScaler(self.device.type, enabled=self.half == torch.float16)
        self.network: nn.Module = learner
        if distributed.get_world_size() > 1:
            self.network = nn.parallel.DistributedDataParallel(learner, find_unused_parameters=True)
        self.edits: list[tuple[Example, Example]] = []
        self.history: list[Epoch] = []
        self.best_weights: dict[str, Tensor] | None = None

    def run(self, split: Split, schedule: Sequence[float], state_path: Path) -> list[Epoch]:
        """Validate on the held-out posts; or follow `schedule`, the `lr_scale` of each epoch."""
        train = self._select_posts(split.train)
        held_out = self._select_posts(split.held_out)
        if self.stage.consistency:
            self.edits = generate_edits(train, self.recipe.synthetic.edits)
            self.learner.prepare([edited for _, edited in self.edits], STAGE_FEATURES["text"])
        if state_path.exists():
            self._resume(state_path)
        while not self._is_finished(schedule):
            if schedule:
                self._scale_rates(schedule[len(self.history)])
            self._run_epoch(train, held_out)
            if distributed.get_rank() == 0:
                self._save(state_path)
        if self.best_weights:
            self.parts.load_state_dict(self.best_weights)
        if self.is_tuning_backbone:
            self.learner.tuned_features.clear()
        return self.history

    def _select_posts(self, posts: Sequence[Example]) -> list[Example]:
        """Synthetic pairs serve the joint stage only: their images are independent of the label."""
        if self.name != "joint":
            posts = [post for post in posts if post.corpus != SYNTHETIC_PAIRS]
        return [post for post in posts if post.image or not self.selection.image]

    def _is_finished(self, schedule: Sequence[float]) -> bool:
        epoch_count = len(self.history)
        if schedule:
            return epoch_count >= len(schedule)
        patience = self.stage.stop_after
        if epoch_count and patience and epoch_count - find_best_epoch(self.history) >= patience:
            return True
        return epoch_count >= self.stage.epochs

    def _scale_rates(self, scale: float) -> None:
        for group, rate in zip(self.optimizer.param_groups, self.initial_rates, strict=True):
            group["lr"] = rate * scale

    def _run_epoch(self, train: Sequence[Example], held_out: Sequence[Example]) -> None:
        lr_scale = self.optimizer.param_groups[0]["lr"] / self.initial_rates[0]
        train_loss = self._train_epoch(
            train, seed=f"{self.recipe.seed} {self.name} {len(self.history)}"
        )
        held_out_loss, held_out_auc = distributed.broadcast(self._validate(held_out))
        self.history.append(
            Epoch(
                lr_scale=lr_scale,
                train_loss=train_loss,
                validation_loss=held_out_loss,
                validation_auc=held_out_auc,
            )
        )
        report = f"{self.name} epoch {len(self.history)}: loss {train_loss:.3f}"
        if held_out:
            report += f", held-out loss {held_out_loss:.3f} and AUC {held_out_auc:.3f}"
            self.plateau.step(held_out_loss)
            if self.stage.keep == "best" and find_best_epoch(self.history) == len(self.history):
                self.best_weights = copy.deepcopy(self.parts.state_dict())
        log.info("  %s", report)

    def _train_epoch(self, posts: Sequence[Example], seed: str) -> float:
        posts = draw_posts(posts, self.stage.posts_per_image, seed)
        labels, weights = self._build_targets(posts)
        batches = split_batches(len(posts), self.stage.batch_size)
        if len(batches[-1]) < distributed.get_world_size():
            raise InputError(f"Raise {self.name}.batch_size: each process needs a post a batch.")
        shards = [
            batch[distributed.get_rank() :: distributed.get_world_size()] for batch in batches
        ]
        self.learner.prepare(posts, self.selection)  # Before seeding, as it may load a backbone.
        torch.manual_seed(derive_torch_seed(f"{seed} {distributed.get_rank()}"))
        self.parts.train()
        total = 0.0
        steps = zip(batches, self._iterate_inputs(posts, shards, seed), strict=True)
        progress = tqdm(steps, self.name, len(batches), leave=False, disable=None)
        for step, (batch, inputs) in enumerate(progress):
            if self.stage.decay:
                epochs_done = len(self.history) + step / len(batches)
                self._scale_rates(1 - epochs_done / self.stage.epochs)
            with torch.autocast(self.device.type, self.half, enabled=bool(self.half)):
                outputs = self.network(*inputs)
            penalty = self._compute_prior_penalty(outputs, inputs)
            penalty += self._compute_consistency_penalty(seed=f"{seed} {step}")
            outputs = _gather_outputs(outputs, len(batch))
            loss = compute_total_loss(outputs, labels[batch], weights[batch], self.stage)
            self._update_weights(
                loss + compute_modality_loss(outputs, labels[batch], weights[batch]) + penalty
            )
            total += loss.item()
        self.learner.eval()
        if self.is_tuning_backbone:
            self.learner.tuned_features.clear()
        return total / len(batches)

    def _compute_prior_penalty(self, outputs: Outputs, inputs: Inputs) -> Tensor | float:
        """The mean squared residual between a classifier's log odds and the zero-shot prior's."""
        _, captions, images = inputs
        zero_shot = self.learner.predictor.zero_shot
        if zero_shot is None or images is None:
            return 0.0
        prior = zero_shot(images) if captions is None else zero_shot.score_pair(images, captions)
        correction = to_log_odds(outputs.logits) - to_log_odds(prior)
        return self.stage.prior_penalty * correction.square().mean()

    def _compute_consistency_penalty(self, seed: str) -> Tensor | float:
        """The mean squared change in the text's log odds over a sample of `self.edits`."""
        if not self.edits:
            return 0.0
        count = min(len(self.edits), math.ceil(EDITS_PER_POST * self.stage.batch_size))
        posts = list(chain.from_iterable(random.Random(seed).sample(self.edits, count)))
        inputs = collate(self.learner.encode(posts, STAGE_FEATURES["text"]), self.device)
        with _disable_dropout(self.learner):  # Its noise would hide the change.
            original, edited = to_log_odds(self.learner(*inputs).logits).view(count, 2).T
        return self.stage.consistency * (edited - original).square().mean()

    def _iterate_inputs(
        self, posts: Sequence[Example], shards: list[list[int]], seed: str
    ) -> Iterator[Inputs]:
        """This process's shard of each batch. A backbone being tuned gets augmented pixels."""
        if not self.is_tuning_backbone:
            for shard in shards:
                yield self._collate(posts, shard, self.selection)
            return
        images = AugmentedImages(posts, seed)
        loader = DataLoader(images, batch_sampler=shards, num_workers=self.recipe.workers)
        for shard, pixels in zip(shards, loader, strict=True):
            texts, captions, _ = self._collate(posts, shard, self.selection._replace(image=False))
            yield texts, captions, pixels.to(self.device)

    def _collate(
        self, posts: Sequence[Example], batch: list[int], selection: FeatureSelection
    ) -> Inputs:
        return collate(self.learner.encode([posts[i] for i in batch], selection), self.device)

    def _update_weights(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        if self.stage.clip:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.parts.parameters(), self.stage.clip)
        self.scaler.step(self.optimizer)
        self.scaler.update()

    @torch.no_grad()
    def _validate(self, posts: Sequence[Example]) -> tuple[float, float]:
        """Loss and AUC, each image weighted equally."""
        if not posts:
            return 0.0, 0.5
        posts = draw_posts(posts, self.stage.posts_per_image, "validation")
        labels, weights = self._build_targets(posts)
        self.learner.prepare(posts, self.selection)
        losses, scores = [], []
        for batch in split_batches(len(posts), self.stage.batch_size):
            inputs = self._collate(posts, batch, self.selection)
            with torch.autocast(self.device.type, self.half, enabled=bool(self.half)):
                outputs = self.learner(*inputs)
            losses.append(compute_total_loss(outputs, labels[batch], weights[batch], self.stage))
            scores += to_log_odds(outputs.logits).tolist()
        held_out_auc = compute_auc(
            labels.cpu(), scores, compute_group_weights([post.group for post in posts])
        )
        return torch.stack(losses).mean().item(), 0.5 if held_out_auc is None else held_out_auc

    def _build_targets(self, posts: Sequence[Example]) -> tuple[Tensor, Tensor]:
        labels = torch.tensor([int(post.fake) for post in posts])
        weights = compute_post_weights(posts, self.recipe.weighting, self.recipe.corpus_weights)
        return labels.to(self.device), weights.to(self.device)

    @property
    def _stateful_objects(self) -> dict[str, Any]:
        return {
            "parts": self.parts,
            "optimizer": self.optimizer,
            "plateau": self.plateau,
            "scaler": self.scaler,
        }

    def _save(self, path: Path) -> None:
        state = {name: owner.state_dict() for name, owner in self._stateful_objects.items()}
        save_state(path, state | {"history": self.history, "best": self.best_weights})

    def _resume(self, path: Path) -> None:
        state = load_state(path)
        self.history = state["history"]
        self.best_weights = state["best"]
        for name, owner in self._stateful_objects.items():
            owner.load_state_dict(state[name])


def find_best_epoch(history: Sequence[Epoch]) -> int:
    """Counted from 1: the highest validation AUC, and among equals the lowest loss."""
    scores = [(epoch["validation_auc"], -epoch["validation_loss"]) for epoch in history]
    return scores.index(max(scores)) + 1


@contextmanager
def _disable_dropout(module: nn.Module) -> Iterator[None]:
    """Unlike `module.eval()`, this leaves a cuDNN LSTM able to compute gradients."""
    layers = [
        layer for layer in module.modules() if isinstance(layer, nn.Dropout) and layer.training
    ]
    for layer in layers:
        layer.eval()
    yield
    for layer in layers:
        layer.train()


def _gather_outputs(shard: Outputs, batch_size: int) -> Outputs:
    """Every process's outputs, since the similarity loss compares all the posts of a batch."""
    gathered = {
        name: distributed.gather_batch(x.float(), batch_size)
        for name, x in shard._asdict().items()
        if x is not None
    }
    return Outputs(**gathered)
