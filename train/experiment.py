"""One run: validate, calibrate, fit, save, and only then score the test sets."""

import hashlib
import json
import logging
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch

from gramufen.classifier.calibration import Calibration
from gramufen.classifier.checkpoint import Manifest, load_checkpoint, save_checkpoint
from gramufen.errors import InputError
from train.data.corpus import Corpus
from train.data.example import Example
from train.data.features import FeatureStore
from train.data.preprocessing import preprocess_images
from train.data.selection import sample_quick_posts, select_posts
from train.data.spec import list_spec_ids
from train.data.splits import Split, assign_folds, build_splits
from train.fit import distributed
from train.fit.calibration import calibrate
from train.fit.folds import Fold, cross_validate, refit
from train.fit.learner import Learner
from train.recipe import Recipe, list_recipe_names, load_recipe
from train.release.output import (
    CARD,
    CHARTS,
    METRICS,
    RECIPE,
    RECORD,
    check_destination,
    get_work_directory,
    replace_directory,
)
from train.report.card import render_model_card
from train.report.charts import draw_charts
from train.report.comparison import compare_scores, score_baselines, score_linear_probe
from train.report.evaluation import (
    Metrics,
    ScoredExample,
    compute_baseline_aucs,
    compute_set_metrics,
    compute_validation_aucs,
    compute_validation_metrics,
    load_reference_detector,
    pool_folds,
    predict_examples,
    predict_validation_sets,
    remove_fusion,
)
from train.report.tables import format_headline, format_held_out_report, is_at_chance

log = logging.getLogger(__name__)
ALWAYS_UNSURE_THRESHOLDS = {"fake_from": 1, "real_up_to": 0}
# A script is supported if the held-out posts in it reach either minimum.
MIN_SCRIPT_POST_COUNT, MIN_SCRIPT_SHARE = 30, 0.1


@dataclass(frozen=True)
class Experiment:
    recipe: Recipe
    corpora: Sequence[Corpus]
    device: torch.device
    quick: bool = False
    test: bool = True

    @cached_property
    def selected_corpora(self) -> list[Corpus]:
        corpora = select_posts(self.corpora, self.recipe)
        for corpus in corpora:
            corpus.log_counts()
        return corpora

    @cached_property
    def posts(self) -> list[Example]:
        """The preprocessed training and validation posts. None is from a test set."""
        splits = (corpus.select_split("train", "validation") for corpus in self.selected_corpora)
        if len({post.label for posts in splits for post in posts}) < 2:
            names = ", ".join(corpus.name for corpus in self.corpora)
            raise InputError(f"{names} needs both fake and real posts to train on.")
        posts = assign_folds(self.selected_corpora, self.recipe.validation)
        if self.quick:
            posts = sample_quick_posts(posts)
        if self.recipe.model.image_backbone:
            posts = preprocess_images(posts)
            if not any(post.image for post in posts):
                raise InputError("No training post has an image with a picture. Add --text-only.")
        return posts

    @cached_property
    def splits(self) -> list[Split]:
        return build_splits(self.posts, self.recipe.validation)

    @cached_property
    def store(self) -> FeatureStore:
        return FeatureStore(self.recipe.model, self.device, self.recipe.feature_amp)

    @cached_property
    def digest(self) -> str:
        """Identifies the settings and data, so that a run resumes only from its own state."""
        settings = [self.recipe.model_dump(), self.start, distributed.get_world_size()]
        return compute_digest(settings, self.posts)

    @cached_property
    def start(self) -> dict[str, str] | None:
        if not self.recipe.start:
            return None
        checkpoint = load_checkpoint(self.recipe.start)
        return {"name": checkpoint.manifest.name, "version": checkpoint.version}

    @cached_property
    def compared_corpora(self) -> set[str]:
        """Those on which baselines are scored: the user's, or else all if the run has a start."""
        names = {corpus.name for corpus in self.corpora if corpus.spec.id not in list_spec_ids()}
        return names or {corpus.name for corpus in self.corpora if self.recipe.start}

    def check_destination(self, output_directory: Path) -> None:
        if self.recipe.start and Path(self.recipe.start) == output_directory.resolve():
            raise InputError(
                f"{output_directory} is the checkpoint that this run starts from. Write the run "
                "to another directory."
            )
        check_destination(output_directory.resolve(), self.quick)

    def run(self, output_directory: Path) -> Metrics:
        """Write the checkpoint with its metrics, charts and card. Resumes an interrupted run."""
        self.check_destination(output_directory)
        command = self._format_command(output_directory)
        output_directory = output_directory.resolve()
        work_directory = get_work_directory(output_directory) / self.digest
        learner, folds = cross_validate(self.recipe, self.store, self.splits, work_directory)
        recipe, metrics = self._validate(learner, folds, work_directory)
        if self.recipe.validation.refit:
            learner = refit(self.recipe, self.store, self.posts, folds, work_directory)
        if distributed.get_rank() > 0:
            return metrics
        with replace_directory(output_directory) as staging:
            self._save_checkpoint(staging, learner, self._calibrate(folds, recipe))
            test_metrics = self._score_test_sets(staging) if self.test else {}
            draw_charts(staging / CHARTS, self.selected_corpora, folds, test_metrics or metrics)
            metrics = test_metrics | metrics
            self._save_reports(staging, metrics, folds, command)
        for name, set_metrics in metrics.items():
            log.info("%s: %s", name, format_headline(set_metrics))
        for name, set_metrics in metrics.items():
            if "compared" in set_metrics:
                log.info("\n## %s\n\n%s\n", name, format_held_out_report(set_metrics))
        log.info("Saved %s", output_directory)
        return metrics

    def _validate(
        self, learner: Learner, folds: Sequence[Fold], work_directory: Path
    ) -> tuple[Recipe, Metrics]:
        """Return the recipe to calibrate with, and the metrics of each validation set."""
        recipe = self.recipe
        metrics = compute_validation_metrics(folds, recipe)
        if self.compared_corpora and all(map(is_at_chance, metrics.values())):
            log.info("The model is at chance on held-out posts, so it will label no post.")
            recipe = recipe.override({"thresholds": ALWAYS_UNSURE_THRESHOLDS})
            metrics = compute_validation_metrics(folds, recipe)
        if self.compared_corpora and distributed.get_rank() == 0:
            sets = predict_validation_sets(folds, recipe)
            pooled = {name: pool_folds(by_fold) for name, by_fold in sets.items()}
            self._add_comparisons(metrics, pooled, self.splits)
        for ablation, aucs in self._run_ablations(learner, folds, work_directory).items():
            for name, auc in aucs.items():
                metrics[name][ablation] = auc
        return recipe, metrics

    def _run_ablations(
        self, learner: Learner, folds: Sequence[Fold], work_directory: Path
    ) -> dict[str, dict[str, float | None]]:
        """Held-out AUCs by ablation, then by validation set."""
        recipe, aucs = self.recipe, {}
        if recipe.validation.linear_probe:
            scores = score_linear_probe(self.splits, learner, recipe)
            aucs["linear_probe"] = compute_baseline_aucs(self.splits, scores)
        if recipe.model.prior:
            fused_folds = [remove_fusion(fold) for fold in folds]
            with_images = {f"{p.corpus}-validation" for f in folds for p in f.posts if p.image}
            by_set = compute_validation_aucs(fused_folds, recipe)
            aucs["without_fusion"] = {name: by_set[name] for name in by_set if name in with_images}
        if recipe.validation.without_graph:
            log.info("Validating the same model without its graph layers.")
            recipe = recipe.override({"model.graph_layers": 0})
            directory = work_directory / "without-graph"
            _, graphless_folds = cross_validate(recipe, self.store, self.splits, directory)
            aucs["without_graph"] = compute_validation_aucs(graphless_folds, recipe)
        return aucs

    def _calibrate(self, folds: Sequence[Fold], recipe: Recipe) -> Calibration:
        """The centroids of a multilingual backbone miss a new language, so list the scripts."""
        calibration = calibrate(folds, recipe)
        if not (self.compared_corpora or recipe.restrict_scripts):
            return calibration
        counts = Counter(post.tokens.script for fold in folds for post in fold.posts)
        min_count = min(MIN_SCRIPT_POST_COUNT, MIN_SCRIPT_SHARE * counts.total())
        scripts = sorted(script for script, count in counts.items() if count >= min_count)
        return calibration.model_copy(update={"scripts": tuple(scripts)})

    def _save_checkpoint(self, directory: Path, learner: Learner, calibration: Calibration) -> None:
        manifest = Manifest(
            name=self.recipe.name,
            model=learner.predictor.config,
            calibration=calibration,
            tuned_backbone=learner.backbone is not None,
            quick=self.quick,
        )
        save_checkpoint(
            directory, manifest, learner.predictor, learner.vocabulary, learner.backbone
        )

    def _score_test_sets(self, directory: Path) -> Metrics:
        corpora = [corpus for corpus in self.corpora if corpus.select_split("test")]
        if not corpora:
            return {}
        self.store.unload()
        detector = load_reference_detector(directory, self.device)
        metrics, sets = {}, {}
        for corpus in corpora:
            posts = corpus.select_split("test")
            posts = sample_quick_posts(posts) if self.quick else posts
            name = f"{corpus.name}-test"
            sets[name] = predict_examples(detector, posts)
            metrics[name] = compute_set_metrics(sets[name], posts)
        if self.compared_corpora:
            held_out = [scored.post for examples in sets.values() for scored in examples]
            self._add_comparisons(metrics, sets, [Split("test", self.posts, held_out)])
        return metrics

    def _add_comparisons(
        self, metrics: Metrics, sets: dict[str, list[ScoredExample]], splits: Sequence[Split]
    ) -> None:
        """Add the paired comparison with each baseline to `metrics`, for the compared corpora."""
        names = self.compared_corpora
        splits = [
            replace(split, held_out=[post for post in split.held_out if post.corpus in names])
            for split in splits
        ]
        baselines = score_baselines(splits, self.recipe.start, self.device)
        for name, examples in sets.items():
            if examples[0].post.corpus in names:
                metrics[name]["compared"] = {
                    baseline: compare_scores(examples, scores)
                    for baseline, scores in baselines.items()
                }

    def _format_command(self, output_directory: Path) -> str:
        """The shell command that repeats this run."""
        name = self.recipe.name
        is_shipped = name in list_recipe_names() and load_recipe(name) == self.recipe
        recipe = name if is_shipped else (output_directory / RECIPE).as_posix()
        quick = ["--quick"] if self.quick else []
        return shlex.join(["python", "train/run.py", "--recipe", recipe, *quick])

    def _save_reports(
        self, directory: Path, metrics: Metrics, folds: Sequence[Fold], command: str
    ) -> None:
        record = {
            "command": command,
            "start": self.start,
            "corpora": {
                corpus.name: corpus.spec.model_dump(include={"credit", "terms", "language"})
                for corpus in self.selected_corpora
            },
            "counts": {corpus.name: corpus.counts for corpus in self.selected_corpora},
            "splits": {
                s.name: {"train": len(s.train), "held_out": len(s.held_out), "leaks": s.leaks}
                for s in self.splits
            },
            "history": {fold.name: fold.history for fold in folds},
        }
        write_json(directory / METRICS, metrics)
        write_json(directory / RECORD, record)
        (directory / RECIPE).write_text(self.recipe.model_dump_json(indent=1) + "\n", "utf-8")
        (directory / CARD).write_text(render_model_card(directory), "utf-8")


def compute_digest(settings: object, posts: Iterable[Example]) -> str:
    digest = hashlib.sha256(json.dumps(settings).encode())
    for post in posts:
        content = [post.tokens.pieces, post.image_key, post.label]
        grouping = [post.corpus, post.split, post.event, post.fold]
        digest.update(json.dumps([content, grouping]).encode())
    return digest.hexdigest()[:16]


def write_json(path: Path, value: object) -> None:
    """Floats are rounded to five significant digits."""
    rounded = json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.5g}"))
    path.write_text(json.dumps(rounded, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
