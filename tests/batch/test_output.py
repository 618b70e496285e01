import errno
import json
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from gramufen.storage import WriteError, lock_output, write_atomically
from tests.batch.conftest import read_rows

ID = "324597532548276224"
FORMATS = ["out.csv", "out.tsv", "out.jsonl", "out.xlsx", "out.parquet"]


def test_text_stays_text_in_every_format(run_score):
    texts = [f"{mark}shark" for mark in ["=", "+", "-", "@", "\r", "\n", "\t", " =", *"＝＋－＠"]]
    lines = ["id,text,change", *(f'{ID},"{text}",-1.5' for text in texts)]
    written = [(row["text"], row["change"]) for row in read_rows(run_score(lines))]
    assert written == [(f"'{text}", "-1.5") for text in texts]
    cells = list(openpyxl.load_workbook(run_score(lines, "out.xlsx")).active)[1]
    assert [(cell.value, cell.data_type) for cell in cells[:2]] == [(ID, "s"), (texts[0], "s")]
    records = pyarrow.parquet.read_table(run_score(lines, "out.parquet")).to_pylist()
    json_lines = run_score(lines, "out.jsonl").read_text(encoding="utf-8").splitlines()
    assert records == list(map(json.loads, json_lines))
    assert [record["text"] for record in records] == texts


def test_a_workbook_s_cells_come_back_as_they_were(run_score, tmp_path):
    timestamp, markup = datetime(2024, 2, 1, 9, 30), "<r>a & b</r>"
    with xlsxwriter.Workbook(tmp_path / "in.xlsx", {"default_date_format": "d/m/yy h:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "posted", "shares", "seen", "code", "zip", "link", "xml"])
        sheet.write_row(1, 0, ["shark", timestamp, 12, True, "007"])
        sheet.write(1, 5, 2134, book.add_format({"num_format": "00000"}))
        sheet.write_url(1, 6, "https://example.org/1#top", string="open")
        sheet.write_url(1, 8, "external:photos/a.jpg", string="photo")
        sheet.write_rich_string(1, 7, "<", "r", markup[2:])
    cells = list(openpyxl.load_workbook(run_score(tmp_path / "in.xlsx", "out.xlsx")).active)[1]
    values = [cell.value for cell in cells[:8]]
    assert values == ["shark", timestamp, 12, True, "007", "02134", "open", markup]
    assert (cells[6].hyperlink.target, cells[6].hyperlink.location) == (
        "https://example.org/1",
        "top",
    )
    assert cells[8].hyperlink.target.replace("\\", "/") == "photos/a.jpg"


def test_typed_and_nested_cells_come_back_as_they_were(run_score, tmp_path):
    record = {"text": "shark", "id": int(ID), "user": {"tags": ["a"]}}
    (tmp_path / "in.jsonl").write_text(json.dumps(record))
    assert (
        json.loads(run_score(tmp_path / "in.jsonl", "out.jsonl").read_text()).items()
        >= record.items()
    )
    record["day"] = date(2024, 2, 1)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), tmp_path / "in.parquet")
    (written,) = pyarrow.parquet.read_table(
        run_score(tmp_path / "in.parquet", "o.parquet")
    ).to_pylist()
    assert written.items() >= record.items()


def test_a_cell_too_long_for_excel_carries_on(run_score, capsys):
    emoji = "😂" * 20_000
    book = openpyxl.load_workbook(run_score(["text,extra", f"shark,{emoji}"], "out.xlsx"))
    first, (address, rest) = book["Results"]["B2"].value, list(book["Continued"].values)[1]
    assert len(first.encode("utf-16-le")) // 2 == 32_766
    assert (address, first + rest) == ("B2", emoji) and "Continued" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("out", "cause"),
    [("in.csv", "replace your data"), ("o.doc", "must end"), ("in.csv/o.csv", "a file stands")],
)
def test_a_bad_destination_is_refused(run_score, out, cause):
    with pytest.raises(SystemExit, match=cause):
        run_score(["text", "shark"], out, "--overwrite")


@pytest.mark.parametrize("out", FORMATS)
def test_only_this_table_s_results_are_replaced_unasked(run_score, tmp_path, out):
    (tmp_path / out).write_text("My thesis")
    with pytest.raises(SystemExit, match="--overwrite"):
        run_score(["text", "=shark"], out)
    assert (tmp_path / out).read_text() == "My thesis"
    run_score(["text", "=shark"], out, "--overwrite")
    run_score(["text", "=shark", "a new row"], out)
    with pytest.raises(SystemExit, match="--overwrite"):
        run_score(["text", "another table"], out)


def add_note(book):
    book.active["Z2"] = "Called the council"


def add_sheet(book):
    book.create_sheet("Review")["A1"] = "Second reading"


def correct_label(book):
    book.active["B2"] = "true claim"


@pytest.mark.parametrize("edit", [add_note, add_sheet, correct_label])
def test_an_edited_workbook_is_not_replaced(run_score, edit):
    path = run_score(["text", "shark"], "out.xlsx")
    edit(book := openpyxl.load_workbook(path))
    book.save(path)
    edited_content = path.read_bytes()
    with pytest.raises(SystemExit, match="edited.*--overwrite"):
        run_score(["text", "shark"], "out.xlsx")
    assert path.read_bytes() == edited_content


def test_an_edit_during_the_run_loses_neither_notes_nor_results(run_score, scripted_detector):
    path = run_score(["text", "shark"])
    edited_content = path.read_bytes().rstrip() + b"My note\r\n"
    scripted_detector.on_predict = lambda: path.write_bytes(edited_content)
    with pytest.raises(SystemExit, match="edited"):
        run_score(["text", "shark"])
    assert path.read_bytes() == edited_content
    run_score(["text", "shark"], "out.csv", "--overwrite")
    assert scripted_detector.scored_texts == ["shark"] * 2


def test_two_runs_cannot_share_an_output(run_score, tmp_path):
    with lock_output(tmp_path / "out.csv"), pytest.raises(SystemExit, match="Another run"):
        run_score(["text", "shark"])
    assert read_rows(run_score(["text", "shark"]))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("out", FORMATS)
def test_a_full_disk_is_named_and_loses_no_work(run_score, tmp_path, monkeypatch, out):
    monkeypatch.setattr("gramufen.storage.secrets.token_hex", lambda size: "temporary")
    (tmp_path / f".temporary.{out}").symlink_to("/dev/full")
    with pytest.raises(SystemExit, match=f"{out} cannot be written: the disk is full"):
        run_score(["text", "shark"], out)
    (partial_output,) = tmp_path.glob("out.partial-*.csv")
    assert read_rows(partial_output)[0]["p_fake"] and not (tmp_path / out).exists()


@pytest.mark.parametrize("code", [errno.EACCES, errno.EROFS])
def test_a_read_only_directory_is_named(tmp_path, code):
    with (
        pytest.raises(WriteError, match="read-only"),
        write_atomically(tmp_path / "out.csv") as temporary,
    ):
        raise OSError(code, "No", str(temporary))
