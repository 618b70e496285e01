"""Check a table of posts."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from gramufen.cli.options import add_model_options, escape_control_characters, load_detector
from gramufen.cli.table_options import add_table_options, open_table
from gramufen.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from gramufen.batch.engine import Engine
    from gramufen.inputs.tables.table import Table

RAY_OUTPUT_NAME = "scored.parquet"


def add_options(parser: ArgumentParser) -> None:
    add_table_options(parser)
    add_model_options(parser)
    add = parser.add_argument
    add("-o", "--out", type=Path, required=True, help="the table to write; for Ray, a directory")
    add("--overwrite", action="store_true", help="replace the output, whatever it holds")
    add("--sort", action="store_true", help="put the rows that need a look first on top")
    add("--batch-size", type=_parse_count, metavar="N", help="the rows scored and saved at a time")
    add = parser.add_argument_group("scoring a Parquet table across machines").add_argument
    add("--engine", choices=["local", "ray"], default="local", help="default: local")
    add(
        "--ray-address",
        default=os.environ.get("RAY_ADDRESS"),
        metavar="HOST:PORT",
        help="the cluster (or set RAY_ADDRESS); default: a private one on this machine",
    )
    add("--workers", type=_parse_count, metavar="N", help="default: one per 4 CPUs, or per GPU")
    parser.set_defaults(run=score_table)


def score_table(args: Namespace) -> None:
    from gramufen.batch.job import ScoringJob
    from gramufen.batch.posts import check_columns
    from gramufen.storage import lock_output

    if args.engine == "ray":
        table, output_path = _open_dataset(args), args.out / RAY_OUTPUT_NAME
    elif args.workers:
        raise InputError("Several workers need --engine ray.")
    else:
        table, output_path = open_table(args), args.out
    check_columns(table)
    target_path = output_path.resolve() if output_path.is_symlink() else output_path
    with lock_output(target_path):
        job = ScoringJob(table, args.images or table.path.parent, target_path, args.overwrite)
        try:
            with _start_engine(args) as engine:
                results = job.score(engine, args.batch_size)
        except KeyboardInterrupt:
            sys.exit(f"Interrupted. {job.describe_progress()}The same command resumes.")
        notes = job.write(results, sort=args.sort)
    for line in [*_summarize_results(table, results), *notes, f"Saved {output_path}"]:
        print(escape_control_characters(line))


def _open_dataset(args: Namespace) -> "Table":
    from gramufen.inputs.tables.dataset import ParquetDataset

    if not find_spec("ray"):
        raise InputError("Ray is not installed. Install it with: pip install 'ray[data]'")
    if args.out.resolve().is_relative_to(args.table.resolve()):
        raise InputError(f"The output directory must be outside {args.table}.")
    return open_table(args, ParquetDataset)


@contextmanager
def _start_engine(args: Namespace) -> Iterator["Engine"]:
    if args.engine == "local":
        from gramufen.batch.engine import LocalEngine

        yield LocalEngine(load_detector(args))
        return
    from gramufen.batch.distributed.cluster import connect_to_ray
    from gramufen.batch.distributed.worker import DetectorSpec

    spec = DetectorSpec.create(args.model, args.revision, args.device or "cpu", args.archive)
    with connect_to_ray(args.ray_address):
        from gramufen.batch.distributed.engine import RayEngine

        yield RayEngine(spec, args.workers, use_gpu=args.device == "cuda")


def _summarize_results(table: "Table", results: "pa.Table") -> list[str]:
    from gramufen.batch.summary import describe_results, describe_table, evaluate_results

    lines = [*describe_results(results), " ".join(describe_table(table))]
    try:
        if not table.has_role("label"):
            return lines
        evaluation = evaluate_results(table, results, table.map_labels())
    except InputError as error:
        return [*lines, f"No metrics. {error}"]
    if evaluation.metrics:
        values = ", ".join(f"{metric.name} {metric.value:.3f}" for metric in evaluation.metrics)
        lines.append(f"Against the labels of {evaluation.row_count:,} rows: {values}.")
    return [*lines, *evaluation.scope]


def _parse_count(argument: str) -> int:
    if not argument.isdecimal() or not int(argument):
        raise ArgumentTypeError(f"expected a positive integer, not {argument!r}")
    return int(argument)
