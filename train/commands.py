"""The subcommands of run.py."""

from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from gramufen.cli.table_options import parse_table_options
from gramufen.errors import InputError
from gramufen.storage import lock_output
from train.data.corpus import Corpus
from train.data.source import Source, parse_data_path
from train.experiment import write_json
from train.fit import distributed
from train.plan import plan_experiment, resolve_recipe
from train.recipe import Recipe, load_recipe
from train.release import hub
from train.report.comparison import compare_scores
from train.report.evaluation import compute_set_metrics, load_reference_detector, predict_examples
from train.report.predictions import check_predictions_file, write_predictions
from train.report.tables import format_comparison_report, format_evaluation_report


def run_train(args: Namespace) -> None:
    if args.push and args.quick:
        raise InputError("A --quick run is a trial and is not worth publishing.")
    if args.dry_run:
        _describe_dry_run(args)
        return
    with distributed.join_process_group(args.device) as device:
        test = not args.quick if args.test is None else args.test
        experiment = replace(plan_experiment(args, device), test=test)
        recipe = experiment.recipe
        output_directory = _get_output_directory(args, recipe)
        with (
            lock_output(output_directory.resolve())
            if distributed.get_rank() == 0
            else nullcontext()
        ):
            experiment.check_destination(output_directory)
            if recipe.text_apart and recipe.model.image_backbone and recipe.text.epochs:
                text_alone = replace(experiment, recipe=recipe.to_text_only())
                text_alone.run(output_directory.with_name(f"{output_directory.name}-text"))
            experiment.run(output_directory)
        if args.push and distributed.get_rank() == 0:
            hub.publish(output_directory, args.push, args.public)


def run_evaluate(args: Namespace) -> None:
    if args.predictions:
        check_predictions_file(args.predictions)
    checkpoints = [args.checkpoint, args.other] if args.other else [args.checkpoint]
    detectors = [load_reference_detector(checkpoint, args.device) for checkpoint in checkpoints]
    with_images = any(detector.config.image_backbone for detector in detectors)
    results, scored_examples = {}, {}
    for corpus in _read_evaluated_corpora(args, with_images):
        corpus.log_counts()
        name = f"{corpus.name}-test" if corpus.select_split("test") else corpus.name
        posts = corpus.select_split("test") or corpus.posts
        scored_examples[name] = [predict_examples(detector, posts) for detector in detectors]
        results[name] = compute_set_metrics(scored_examples[name][0], posts)
        print(format_evaluation_report(name, results[name]))
        if args.other:
            other_scores = {
                scored.post: scored.prediction.p_fake for scored in scored_examples[name][1]
            }
            results[name]["compared"] = {
                args.other: compare_scores(scored_examples[name][0], other_scores)
            }
            print(format_comparison_report(args.checkpoint, results[name]["compared"]), end="\n\n")
    if args.predictions:
        write_predictions(args.predictions, scored_examples)
    if args.json:
        write_json(args.json, results)


def run_tune(args: Namespace) -> None:
    from train.fit.search import search

    with distributed.join_process_group(args.device) as device:
        experiment = plan_experiment(args, device)
        output_directory = args.out or Path("runs", f"{experiment.recipe.name}-search")
        for name, value in search(experiment, args.trials, output_directory).items():
            print(f"--set {name}={value}")


def run_results(args: Namespace) -> None:
    from train.report.results import regenerate_tables

    with distributed.join_process_group(args.device) as device:
        regenerate_tables(args.tables, args.data, args.out, device)


def run_archive(args: Namespace) -> None:
    from train.release.archive import build_archive

    build_archive(args.data, args.out, args.catalog_only)


def run_publish(args: Namespace) -> None:
    hub.publish(args.checkpoint, args.repo, args.public, args.dry_run)


def run_deploy(args: Namespace) -> None:
    hub.deploy(args.repo, args.public, args.dry_run, args.hardware, args.archive)


def _get_output_directory(args: Namespace, recipe: Recipe) -> Path:
    return args.out or Path("runs", recipe.name + ("-quick" if args.quick else ""))


def _describe_dry_run(args: Namespace) -> None:
    """Reads no corpus, downloads no backbone and writes nothing."""
    recipe = resolve_recipe(args)
    output_directory = _get_output_directory(args, recipe)
    print(f"Would train {recipe.name} on {', '.join(recipe.corpora)} into {output_directory}.")
    if args.push:
        visibility = "public" if args.public else "private"
        print(f"Would upload that checkpoint to the {visibility} model {args.push}.")


def _read_evaluated_corpora(args: Namespace, with_images: bool) -> list[Corpus]:
    directory, table = parse_data_path(args.data)
    source = Source(directory, parse_table_options(args), args.translations, args.images)
    if table or args.corpus:
        return source.read_corpora([str(table or args.corpus)], with_images)
    return source.read_corpora(
        source.list_present_corpora() or load_recipe("default").corpora, with_images
    )
