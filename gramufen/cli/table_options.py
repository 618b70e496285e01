"""The options that say how to read a table."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from gramufen.errors import InputError
from gramufen.inputs.tables.options import DATE_ORDERS, ROLES, TableOptions

if TYPE_CHECKING:
    from gramufen.inputs.tables.table import Table


def add_table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, help="a CSV, TSV, JSON, Excel, OpenDocument, Parquet or chat file")
    add("--images", type=Path, metavar="DIR", help="where the images are (default: by the table)")
    add_reading_options(parser)


def add_reading_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading a table, where the file leaves it open").add_argument
    add(
        "--column",
        type=_parse_column_option,
        action="append",
        metavar="ROLE=NAME",
        help=f"the column for a role, or ROLE= for none; roles: {', '.join(ROLES)}",
    )
    add("--fake-label", action="append", metavar="VALUE", help="a label that means fake, such as 1")
    add("--real-label", action="append", metavar="VALUE", help="a label that means real")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the list in a JSON object")
    add(
        "--header-row",
        type=_parse_row_number,
        metavar="N",
        help="the header's row, or 0 if there is none",
    )
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252 or cp932")
    add("--delimiter", type=_parse_delimiter, metavar="MARK", help="one character, or the word tab")
    add("--quotes", choices=["enclose", "text"], help="whether quotation marks enclose cells")
    add("--date-order", choices=DATE_ORDERS, help="of day, month and year in a date like 01/02/24")


def parse_table_options(args: Namespace) -> TableOptions:
    return TableOptions(
        encoding=args.encoding,
        sheet=args.sheet,
        delimiter=args.delimiter,
        quoted=None if args.quotes is None else args.quotes == "enclose",
        header_row=args.header_row,
        columns=dict(args.column or ()),
        fake_labels=tuple(args.fake_label or ()),
        real_labels=tuple(args.real_label or ()),
        date_order=args.date_order,
    )


def open_table(args: Namespace, table_type: "type[Table] | None" = None) -> "Table":
    from gramufen.inputs.tables.table import Table

    if args.images and not args.images.is_dir():
        raise InputError(f"There is no directory {args.images} to find the images in.")
    return (table_type or Table)(args.table, parse_table_options(args))


def _parse_column_option(argument: str) -> tuple[str, str]:
    role, equals, name = argument.partition("=")
    if not equals or role not in ROLES:
        raise ArgumentTypeError(f"write ROLE=NAME, where ROLE is one of {', '.join(ROLES)}")
    return role, name


def _parse_row_number(argument: str) -> int:
    if not argument.isdecimal():
        raise ArgumentTypeError("give a row's number, or 0")
    return int(argument)


def _parse_delimiter(argument: str) -> str:
    delimiter = "\t" if argument in ("tab", r"\t") else argument
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ArgumentTypeError("give one character, such as ';', or the word tab")
    return delimiter
