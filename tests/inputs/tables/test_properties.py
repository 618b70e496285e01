"""Properties that hold for any table."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gramufen import InputError
from gramufen.inputs.tables.image_cells import parse_image_cells
from gramufen.inputs.tables.table import Table
from tests.inputs.tables.helpers import open_table, write_csv, write_workbook

TEXTS = st.text(st.characters(codec="utf-8", exclude_categories=["C"], include_characters="\n"))
KEYS = st.sampled_from(
    "text data image video includes tweets referenced_tweets timestamp attachments media post "
    "title uri columns messages type id 0".split()
)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, max_size=4),
)
TOKENS = [
    "text",
    "image",
    "a b",
    "1",
    "é",
    ",",
    ";",
    "\t",
    '"',
    "\n",
    "\r",
    "\0",
    "3/2/24, 09:14 - ",
]


def read_all_cells(directory, name, content):
    """Any failure must be an `InputError` that names a cause, and not a crash of the reader."""
    try:
        table = open_table(directory, name, content, encoding="utf-8")
    except InputError as error:
        assert error.__cause__ is None or name.endswith(".json")
        return
    numbers = [row.number for row in table]
    assert numbers == sorted(set(numbers)) and len(numbers) == len(table)
    for row in table:
        assert len(row.cells) == len(table.columns)
        with suppress(InputError):
            table.get_text(row, "text")
            table.get_images(row)


@given(st.lists(st.sampled_from(TOKENS), max_size=40), st.sampled_from(["t.csv", "t.txt"]))
def test_any_text_file_is_read_or_refused(tmp_path_factory, tokens, name):
    read_all_cells(tmp_path_factory.getbasetemp(), name, "".join(tokens))


@given(st.lists(JSON_VALUES, max_size=3))
def test_any_json_is_read_or_refused(tmp_path_factory, documents):
    directory = tmp_path_factory.getbasetemp()
    read_all_cells(directory, "t.jsonl", "\n".join(map(json.dumps, documents)))
    read_all_cells(directory, "t.json", json.dumps(documents, indent=1))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@settings(max_examples=15)
@given(texts=st.lists(st.none() | TEXTS.map("post {} end".format), max_size=6))
def test_row_numbers_are_those_of_a_spreadsheet(tmp_path_factory, suffix, texts):
    texts = [*texts, "last"]
    rows = [["text", "label"], *([text, "fake"] if text else [] for text in texts)]
    path = tmp_path_factory.getbasetemp() / f"numbers{suffix}"
    table = Table(write_csv(path, rows) if suffix == ".csv" else write_workbook(path, Posts=rows))
    expected = [(number, text) for number, text in enumerate(texts, start=2) if text]
    assert [(row.number, row.cells[0]) for row in table] == expected


@given(
    st.lists(
        st.from_regex(r"[a-zé][a-z, ]{0,8}\.(jpg|jpeg|PNG|mp4)", fullmatch=True),
        min_size=1,
        max_size=10,
        unique=True,
    ),
    st.sampled_from([json.dumps, repr, list, "; ".join, ",".join, "\n".join, " | ".join]),
)
def test_any_list_of_images_survives_a_cell(names, serialize):
    assert parse_image_cells([serialize(names)]) == (tuple(names), None)
