import csv
import json
import sys
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gramufen import InputError, limits
from gramufen.inputs.tables.options import AmbiguousTableError, TableOptions
from gramufen.inputs.tables.table import Table
from tests.inputs.tables.helpers import SHARK, get_column, open_table, write_csv, write_workbook

ROWS = [
    ["324597532548276224", 'He output "run", then; ran\nhome', "a.jpg"],
    ["2", "学校明天停课，请大家注意安全，不要外出", "b.jpg"],
]


def read_posts(path):
    table = Table(path)
    return [[table.get_text(row, role) for role in ("id", "text", "image")] for row in table]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_separators_and_encodings(tmp_path, encoding, delimiter):
    rows = [["Posts to check"], [], ["ID", " Tweet ", "Photo"], ROWS[0], ["", "", ""], ROWS[1]]
    assert (
        read_posts(write_csv(tmp_path / "POSTS.CSV", rows, encoding, delimiter=delimiter)) == ROWS
    )


def test_windows_western_encoding(tmp_path):
    rows = [["1", "The café owner’s “miracle” cure is on sale in the town", "a.jpg"]]
    assert (
        read_posts(write_csv(tmp_path / "t.csv", [["id", "text", "image"], *rows], "cp1252"))
        == rows
    )


def test_excel_parquet_and_json_lines(tmp_path):
    records = [dict(zip(["id", "text", "image"], row, strict=True)) for row in ROWS]
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    for row in [["A title"], [], ["id", "Text", "image"], *ROWS]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    numbered = [record | {"id": int(record["id"])} for record in records]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(numbered), tmp_path / "t.parquet")
    (tmp_path / "t.jsonl").write_text("\n\n".join(map(json.dumps, numbered)))
    for name in "t.xlsx", "t.parquet", "t.jsonl":
        assert read_posts(tmp_path / name) == ROWS


def test_an_unquoted_tsv_keeps_its_rows(tmp_path):
    (tmp_path / "t.tsv").write_text('text\timage\n"An open quote\ta.jpg\nand "one" more\tb.jpg\n')
    assert [row[1] for row in read_posts(tmp_path / "t.tsv")] == [
        '"An open quote',
        'and "one" more',
    ]


def test_a_bad_row_is_marked_and_keeps_its_cells(tmp_path):
    (tmp_path / "t.csv").write_text("text,image\none, two,a.jpg\nthree\n")
    first, second = Table(tmp_path / "t.csv")
    assert "more cells" in first.fault and first.cells == ["one", " two", "a.jpg"]
    assert second.fault is None and second.cells == ["three", None, None]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "is empty"),
        ("t.json", '["a", "b"]', "not a JSON object"),
        ("t.csv", "a,b\n1,2\n", "'text' or an 'image'"),
        ("t.csv", "text\n", "no rows"),
        ("t.json", '[\n{"text": "a"},\n{"text": \n', "not valid JSON at line 4"),
        ("t.xlsx", "text\nhello\n", "not really a .xlsx"),
        ("t.parquet", "text\nhello\n", "not really a .parquet"),
        ("t.pdf", "x", "Save t.pdf as"),
        ("chat.zip", "x", "Unzip chat.zip"),
    ],
)
def test_an_unusable_table_names_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        Table(tmp_path / name)


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="over 2 rows"):
        Table(write_csv(tmp_path / "t.csv", [["text"], ["a"], ["b"], ["c"]]), max_rows=2)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * 10**6))
    with pytest.raises(InputError, match="unpacks to over"):
        Table(tmp_path / "t.xlsx")
    repeated = pyarrow.table({"text": ["long " * 2000] * 200})
    pyarrow.parquet.write_table(repeated, tmp_path / "t.parquet")
    with pytest.raises(InputError, match="unpacks to over"):
        Table(tmp_path / "t.parquet")


@given(
    st.lists(
        st.text(
            st.characters(codec="utf-8", exclude_categories=["Cc"], include_characters="\r\n"),
            max_size=30,
        ),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_survives_a_table(tmp_path_factory, texts, delimiter, encoding):
    path = tmp_path_factory.getbasetemp() / "property.csv"
    write_csv(
        path,
        [["id", "text", "image"], *([i, t, "a.jpg"] for i, t in enumerate(texts))],
        encoding,
        delimiter=delimiter,
    )
    table = Table(path)
    assert [table.get_cell(row, "text") for row in table] == texts


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp932", ["高速道路をサメが泳いでいる", "市は新しい橋を開通した"]),
        ("cp866", ["Акула плывёт по затопленной трассе", "Власти открыли новый мост в городе"]),
        ("cp950", ["鯊魚在高速公路上游泳～", "市政府今天開通新橋"]),
        ("cp1251", ["Акула плывёт по затопленной трассе", "Власти открыли новый мост в городе"]),
        (
            "mac-roman",
            ["Un requin nage sur l’autoroute inondée", "Le maire a inauguré le pont à Orléans"],
        ),
    ],
)
@pytest.mark.parametrize("english_rows", [0, 500])
def test_legacy_encodings(tmp_path, encoding, texts, english_rows):
    texts = [SHARK] * english_rows + texts
    rows = [["id", "text", "label"], *([i, text, "fake"] for i, text in enumerate(texts))]
    assert get_column(Table(write_csv(tmp_path / "t.csv", rows, encoding, delimiter=";"))) == texts


def test_the_first_accent_may_come_late(tmp_path):
    table = open_table(tmp_path, "t.csv", "text\n" + f"{SHARK}\n" * 8000 + "A café\n")
    assert get_column(table)[-1] == "A café"


def test_an_ambiguous_encoding_is_asked_for(tmp_path):
    content = ("text\n" + "It’s a café in Genève\n" * 5 + "so funny 😂").encode()[:-2] + b"\n"
    with pytest.raises(AmbiguousTableError, match="character cut short.*--encoding"):
        open_table(tmp_path, "t.csv", content)
    table = open_table(tmp_path, "t.csv", content, encoding="utf-8")
    assert get_column(table) == ["It’s a café in Genève"] * 5 + ["so funny \ufffd"]
    assert "damaged character" in table.notes[0]
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        open_table(tmp_path, "t.csv", content, encoding="klingon")


def test_one_cut_emoji_never_garbles_the_rest(tmp_path):
    rows = f"text\nIt’s true\n{SHARK}\n".encode() + "😂".encode()[:2] + f"\n{SHARK}\n".encode() * 20
    with pytest.raises(AmbiguousTableError, match="character cut short"):
        open_table(tmp_path, "t.csv", rows)


def test_a_post_is_never_the_header(tmp_path):
    rows = "Shark today,status,fake\nA bridge,link,real\nGiant moon,photo,fake\nA storm,link,real\n"
    assert len(open_table(tmp_path, "t.csv", "text,type,truth\n" + rows)) == 4
    with pytest.raises(AmbiguousTableError) as raised:
        open_table(tmp_path, "t.csv", "Beitrag,Art,Urteil\n" + rows)
    assert raised.value.choices == ["Beitrag", "Art", "Urteil"]
    assert (
        len(
            open_table(
                tmp_path, "t.csv", "Beitrag,Art,Urteil\n" + rows, columns={"text": "beitrag"}
            )
        )
        == 4
    )
    assert len(open_table(tmp_path, "t.csv", rows, header_row=0, columns={"text": "column_1"})) == 4
    assert (
        len(open_table(tmp_path, "t.csv", "text\nShark\nphoto, link, story\nA storm\nRain\n")) == 4
    )


def test_an_unnamed_index_does_not_make_the_header_a_title(tmp_path):
    table = open_table(tmp_path, "t.csv", f",description,type\n0,{SHARK},photo\n1,A bridge,link\n")
    assert get_column(table) == [SHARK, "A bridge"]


def test_a_title_is_never_the_header(tmp_path):
    table = open_table(
        tmp_path, "t.csv", f"Claim\nExported:,today\n\nid,text,label\n1,{SHARK},fake\n"
    )
    assert get_column(table) == [SHARK]
    assert "header is row 4" in table.notes[0]


def test_stray_quotes_never_merge_tab_separated_rows(tmp_path):
    content = 'id\ttext\n1\t"We are safe\n2\tA bridge opens\n3\tthe mayor output so"\n4\tA storm\n'
    with pytest.raises(AmbiguousTableError, match="quoting .* ambiguous at row 2"):
        open_table(tmp_path, "t.tsv", content)
    assert get_column(open_table(tmp_path, "t.tsv", content, quoted=False))[0] == '"We are safe'
    assert len(open_table(tmp_path, "t.tsv", content, quoted=False)) == 4
    assert len(open_table(tmp_path, "t.tsv", content, quoted=True)) == 2


def test_an_unpaired_quote_spoils_only_its_row(tmp_path):
    table = open_table(tmp_path, "t.csv", 'text,image\nfine,a\n"open,b\nnext,c\n"two\nlines",d\n')
    assert get_column(table) == ["fine", '"open', "next", "two\nlines"]
    assert [(row.number, bool(row.fault)) for row in table] == [
        (2, False), (3, True), (4, False), (5, False)
    ]  # fmt: skip


def test_a_file_of_unpaired_quotes_is_not_read_again_for_each(tmp_path):
    content = "text,id\n" + 'a","b\n' * 20_000
    with pytest.raises(AmbiguousTableError, match="--quotes VALUE: 'enclose', 'text'"):
        open_table(tmp_path, "t.csv", content)
    with pytest.raises(AmbiguousTableError, match="--quotes VALUE: 'text'"):
        open_table(tmp_path, "t.csv", content, quoted=True)


def test_a_long_cell_is_read_without_a_process_wide_setting(tmp_path):
    limit = csv.field_size_limit(100)
    try:
        assert get_column(open_table(tmp_path, "t.csv", "text\n" + "a" * 200_000)) == [
            "a" * 200_000
        ]
        assert csv.field_size_limit() == 100
    finally:
        csv.field_size_limit(limit)


def test_an_unreadable_file_is_not_called_damaged(tmp_path, monkeypatch):
    def deny_access(*arguments, **options):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", deny_access)
    with pytest.raises(InputError, match="cannot be read: Permission denied"):
        Table(tmp_path / "t.xlsx")


def test_a_codebook_is_not_a_second_table(tmp_path):
    codebook = [["Column", "Meaning"], ["id", "number"], ["text", "the post"]]
    posts = [["id", "text"], [1, "A shark swims\r\non the motorway"]]
    table = Table(write_workbook(tmp_path / "t.xlsx", Codebook=codebook, Posts=posts))
    assert [row.cells for row in table] == posts[1:]
    assert get_column(table, "id") == ["1"]


def test_the_user_picks_among_sheets_of_posts(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", May=[["text"], ["one"]], June=[["text"], ["two"]])
    with pytest.raises(AmbiguousTableError, match="--sheet VALUE: 'May', 'June'"):
        Table(path)
    assert get_column(Table(path, TableOptions(sheet="june"))) == ["two"]
    with pytest.raises(AmbiguousTableError, match="no sheet 'July'. Valid values: 'May', 'June'.$"):
        Table(path, TableOptions(sheet="July"))


@pytest.mark.parametrize("method", ["insert_image", "embed_image"])
def test_pictures_inside_a_workbook_are_said_to_be_unread(tmp_path, method):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "image"])
        sheet.write(1, 0, SHARK)
        getattr(sheet, method)(1, 1, tmp_path / "a.png")
    table = Table(tmp_path / "t.xlsx")
    (row,) = table
    assert table.get_images(row) == ((), table.notes[0]) and "inside a workbook" in table.notes[0]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("C3", ["id", "text", "url", "date"])
        sheet.write("C4", 42, book.add_format({"num_format": "00000"}))
        sheet.write_url("E4", "https://example.org/1", string="open")
        sheet.write("F4", date(2024, 2, 1), book.add_format({"num_format": "dd/mm/yyyy"}))
        sheet.write_formula("D5", "=shark", value="#NAME?")
        sheet.write_formula("E5", '=HYPERLINK("https://example.org/2","open")', value="open")
    table = Table(tmp_path / "t.xlsx")
    assert [row.number for row in table] == [4, 5]
    assert get_column(table, "id") == ["00042", ""] and get_column(table) == ["", ""]
    assert get_column(table, "url") == ["https://example.org/1", "https://example.org/2"]
    assert get_column(table, "date") == ["2024-02-01", ""]


def test_open_document(tmp_path):
    rows = "".join(
        '<table:table-row><table:table-cell office:value-type="string">'
        f"<text:p>{text}</text:p></table:table-cell></table:table-row>"
        for text in ("text", SHARK)
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Posts">{rows}</table:table>')
    assert get_column(Table(tmp_path / "t.ods")) == [SHARK]


@pytest.mark.parametrize(
    ("content", "column", "first_text"),
    [
        (f"{SHARK}\nA bridge opens\n", "column_1", SHARK),
        ("Good morning, all\nA bridge, a big one\nA storm\n", "column_1", "Good morning, all"),
        ("高速公路上有鲨鱼在游泳\n新桥开通\n", "column_1", "高速公路上有鲨鱼在游泳"),
        ("1,Sharks\n2,Bridges\n", "column_2", "Sharks"),
        ("Sharks;a.jpg\nBridges;b.jpg\n", "column_1", "Sharks"),
        ("Shark today,photo,fake\nA bridge,link,fake\n", "column_1", "Shark today"),
    ],
)
def test_a_table_without_a_header_keeps_its_first_post(tmp_path, content, column, first_text):
    with pytest.raises(AmbiguousTableError) as raised:
        open_table(tmp_path, "t.csv", content)
    assert raised.value.samples[column] == first_text
    table = open_table(tmp_path, "t.csv", content, columns={"text": column})
    assert get_column(table)[0] == first_text and len(table) == content.count("\n")


def test_a_form_question_is_a_header(tmp_path):
    question = "What did you see? Paste the message here"
    with pytest.raises(AmbiguousTableError) as raised:
        open_table(tmp_path, "t.csv", f"Timestamp,{question}\n2024-02-01 10:00,{SHARK}\n")
    assert raised.value.choices == ["Timestamp", question]


def test_rounded_ids_are_reported(tmp_path):
    tables = [
        Table(
            write_workbook(tmp_path / "t.xlsx", Posts=[["id", "text"], [1.58000123456789e18, "a"]])
        ),
        open_table(tmp_path, "t.csv", "id,text\n1.58E+18,a"),
        open_table(tmp_path, "t.jsonl", '{"id": 1.5800012345678912e+18, "text": "a"}'),
    ]
    for table in tables:
        assert "may have rounded the long numbers in 'id'" in table.notes[0]
    assert not open_table(tmp_path, "t.jsonl", '{"id": 1580001234567891238, "text": "a"}').notes


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory limit")
def test_a_stray_cell_is_refused_unless_its_sheet_is_unread(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Posts").write_column("A1", ["text", SHARK])
        scratch = book.add_worksheet()
        scratch.write("A1", "x")
        scratch.write("ALL100000", "x")
    with pytest.raises(InputError, match="stray cell"):
        Table(tmp_path / "t.xlsx")
    assert get_column(Table(tmp_path / "t.xlsx", TableOptions(sheet="Posts"))) == [SHARK]


def test_extra_cells_are_those_without_a_role(tmp_path):
    table = open_table(tmp_path, "t.csv", "claim,checked_by,desk,empty\nA claim,Editor A,North,")
    (row,) = table
    assert table.get_text(row, "reviewer") == "Editor A"
    assert table.get_extra_cells(row, ["claim", "reviewer"]) == {"desk": "North"}
