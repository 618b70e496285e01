"""Options that several subcommands share."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gramufen.detector import Detector


def add_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        default=os.environ.get("GRAMUFEN_MODEL", "default"),
        help="a shipped name, a directory or a Hub id (or set GRAMUFEN_MODEL)",
    )
    add("--revision", default=os.environ.get("GRAMUFEN_REVISION", "main"), help="of a Hub id")
    add("--device", choices=["cpu", "cuda"], help="default: cuda if there is one")
    add("--archive", type=Path, help="search this archive instead of the shipped one and your own")


def load_detector(args: Namespace, name: str | None = None, **overrides: Any) -> "Detector":
    from gramufen.detector import Detector

    options = {"revision": args.revision, "device": args.device, "archive": args.archive}
    return Detector.load(name or args.model, **options | overrides)


def escape_control_characters(text: str) -> str:
    """With nothing that a terminal would act on."""
    return "".join(character if character.isprintable() else " " for character in text)
