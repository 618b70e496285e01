"""Keep and search your own archive of checked claims, images and videos."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from gramufen.cli.options import escape_control_characters
from gramufen.cli.table_options import add_table_options, open_table
from gramufen.errors import CheckpointError, InputError

if TYPE_CHECKING:
    from gramufen.archive.claims.store import ClaimChanges

UPDATE_STEPS = ("feed", "sources", "trust-list")


def add_options(parser: ArgumentParser) -> None:
    subparsers = parser.add_subparsers(required=True)

    def add_command(name: str, run: Callable[[Namespace], None], summary: str) -> ArgumentParser:
        command = subparsers.add_parser(name, help=summary, description=summary)
        default = "your own (GRAMUFEN_ARCHIVE)" + (" and the shipped one" * (name == "search"))
        command.add_argument("--archive", type=Path, help=f"default: {default}")
        command.set_defaults(run=run)
        return command

    add_table_options(add_command("add", run_add, "add a table of checks, or ClaimReview markup"))
    add_command("list", run_list, "print the entries")

    add = add_command("remove", run_remove, "remove entries by id").add_argument
    add("ids", nargs="+", metavar="ID")
    add("--claim", metavar="WORDS", help="only the claim that contains these words")
    add("--date", help="only the entry with this date")
    add("--url", help="only the entry with this link")
    add("--image", action="store_true", help="only the image or video")
    add("--all", action="store_true", help="every entry with the id, even unrelated ones")

    add = add_command("search", run_search, "find checks by keyword or meaning").add_argument
    add("query", nargs="?", default="", metavar="QUERY", help="without one, list the newest")
    add("--mode", choices=["hybrid", "keyword", "meaning"], default="hybrid")
    add("--publisher", help="a part of the publisher's name")
    add("--since", metavar="DATE", help="YYYY, YYYY-MM or YYYY-MM-DD")
    add("--until", metavar="DATE", help="inclusive")
    add("--rating", help="false or true for any such rating, or a rating as it is written")
    add("--limit", type=int, default=20, metavar="N", help="default: %(default)s")
    add("--json", action="store_true", help="print a JSON list")

    add = add_command("export", run_export, "write your own checks as ClaimReview").add_argument
    add("file", type=Path, metavar="FILE", help="a .json or .jsonl file")

    add = add_command("update", run_update, "download checks and C2PA's trust list").add_argument
    add("--feed", metavar="URL", help="default: GRAMUFEN_FEED, or Data Commons'")
    add("--only", action="append", choices=UPDATE_STEPS, help="run only this step; may repeat")
    add("--data", type=Path, metavar="DIR", help="local copies of the shipped checks' sources")

    add_command("reindex", run_reindex, "index the claims again with the current encoder")


def run_add(args: Namespace) -> None:
    from gramufen.archive.claims.claim_review_files import is_claim_review

    if is_claim_review(args.table):
        _add_claim_reviews(args)
    else:
        _add_table(args)


def run_list(args: Namespace) -> None:
    from gramufen.archive.database import Archive
    from gramufen.archive.entries import list_entries

    for entry in list_entries(Archive(_get_archive_path(args))):
        _print_cells(*entry.to_cells())


def run_remove(args: Namespace) -> None:
    from gramufen.archive.claims.claim import parse_url
    from gramufen.archive.database import Archive
    from gramufen.archive.entries import EntrySelector, remove_entries
    from gramufen.inputs.tables.dates import parse_date

    url = parse_url(args.url)
    if args.url and not url:
        raise InputError(f"--url {args.url!r} is not a link; nothing was removed.")
    selector = EntrySelector(parse_date(args.date), url, args.claim, args.image, args.all)
    print(f"Removed {remove_entries(Archive(_get_archive_path(args)), args.ids, selector):,}.")


def run_search(args: Namespace) -> None:
    from gramufen.archive.database import open_archives
    from gramufen.batch.archiving import create_optimized_encoders
    from gramufen.evidence.check_search import SearchFilters, search_checks

    results = search_checks(
        open_archives(args.archive),
        create_optimized_encoders(),
        args.query,
        SearchFilters(args.publisher, args.since, args.until, args.rating),
        mode=args.mode,
        limit=args.limit,
        on_error=_print_error,
    )
    if args.json:
        print(json.dumps(list(map(asdict, results)), indent=2))
        return
    for result in results:
        text = result.claim or (result.statement and f"Our summary: {result.statement}")
        _print_cells(result.id, result.rating, result.date, result.publisher, result.url, text)
    if not results:
        print("No check was found.", file=sys.stderr)


def run_export(args: Namespace) -> None:
    from gramufen.archive.claims.claim_review_files import export_claim_reviews
    from gramufen.archive.database import Archive
    from gramufen.archive.images.store import list_appearances

    archive = Archive(_get_archive_path(args))
    print(f"Fact checks written to {args.file}: {export_claim_reviews(archive, args.file):,}.")
    if appearance_count := len(list_appearances(archive)):
        print(f"Image entries, which ClaimReview cannot hold, were left out: {appearance_count:,}.")


def run_update(args: Namespace) -> None:
    """Run every step even if one fails, and then exit with status 1."""
    from gramufen.archive.claims.coverage import FEED_CREDIT
    from gramufen.archive.claims.feed import download_feed
    from gramufen.archive.claims.update import import_feed, import_sources
    from gramufen.archive.database import Archive
    from gramufen.batch.archiving import create_optimized_encoders
    from gramufen.evidence.provenance.trust_list import update_trust_list

    path, encoders, errors = _get_archive_path(args), create_optimized_encoders(), []

    def report_error(error: Exception) -> None:
        errors.append(error)
        _print_error(error)

    def update_feed() -> str:
        archive, reviews = Archive.create(path), download_feed(args.feed, show_progress=True)
        changes = import_feed(archive, reviews, encoders, show_progress=True)
        return f"Fact checks from {FEED_CREDIT}: {changes.summary} They are in {path}"

    def update_sources() -> str:
        archive = Archive.create(path)
        changes = import_sources(archive, args.data, encoders, report_error, show_progress=True)
        return f"The shipped checks with their publishers' wording: {changes.summary}"

    def update_certificates() -> str:
        return f"C2PA's trust list (CC BY 4.0): {update_trust_list():,} certificates."

    steps = update_feed, update_sources, update_certificates
    for name, run_step in zip(UPDATE_STEPS, steps, strict=True):
        if name in (args.only or UPDATE_STEPS):
            try:
                print(run_step())
            except (InputError, CheckpointError, OSError) as error:
                report_error(error)
    if errors:
        sys.exit(
            "What failed is unchanged, and the rest was saved. Run the command again to retry."
        )


def run_reindex(args: Namespace) -> None:
    from gramufen.archive.claims.reindex import reindex_claims
    from gramufen.archive.database import Archive
    from gramufen.batch.archiving import create_optimized_encoders

    archive = Archive(_get_archive_path(args))
    counts = reindex_claims(archive, create_optimized_encoders(), show_progress=True)
    print(f"Reindexed: {counts.claim_count:,} claims, {counts.statement_count:,} statements.")
    if counts.skipped_count:
        print(f"Claims without wording, which stay in their index: {counts.skipped_count:,}.")


def _add_claim_reviews(args: Namespace) -> None:
    from gramufen.archive.claims.claim_review_files import read_claim_reviews
    from gramufen.archive.claims.store import add_claims
    from gramufen.archive.claims.update import import_feed
    from gramufen.archive.database import Archive
    from gramufen.batch.archiving import create_optimized_encoders, create_reference_encoders

    reviews = read_claim_reviews(args.table)
    archive = Archive.create(_get_archive_path(args))
    if reviews.is_feed:
        changes = import_feed(archive, reviews, create_optimized_encoders(), show_progress=True)
    else:
        encoders, table_name = create_reference_encoders(), args.table.stem
        changes = add_claims(
            archive, reviews.claims, encoders, table_name=table_name, show_progress=True
        )
    _print_changes(changes)
    review_count = len(reviews.claims) + reviews.skipped_count
    print(f"{len(reviews.claims):,} of {review_count:,} reviews are in {archive.path}")
    if reviews.skipped_count:
        sys.exit("The others have no claim that can be searched for.")


def _add_table(args: Namespace) -> None:
    from tqdm import tqdm

    from gramufen.archive.database import Archive
    from gramufen.batch.archiving import TableImporter, create_reference_encoders
    from gramufen.inputs.tables.image_names import create_directory_finder

    table, find_image = open_table(args), create_directory_finder(args.images or args.table.parent)
    importer = TableImporter(table, find_image, create_reference_encoders())
    for note in table.notes:
        print(note, file=sys.stderr)
    archive, error_count = Archive.create(_get_archive_path(args)), 0
    for outcome in tqdm(importer.import_rows(archive), total=len(table)):
        error_count += bool(outcome.error)
        for message in [outcome.error] if outcome.error else outcome.messages:
            line = escape_control_characters(f"Row {outcome.row.number}: {message}")
            tqdm.write(line, sys.stderr if outcome.error else sys.stdout)
    if table.has_role("claim"):
        _print_changes(importer.claim_changes)
    print(f"{len(table) - error_count:,} of {len(table):,} rows are in {archive.path}")
    if error_count:
        sys.exit(1)


def _get_archive_path(args: Namespace) -> Path:
    from gramufen.storage import get_user_archive_path

    return args.archive or get_user_archive_path()


def _print_changes(changes: "ClaimChanges") -> None:
    for message in changes.messages:
        print(escape_control_characters(message))
    print(f"Fact checks: {changes.summary}")


def _print_error(error: Exception) -> None:
    print(f"Error: {error}", file=sys.stderr)


def _print_cells(*cells: str | None) -> None:
    print("\t".join(escape_control_characters(cell or "-") for cell in cells))
