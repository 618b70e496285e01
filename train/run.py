"""Train, evaluate, tune, publish and deploy GraMuFeN. With no subcommand, it trains."""

import argparse
import logging
import sys
from pathlib import Path

if __name__ == "__main__" and not __package__:  # Run as a script, from any directory.
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from gramufen.cli.table_options import add_reading_options
from gramufen.errors import CheckpointError, InputError
from gramufen.process import configure_process
from gramufen.storage import WriteError

TABLES = (
    "twitter",
    "weibo",
    "weibo-ced",
    "ablations",
    "alignment",
    "shipped",
    "fusion",
    "development",
)


def build_parser() -> argparse.ArgumentParser:
    data = argparse.ArgumentParser(add_help=False)
    add = data.add_argument
    add("--data", type=Path, help="a directory of corpora, or a table (default: download)")
    add("--images", type=Path, metavar="DIR", help="where a table's images are (default: by it)")
    add(
        "--translations",
        type=Path,
        metavar="TABLE",
        help="id and text to use instead of the posts'",
    )
    add("--device", help="cpu or cuda (default: cuda if there is one)")
    add_reading_options(data)

    recipe = argparse.ArgumentParser(add_help=False, parents=[data])
    add = recipe.add_argument
    add(
        "--recipe",
        help="a name in train/recipes, or a file (default: own for a table, and else default)",
    )
    add(
        "--from",
        dest="start",
        metavar="CHECKPOINT",
        help="the checkpoint to start from, or none (default for a table: the shipped default)",
    )
    add("--out", type=Path, help="the directory to write (default: runs/NAME)")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="override any setting")
    add("--seed", type=int)
    add("--image-backbone", metavar="HUB_ID", help="a Hub id or a directory")
    add(
        "--word-vectors",
        metavar="FILE",
        help="a word2vec file, or 'word2vec' to train on the posts",
    )
    add(
        "--add-corpus",
        action="append",
        default=[],
        metavar="TABLE",
        help="a table, a spec's file or a corpus's name, to train on beside the recipe's corpora",
    )
    add("--text-only", action="store_true", help="train the text classifier alone")
    add("--quick", action="store_true", help="a short trial on a sample")

    upload = argparse.ArgumentParser(add_help=False)
    upload.add_argument(
        "--public", action="store_true", help="make the repository public (default: private)"
    )
    upload.add_argument(
        "--dry-run", action="store_true", help="describe the actions; train and upload nothing"
    )

    epilog = "Other subcommands: evaluate, tune, results, archive, publish, deploy."
    root = argparse.ArgumentParser(prog="train/run.py", description=__doc__)
    command = root.add_subparsers(dest="command").add_parser
    add = command(
        "train", parents=[recipe, upload], help="train a recipe", epilog=epilog
    ).add_argument
    add(
        "--test",
        action=argparse.BooleanOptionalAction,
        help="score the test sets; leave them alone while making choices (default: unless --quick)",
    )
    add("--push", metavar="REPO", help="publish the checkpoint to the Hub afterwards")
    add = command("evaluate", parents=[data], help="score a checkpoint on a corpus").add_argument
    add("checkpoint", help="a shipped name, a directory or a Hub id")
    add("other", nargs="?", help="a second checkpoint, to compare the first with")
    add("--predictions", type=Path, metavar="FILE", help="write each post's prediction (.csv)")
    add("--corpus", help="a name in train/corpora, or a spec's file (default: those in --data)")
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    add = command("tune", parents=[recipe], help="search settings on validation data").add_argument
    add("--trials", type=int, default=20)
    add = command(
        "results", parents=[data], help="regenerate tables of docs/results.md and paper.md"
    ).add_argument
    add("tables", nargs="+", choices=TABLES)
    add("--out", type=Path, default=Path("runs/results"), help="where the runs are kept")
    add = command("archive", parents=[data], help="rebuild the shipped archive").add_argument
    add("--out", type=Path, default=Path("runs/archive.sqlite"))
    add("--catalog-only", action="store_true", help="replace only the statements in --out")
    add = command("publish", parents=[upload], help="upload a checkpoint to the Hub").add_argument
    add("checkpoint", help="a shipped name or a directory")
    add("repo", help="owner/name")
    add = command("deploy", parents=[upload], help="upload the app to a Space").add_argument
    add("repo", help="owner/name")
    add(
        "--hardware",
        help="such as cpu-basic or t4-small (default for a new Space: zero-a10g, which is free)",
    )
    add("--archive", type=Path, metavar="FILE", help="your own archive, for the Space to search")
    return root


def main(argv: list[str]) -> None:
    has_no_subcommand = not argv or argv[0].startswith("-")
    args = build_parser().parse_args(["train", *argv] if has_no_subcommand else argv)
    logging.basicConfig(format="%(message)s", stream=sys.stdout)
    logging.getLogger("train").setLevel(logging.INFO)
    configure_process()
    from train import commands  # Imports torch, which --help does without.

    try:
        getattr(commands, f"run_{args.command}")(args)
    except (InputError, CheckpointError, WriteError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command resumes from the last finished epoch.")


if __name__ == "__main__":
    main(sys.argv[1:])
