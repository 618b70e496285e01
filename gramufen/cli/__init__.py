"""The `gramufen` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import io
import sys

from gramufen import __version__
from gramufen.cli import archive, predict, score, serve
from gramufen.errors import CheckpointError, InputError
from gramufen.process import configure_process

SUBCOMMANDS = {"serve": serve, "predict": predict, "score": score, "archive": archive}


def build_parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="gramufen", description="Check a post and its photo.")
    root.add_argument("--version", action="version", version=__version__)
    subparsers = root.add_subparsers(required=True)
    for name, module in SUBCOMMANDS.items():
        module.add_options(subparsers.add_parser(name, help=module.__doc__))
    return root


def main(argv: list[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    configure_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every console can show Chinese.
    try:
        args.run(args)
    except (InputError, CheckpointError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
