"""Writing and opening of small tables in tests."""

import csv

import xlsxwriter

from gramufen.inputs.tables.options import TableOptions
from gramufen.inputs.tables.table import Table

SHARK = "A shark swims on the flooded motorway"


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, cells in enumerate(rows):
                sheet.write_row(number, 0, cells)
    return path


def open_table(directory, name, content, **options):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Table(directory / name, TableOptions(**options))


def get_column(table, role="text"):
    return [table.get_text(row, role) for row in table]
