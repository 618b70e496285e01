"""Start the page and the API."""

import os
from argparse import ArgumentParser, Namespace
from functools import partial

from gramufen.cli.options import add_model_options, load_detector
from gramufen.errors import InputError
from gramufen.process import limit_malloc_arenas


def add_options(parser: ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("--host", help="default: 127.0.0.1")
    parser.add_argument("--port", type=int, help="default: 7860")
    parser.add_argument("--keep-uploads", type=int, default=3600, metavar="SECONDS")
    parser.add_argument(
        "--allow-review",
        action="store_true",
        help="let everyone who can open the page write decisions to your archive, or to --archive",
    )
    parser.set_defaults(run=run_server)


def run_server(args: Namespace) -> None:
    if args.allow_review and os.environ.get("SPACE_ID"):
        raise InputError("--allow-review is refused on a Space, where anyone could write.")
    limit_malloc_arenas()
    from gramufen.storage import get_user_archive_path
    from gramufen.ui.server import serve

    review_archive = (args.archive or get_user_archive_path()) if args.allow_review else None
    load = partial(load_detector, args)
    serve(args.model, load, args.host, args.port, args.keep_uploads, review_archive)
