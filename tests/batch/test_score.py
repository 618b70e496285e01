import os
import time

import pytest
from PIL import Image

from gramufen import CheckpointError, Detector, cli
from gramufen.batch.results import ADDED_COLUMNS
from tests.batch.conftest import SMALL_CHECKPOINT, read_rows
from tests.videos import encode_video, generate_clip

ID = "324597532548276224"


def test_rows_keep_their_order_and_columns(tmp_path, empty_archive):
    Image.radial_gradient("L").save(tmp_path / "a.png")
    Image.linear_gradient("L").save(tmp_path / "b.png")
    (tmp_path / "clip.mp4").write_bytes(encode_video(generate_clip(0)))
    lines = [
        "id,Text,image,error",
        f"{ID},shark ghost miracle today,a.png; b.png,mine",
        "2,council meeting,gone.png,",
        "3,,,",
        "4,people in the street,clip.mp4,",
        "005,council traffic reports today,https://example.org/a.jpg,",
    ]
    table, out = tmp_path / "in.csv", tmp_path / "out.csv"
    table.write_text("\n".join(lines))
    options = ["--model", SMALL_CHECKPOINT, "--archive", empty_archive]
    cli.main(["score", *map(str, [table, "-o", out, *options])])

    first, missing, blank, video, last = read_rows(out)
    assert list(first) == ["id", "Text", "image", "error_4", *ADDED_COLUMNS]
    assert (first["id"], first["error_4"], last["id"]) == (ID, "mine", "005")
    detector = Detector.load(SMALL_CHECKPOINT, archive=False)
    expected = detector.predict(first["Text"], [tmp_path / "a.png", tmp_path / "b.png"])
    assert float(first["p_fake_image"]) == pytest.approx(expected.p_fake_image, abs=0.002)
    assert "no image 'gone.png'" in missing["error"] and not missing["p_fake"] and blank["error"]
    assert video["p_fake_image"] and not video["error"]
    assert last["p_fake_text"] and not last["p_fake_image"] and "only an address" in last["notes"]
    assert {path.name for path in tmp_path.glob("*.csv*")} == {"in.csv", "out.csv"}


def test_no_row_stops_the_others(run_score, scripted_detector):
    scripted_detector.failures["crash"] = ZeroDivisionError("odd metadata")
    lines = ["text,id", "shark,1", "crash,2", "unusable,3", '"open,4', "a,b,c", "bridge,6"]
    first, crash, unusable, unpaired, wide, last = read_rows(run_score(lines))
    assert (first["label_predicted"], last["label_predicted"]) == ("fake", "real")
    assert "odd metadata" in crash["error"] and unusable["error"] == "Unusable."
    assert "quotation marks" in unpaired["error"] and "more cells" in wide["error"]


def test_a_model_that_cannot_load_is_not_a_bad_row(run_score, scripted_detector):
    scripted_detector.failures["shark"] = CheckpointError("No backbone.")
    with pytest.raises(SystemExit, match="No backbone"):
        run_score(["text", "shark"])


def test_assessment_leads_the_output_and_the_summary(run_score, capsys):
    lines = ["text", "bridge", "unusable", "shark", "debunked"]
    first, *_ = read_rows(run_score(lines, "out.csv", "--sort"))
    assert list(first.items())[:3] == [
        ("text", "debunked"),
        ("assessment", "false claim"),
        ("checked_claim", "Sharks swim on motorways."),
    ]
    assert first["fact_check"] == "Rated False. https://example.org/check"
    assert "A new kind." in first["notes"] and first["image_text"] == "debunked"
    assert capsys.readouterr().out.startswith(
        "4 rows: 1 false claim, 2 no evidence, 1 with an error."
    )


def test_sort_keeps_clusters_together_and_ranks_new_claims(run_score):
    expected = [
        *["moon debunked", "moon again"],  # An objection, with the rest of its cluster.
        *["pier shark 1", "pier shark 2", "harbour shark", "hello"],  # New posts.
        "unusable",
        "shark confirmed",
    ]
    lines = ["text", *(expected[index] for index in [5, 7, 2, 6, 1, 4, 0, 3])]
    rows = read_rows(run_score(lines, "out.csv", "--sort", "--batch-size=3"))
    assert [row["text"] for row in rows] == expected
    assert [row["queue_rank"] for row in rows] == list("12345678")
    assert [row["cluster_size"] for row in rows] == list("22221111")
    assert [row["cluster_id"] for row in rows] == list("55336142")


def test_identical_posts_are_scored_once(run_score, scripted_detector):
    rows = read_rows(run_score(["text", "shark", "bridge", "shark"]))
    assert scripted_detector.scored_texts == ["shark", "bridge"]
    assert [row["p_fake"] for row in rows] == ["0.9", "0.1", "0.9"]


def test_a_lone_surrogate_stops_no_row(run_score, tmp_path):
    (tmp_path / "in.jsonl").write_text(
        '{"text": "shark \\ud83d"}\n{"text": "a", "image": "\\ud83d"}'
    )
    first, second = read_rows(run_score(tmp_path / "in.jsonl"))
    assert first["p_fake"] and "no image" in second["error"]


def test_an_interrupted_run_resumes_and_retries_what_failed(run_score, scripted_detector, tmp_path):
    texts = [
        "@shark",
        "'quoted",
        "debunked",
        "late",
        "swapped",
        "bridge",
        "cut",
        "stop",
        "bridge end",
    ]
    images = {"late": "late.jpg", "swapped": "swapped.jpg"}
    lines = ["text,image", *(f"{text},{images.get(text, '')}" for text in texts)]
    (tmp_path / "swapped.jpg").write_text("first")
    scripted_detector.failures["stop"] = KeyboardInterrupt()
    with pytest.raises(SystemExit, match="resumes"):
        run_score(lines, "out.csv", "--batch-size=1")
    (partial_output,) = tmp_path.glob("out.partial-*.csv")
    has_error = [bool(row["error"]) for row in read_rows(partial_output)]
    assert has_error == [False] * 3 + [True] + [False] * 3

    (journal,) = tmp_path.glob(".out.partial-*.arrows")
    journal.write_bytes(journal.read_bytes()[:-3])  # As if killed while writing a batch.
    os.utime(tmp_path / "swapped.jpg", (time.time() + 9,) * 2)
    (tmp_path / "late.jpg").touch()
    scripted_detector.failures.clear()
    scripted_detector.scored_texts.clear()
    resumed = read_rows(run_score(lines))
    assert scripted_detector.scored_texts == ["late", "swapped", "cut", "stop", "bridge end"]
    assert resumed == read_rows(run_score(lines, "whole.csv"))
    assert resumed[-1]["cluster_size"] == "2"
    assert not list(tmp_path.glob("*partial*"))


def test_saving_the_table_during_a_run_shifts_no_result(
    run_score, scripted_detector, tmp_path, capsys
):
    lines = [
        "text",
        *(f"{word} {index} {'x' * 9000}" for index, word in enumerate(["shark", "a"] * 3)),
    ]
    new_content = "\n".join(["text", "a new row", *lines[1:]])
    scripted_detector.on_predict = lambda: (tmp_path / "in.csv").write_text(new_content)
    rows = read_rows(run_score(lines, "out.csv", "--batch-size=1"))
    assert [row["text"] for row in rows] == lines[1:]
    assert [row["label_predicted"] for row in rows] == ["fake", "real"] * 3
    assert "in.csv changed during the run" in capsys.readouterr().out


def test_metrics_name_what_they_count_and_leave_out(run_score, capsys):
    lines = ["text,rating", "shark,False", "shark,Pants on Fire", "bridge,Mostly True"]
    run_score([*lines, "bridge,Half True", "storm,Half True", "rain,", "unusable,False"])
    output = capsys.readouterr().out
    assert "labels of 3 rows: accuracy 1.000" in output and "macro F1 1.000" in output
    assert "Counted as fake: 'False' (1), 'Pants on Fire' (1)." in output
    assert "neither fake nor real: 'Half True' (2)." in output
    assert "without a label: 1." in output and "not scored: 1." in output


def test_one_class_has_no_macro_f1(run_score, capsys):
    run_score(["text,label", "shark,fake"])
    output = capsys.readouterr().out
    assert "macro F1 0." not in output and "macro F1 1." not in output and "one class" in output


def test_ambiguous_labels_still_get_scores(run_score, capsys):
    lines = ["text,label", "shark,1", "council,0"]
    assert read_rows(run_score(lines))[0]["p_fake"]
    assert "--fake-label" in capsys.readouterr().out
    run_score(lines, "out.csv", "--fake-label", "0")
    assert "accuracy 0.000" in capsys.readouterr().out


def test_an_ambiguous_column_is_named_with_an_option(run_score):
    lines = ["tweet;caption", "bridge;shark"]
    with pytest.raises(SystemExit, match="--column text=NAME: 'tweet', 'caption'"):
        run_score(lines)
    assert read_rows(run_score(lines, "out.csv", "--column", "text=caption"))[0]["p_fake"] == "0.9"
