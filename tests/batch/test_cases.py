"""Synthetic files in the layouts of real tools, each through `gramufen score`."""

import sys
from pathlib import Path

import pytest

from gramufen import Detector, cli
from gramufen.batch.engine import LocalEngine
from gramufen.batch.job import ScoringJob
from gramufen.inputs.tables.options import TableOptions
from gramufen.inputs.tables.table import Table
from gramufen.preprocessing.tokens import tokenize_text
from tests.batch.conftest import SMALL_CHECKPOINT, read_rows
from tests.inputs.tables.helpers import SHARK, get_column, write_csv

CASES = Path(__file__).parent / "cases"
FOUR_TEXTS = [
    "Shark on the motorway today",
    "Council opens a new bridge",
    "Giant moon over the city",
    "Storm closes the old harbour",
]
EXPECTED_TEXTS = {
    "header_stolen.csv": FOUR_TEXTS,
    "excel_ja_cp932.csv": ["高速道路をサメが泳いでいる", "市は新しい橋を開通した"],
    "excel_tw_cp950.csv": ["鯊魚在高速公路上游泳", "市政府今天開通新橋"],
    "excel_mac_mac_roman.csv": [
        "Un requin nage sur l’autoroute inondée",
        "Le maire a inauguré le pont à Orléans",
    ],
    "excel_ru_cp1251.csv": [
        "Акула плывёт по затопленной трассе",
        "Власти открыли новый мост в городе",
        "Шторм закрыл порт, сообщает полиция",
    ],
    "crlf_cell.xlsx": ["A shark swims\r\non the motorway"],
    "x_archive.jsonl": [SHARK],
    "telegram.jsonl": ["Shark swims on the motorway"],
    "zeeschuimer.ndjson": [SHARK],
    "apify.json": [SHARK],
    "apify_oneline.jsonl": [SHARK],
    "apify_tweets.csv": [SHARK],
    "4cat_twitter.csv": [SHARK],
    "imagelist.jsonl": [SHARK, SHARK],
    "crowdtangle_ig.csv": [SHARK],
    "claim_headline.csv": [SHARK],
    "retweet.jsonl": [
        "A neighbour who works for the council told me this at the school gate this morning, and "
        "nobody in the press is willing to print a word of it. The city will shut off all tap "
        "water for three weeks starting on Friday",
        "The library stays open late on Thursdays",
    ],
    "meta_export.json": ["每天喝热柠檬水可以杀死所有癌细胞", "明天下午三点在图书馆见面"],
    "chat_export.txt": [
        "Good morning, everyone",
        "Bananas sold this month have been injected with a flesh-eating virus",
        "Where did you read that, please",
    ],
    "url_and_link.csv": [""],
    "codebook.xlsx": [SHARK],
    "insert_image.xlsx": [SHARK],
    "embed_image.xlsx": [SHARK],
}
EXPECTED_NOTES = {
    "4cat_twitter.csv": "only an address",
    "crowdtangle_ig.csv": "only an address",
    "imagelist.jsonl": "names no photo",
    "insert_image.xlsx": "Pictures inside a workbook aren't read",
    "embed_image.xlsx": "Pictures inside a workbook aren't read",
}


@pytest.mark.parametrize("name", EXPECTED_TEXTS)
def test_the_posts_are_scored_as_written(run_score, scripted_detector, tmp_path, name):
    (tmp_path / "photos").mkdir()
    for photo in "a.jpg", "coffee.jpg", "photos/p1.jpg":
        (tmp_path / photo).touch()
    scored = read_rows(run_score(CASES / name, "out.csv", "--images", str(tmp_path)))
    assert scripted_detector.scored_texts == EXPECTED_TEXTS[name]
    assert not any(row["error"] for row in scored)
    assert (
        EXPECTED_NOTES[name] in scored[-1]["notes"]
        if name in EXPECTED_NOTES
        else not scored[-1]["notes"]
    )


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx", "out.jsonl"])
@pytest.mark.parametrize("name", ["zeeschuimer.ndjson", "crlf_cell.xlsx", "apify_tweets.csv"])
def test_a_second_run_knows_the_first_one_s_output(run_score, scripted_detector, name, out):
    run_score(CASES / name, out)
    run_score(CASES / name, out)
    assert scripted_detector.scored_texts == EXPECTED_TEXTS[name] * 2


@pytest.mark.parametrize(
    ("name", "cause", "option", "first", "count"),
    [
        ("utf8_cut_emoji.csv", "cut short", "--encoding=utf-8", "It’s a café in Genève", 6),
        ("tsv_quotes.tsv", "quoting .* is ambiguous", "--quotes=text", '"We are safe', 4),
    ],
)
def test_an_ambiguous_file_is_settled_by_an_option(
    run_score, scripted_detector, name, cause, option, first, count
):
    with pytest.raises(SystemExit, match=f"{cause}.*{option.partition('=')[0]}"):
        run_score(CASES / name)
    path = run_score(CASES / name, "out.csv", option)
    assert (scripted_detector.scored_texts[0], len(read_rows(path))) == (first, count)


def test_a_long_id_in_a_number_cell_keeps_its_digits(run_score, capsys):
    (row,) = read_rows(run_score(CASES / "numeric_ids.xlsx"))
    assert row["id"] == "1580001234567891238" and "rounded" not in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory limit")
def test_a_stray_cell_is_refused(run_score):
    with pytest.raises(SystemExit, match="stray cell"):
        run_score(CASES / "stray_cell.xlsx")


def test_only_the_handle_of_a_mention_is_dropped():
    words = [
        "".join(tokenize_text(text).words) for text in get_column(Table(CASES / "cjk_mention.csv"))
    ]
    assert words[0] == "今天凌晨北京发生强烈地震请大家转发"
    assert words[1].startswith("紧急自来水有毒千万不要喝")


def test_every_usual_rating_is_counted(run_score, capsys):
    run_score(CASES / "politifact.csv")
    output = capsys.readouterr().out
    assert "labels of 5 rows" in output
    assert "as fake: 'False' (1), 'Pants on Fire' (1), 'Misleading' (1)." in output


def test_a_rating_is_kept_as_written_and_never_becomes_real():
    table = Table(CASES / "ratings.csv", TableOptions(fake_labels=("False",)))
    assert table.map_labels() == {"False": "fake", "Pants on Fire": "fake"}


def test_the_question_about_true_and_false_is_neutral(run_score, capsys):
    run_score(CASES / "true_false.csv")
    assert "--fake-label VALUE: 'False', 'True'." in capsys.readouterr().out


def test_odd_metadata_stops_no_row(tmp_path, empty_archive):
    images, out = CASES.parents[1] / "inputs/photos", tmp_path / "out.csv"
    options = ["--images", images, "--model", SMALL_CHECKPOINT, "--archive", empty_archive]
    cli.main(["score", *map(str, [CASES / "exif_row.csv", "-o", out, *options])])
    assert [bool(row["p_fake"]) for row in read_rows(out)] == [True] * 3


def test_each_export_finds_its_fact_check(tmp_path):
    claims = {
        "retweet.jsonl": (
            0,
            "The city will shut off all tap water for three weeks starting on Friday",
        ),
        "meta_export.json": (0, EXPECTED_TEXTS["meta_export.json"][0]),
        "chat_export.txt": (1, EXPECTED_TEXTS["chat_export.txt"][1]),
    }
    write_csv(
        tmp_path / "checks.csv",
        [["claim", "rating"], *([claim, "False"] for _, claim in claims.values())],
    )
    archive = f"--archive={tmp_path / 'desk.sqlite'}"
    cli.main(["archive", "add", str(tmp_path / "checks.csv"), archive])
    detector = Detector.load(SMALL_CHECKPOINT, archive=tmp_path / "desk.sqlite")
    for name, (index, claim) in claims.items():
        job = ScoringJob(Table(CASES / name), CASES, tmp_path / "out.csv", overwrite=False)
        results = job.score(LocalEngine(detector)).to_pylist()
        assert (results[index]["checked_claim"], results[index]["queue_rank"]) == (claim, 1)
        assert [result["priority"] for result in results].count(1) == 1
