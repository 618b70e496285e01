"""Optuna search over a recipe's `[search]` ranges. It sees validation metrics only."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path
from statistics import mean
from typing import Any

import optuna

from gramufen.errors import InputError
from train.experiment import Experiment
from train.fit import distributed
from train.fit.folds import cross_validate
from train.recipe import Range
from train.report.evaluation import compute_validation_metrics

log = logging.getLogger(__name__)
Params = dict[str, Any]


def search(experiment: Experiment, trials: int, output_directory: Path) -> Params:
    """The best settings once the study in `out` has `trials` finished trials. Resumable.

    Under torchrun the first process keeps the study, and the others train what it proposes.
    """
    recipe = experiment.recipe
    if not recipe.search:
        raise InputError(f"The recipe {recipe.name} has no [search] ranges.")
    output_directory.mkdir(parents=True, exist_ok=True)
    if distributed.get_rank() > 0:
        while params := distributed.broadcast(Params()):
            _compute_held_out_auc(experiment, params, output_directory)
        return {}

    def evaluate_trial(trial: optuna.Trial) -> float:
        params = distributed.broadcast(_suggest_params(trial, recipe.search))
        return _compute_held_out_auc(experiment, params, output_directory)

    study = optuna.create_study(
        storage=f"sqlite:///{output_directory / 'study.sqlite'}",
        study_name=experiment.digest,
        direction="maximize",
        load_if_exists=True,
    )
    trial_count = len(study.get_trials(states=[optuna.trial.TrialState.COMPLETE]))
    for number in range(trial_count, trials):
        study.sampler = optuna.samplers.TPESampler(seed=recipe.seed + number)
        study.optimize(evaluate_trial, n_trials=1)
    distributed.broadcast(Params())  # There are no more trials.
    best = recipe.override(study.best_params)
    (output_directory / "best.json").write_text(best.model_dump_json(indent=1), encoding="utf-8")
    log.info(
        "Best held-out AUC %.3f. Train it with --recipe %s",
        study.best_value,
        output_directory / "best.json",
    )
    return study.best_params


def _suggest_params(trial: optuna.Trial, ranges: Mapping[str, Range]) -> Params:
    params: Params = {}
    for name, span in ranges.items():
        if isinstance(span.low, int) and isinstance(span.high, int):
            params[name] = trial.suggest_int(name, span.low, span.high, log=span.log)
        else:
            params[name] = trial.suggest_float(name, span.low, span.high, log=span.log)
    return params


def _compute_held_out_auc(experiment: Experiment, params: Params, output_directory: Path) -> float:
    """The mean over the corpora that have both labels."""
    recipe = experiment.recipe.override(params)
    with tempfile.TemporaryDirectory(dir=output_directory) as work_directory:
        _, folds = cross_validate(recipe, experiment.store, experiment.splits, Path(work_directory))
    by_corpus = [
        metrics["fold_auc"] for metrics in compute_validation_metrics(folds, recipe).values()
    ]
    aucs = [scores["combined"] for scores in by_corpus if "combined" in scores]
    return mean(aucs) if aucs else 0.5
