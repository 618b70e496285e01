import csv
import json
import random
import re
import shlex
import shutil

import pytest
from huggingface_hub import ModelCard

from gramufen import Detector
from gramufen.classifier.checkpoint import load_checkpoint
from gramufen.classifier.prediction import build_prediction
from gramufen.preprocessing.tokens import tokenize_text
from tests import synthetic
from tests.conftest import run_training, to_set_flags
from train import sizing
from train.data.example import Example
from train.recipe import load_recipe

SHORT_RUN_FLAGS = to_set_flags(
    {"validation.fold_count": 2, "validation.folds": [1, 2], "text.epochs": 12}
)
SWAPPED = {"fake": "real", "real": "fake"}


def write_table(path, get_side, photos=False, count=60):
    """`get_side(label)` is the side that a post with this label is worded and coloured as."""
    rng = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "Body", "image", "label", "event"])
        for number, label in enumerate(["fake", "real"] * (count // 2)):
            side, image = get_side(label), f"{number}.png" if photos else ""
            if photos:
                synthetic.generate_photo(side, rng).save(path.parent / image)
            text = synthetic.generate_text(side, rng)
            writer.writerow([f"={number}+", text, image, int(label == "fake"), number // 4])
    return "--data", path, "--fake-label", 1, "--column", "text=Body"


def read_metrics(directory, name):
    return json.loads((directory / "metrics.json").read_bytes())[name]


def read_card(directory):
    return (directory / "README.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def swapped(tiny, tmp_path_factory):
    """A run from `tiny` on a table whose words mean the opposite of what `tiny` learned."""
    directory = tmp_path_factory.mktemp("own")
    table = write_table(directory / "新闻 (final): v2.csv", SWAPPED.get)
    settings = {f"text.parts.{part}.lr": 0.02 for part in ("text_encoder", "text_head")}
    settings["text.epochs"] = 40
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        run_training(*table, "--from", tiny, *SHORT_RUN_FLAGS, *to_set_flags(settings))
    return table, directory / "runs/新闻 (final): v2"


def test_a_run_beats_a_start_that_is_wrong_and_says_how_it_stands(swapped):
    _, out = swapped
    start, tf_idf = read_metrics(out, f"{out.name}-validation")["compared"].values()
    assert start["posts"] == tf_idf["posts"] == 60
    assert start["auc"]["ours"] > 0.95 and start["auc"]["theirs"] < 0.05
    assert "is better than its start (twitter)" in read_card(out)
    assert re.search("no better[^.]* than TF-IDF", read_card(out))


def test_the_rates_decay_to_nothing(swapped):
    history = json.loads((swapped[1] / "run.json").read_bytes())["history"]["1"]["text"]
    scales = [epoch["lr_scale"] for epoch in history]
    assert scales == sorted(set(scales), reverse=True) and scales[-1] < 0.15


def test_the_name_and_card_describe_the_run_and_its_command_repeats_it(swapped, monkeypatch):
    _, out = swapped
    checkpoint = load_checkpoint(out)
    assert checkpoint.manifest.name == out.name
    assert checkpoint.manifest.model.image_backbone is None
    assert ModelCard(read_card(out)).data.model_name == "gramufen-final-v2"
    assert "started from the checkpoint `twitter`" in read_card(
        out
    ) and "MediaEval" not in read_card(out)
    command = re.search(r"```sh\npython train/run.py (.*)\n", read_card(out))[1]
    monkeypatch.chdir(out.parents[1])
    run_training(*shlex.split(command), "--out", "again")
    assert load_checkpoint(out.parents[1] / "again").version == checkpoint.version


def test_a_run_starts_from_its_checkpoints_weights_and_uses_photos(tiny, tmp_path):
    table = write_table(tmp_path / "mine.csv", str, photos=True, count=24)
    frozen = {f"{stage}.epochs": 1 for stage in ("text", "image", "joint")}
    frozen["text.parts.text_encoder.lr"] = 1e-9
    run_training(
        *table, "--from", tiny, *SHORT_RUN_FLAGS, *to_set_flags(frozen), "--out", tmp_path / "out"
    )
    before, after = (load_checkpoint(f).predictor.network for f in (tiny, tmp_path / "out"))
    assert before.text_encoder.lstm.weight_hh_l0.equal(after.text_encoder.lstm.weight_hh_l0)
    assert not before.image_head.weight.equal(after.image_head.weight)
    run_training("evaluate", tiny, *table, "--json", tmp_path / "start.json")
    alone = json.loads((tmp_path / "start.json").read_bytes())["mine"]
    start, _ = read_metrics(tmp_path / "out", "mine-validation")["compared"].values()
    assert start["accuracy"]["theirs"] == alone["accuracy"]


def test_noise_gets_no_label(tiny, tmp_path, caplog):
    rng = random.Random(1)
    table = write_table(tmp_path / "noise.csv", lambda _: rng.choice(["fake", "real"]))
    run_training(*table, "--from", tiny, *SHORT_RUN_FLAGS, "--out", tmp_path / "out")
    assert "no better than chance" in caplog.text
    assert read_metrics(tmp_path / "out", "noise-validation")["answered"]["share"] == 0
    detector = Detector.load(tmp_path / "out", fast=False, archive=False)
    for side in ["fake", "real"] * 5:
        verdict = detector.predict(synthetic.generate_text(side, rng))
        assert verdict.label == "unsure" and abs(verdict.p_fake - 0.5) < 0.2


def test_a_script_that_the_table_lacks_is_unsure(swapped):
    calibration = load_checkpoint(swapped[1]).manifest.calibration
    signals = {"text": 9.0, "text_typicality": 1.0}
    for text, label in ("a shark in the city", "fake"), ("今天 城市 有 一条 鲨鱼", "unsure"):
        tokens = tokenize_text(text)
        scored = build_prediction(signals, tokens, len(tokens), calibration)
        assert scored.label == label and (scored.p_fake == 0.5) == (label == "unsure")


def test_a_start_is_neither_overwritten_nor_reshaped(swapped, tiny, tmp_path):
    table, _ = swapped
    start = shutil.copytree(tiny, tmp_path / "start")
    with pytest.raises(SystemExit, match="starts from"):
        run_training(*table, "--from", start, "--out", start)
    with pytest.raises(SystemExit, match="--from none"):
        run_training(
            *table, "--from", start, "--set", "model.lstm_size=8", "--out", tmp_path / "out"
        )


def test_a_table_starts_from_the_shipped_checkpoint_unless_told(swapped, tmp_path):
    table, _ = swapped
    assert load_recipe("own").start == "default"
    small = to_set_flags({"model.text_backbone": "null", "model.word_size": 8, "text.epochs": 1})
    run_training(*table, *SHORT_RUN_FLAGS, *small, "--from", "none", "--out", tmp_path)
    assert load_recipe(str(tmp_path / "recipe.json")).start is None
    assert list(read_metrics(tmp_path, "新闻 (final): v2-validation")["compared"]) == ["TF-IDF"]


@pytest.mark.parametrize("count", [100, 1_000, 10_000, 100_000])
def test_settings_follow_the_size(count):
    recipe = load_recipe("own").override(
        sizing.derive_settings([Example("", "", "fake", "train")] * count)
    )
    steps = recipe.text.epochs * count / recipe.text.batch_size
    assert 300 <= steps <= 5_000
    held_out = count * len(recipe.validation.folds) / recipe.validation.fold_count
    assert min(count, 500) <= held_out <= 10_000


def test_evaluate_writes_predictions_and_compares_two_checkpoints(swapped, tiny, tmp_path, capsys):
    table, out = swapped
    path = tmp_path / "predictions.csv"
    for _ in range(2):
        run_training(
            "evaluate", tiny, out, *table, "--predictions", path, "--json", tmp_path / "m.json"
        )
    assert "clearly worse" in capsys.readouterr().out
    (compared,) = json.loads((tmp_path / "m.json").read_bytes())[out.name]["compared"].values()
    assert compared["auc"]["interval"][1] < -0.8
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == [f"'={number}+" for number in range(60)]
    right = [(float(row["p_fake_other"]) >= 0.5) == (row["label"] == "fake") for row in rows]
    assert sum(right) / 60 == pytest.approx(compared["accuracy"]["theirs"], abs=1e-4)
    with pytest.raises(SystemExit, match="other than predictions"):
        run_training("evaluate", tiny, *table, "--predictions", table[1])
