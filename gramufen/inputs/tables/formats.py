"""The choice of a reader by file suffix."""

from gramufen.errors import InputError
from gramufen.inputs.tables.delimited import open_delimited
from gramufen.inputs.tables.json_records import open_json
from gramufen.inputs.tables.options import TableOptions
from gramufen.inputs.tables.parquet import open_parquet
from gramufen.inputs.tables.sheet import Sheet, Snapshot
from gramufen.inputs.tables.whatsapp import open_chat
from gramufen.inputs.tables.workbooks import open_workbook


def open_text_file(file: Snapshot, options: TableOptions) -> Sheet:
    return open_chat(file, options) or open_delimited(file, options)


READERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], open_delimited),
    ".txt": open_text_file,
    **dict.fromkeys([".json", ".jsonl", ".ndjson", ".js"], open_json),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], open_workbook),
    ".parquet": open_parquet,
}


def open_sheet(file: Snapshot, options: TableOptions) -> Sheet:
    if file.suffix == ".zip":
        raise InputError(f"Unzip {file.name}, and give the table or chat inside it.")
    if file.suffix not in READERS:
        raise InputError(f"Save {file.name} as .csv, .tsv, .json, .jsonl, .xlsx, .ods or .parquet.")
    return READERS[file.suffix](file, options)
