import json
import random
import shutil
import socket
import sys

import numpy as np
import optuna
import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file

from gramufen import Detector
from gramufen.classifier.checkpoint import load_checkpoint
from tests import synthetic
from tests.conftest import (
    ONE_EPOCH_SETTINGS,
    ROOT,
    SMALL_MODEL_SETTINGS,
    run_python,
    run_training,
    to_set_flags,
)
from train.data.source import Source
from train.experiment import Experiment
from train.fit import loop
from train.fit.folds import cross_validate
from train.recipe import load_recipe
from train.report.evaluation import predict_fold


def read_weights(directory):
    return (directory / "model.safetensors").read_bytes()


def read_metrics(directory):
    return json.loads((directory / "metrics.json").read_bytes())


def test_the_script_learns_a_planted_signal_in_each_modality(tiny_detector):
    rng = random.Random(7)
    for label in ["fake", "real"] * 3:
        text, image = synthetic.generate_text(label, rng), synthetic.generate_photo(label, rng)
        for pair in (text, None), (None, image), (text, image):
            assert abs(tiny_detector.predict(*pair).p_fake - (label == "fake")) < 0.4


def test_a_run_reports_and_saves_everything(tiny):
    log = (tiny.parents[1] / "log.txt").read_text(encoding="utf-8")
    assert "kept 32 fake, 32 real" in log and "dropped (no image file) 1 fake" in log
    assert read_metrics(tiny)["mediaeval2016-test"]["posts"] == 12
    assert {path.stem for path in tiny.glob("charts/*.png")} == {
        "learning-curves",
        "lengths",
        "confusion",
        "reliability",
    }
    assert "AI-generated images are untested" in (tiny / "README.md").read_text(encoding="utf-8")
    assert load_recipe(str(tiny / "recipe.json")).model.lstm_size == 16
    assert list(tiny.parent.iterdir()) == [tiny]


def assert_trainer_and_detector_agree(directory, data, work_directory):
    recipe = load_recipe(str(directory / "recipe.json"))
    experiment = Experiment(
        recipe, Source(data).read_corpora(recipe.corpora, True), torch.device("cpu")
    )
    _, (fold,) = cross_validate(recipe, experiment.store, experiment.splits, work_directory)
    detector = Detector.load(directory, device="cpu", fast=False)
    for post, theirs in predict_fold(fold, detector.calibration):
        ours = detector.predict(post.text, post.image)
        for name in "p_fake", "p_fake_text", "p_fake_image", "p_fake_uncalibrated":
            assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=0.01)


def test_the_trainer_and_the_detector_agree(tiny, corpora, tmp_path):
    assert_trainer_and_detector_agree(tiny, corpora, tmp_path)


# The model-written corpora are slow to encode, so only the smaller two are included.
DEFAULT_TEST_CORPORA = [
    name
    for name in load_recipe("default").corpora
    if name not in ("synthetic-posts", "synthetic-subjects")
]


@pytest.fixture(scope="module")
def default_runs(transformers, tmp_path_factory):
    """The default recipe on tiny backbones, with the test labels as they are and flipped."""
    settings = (
        SMALL_MODEL_SETTINGS
        | ONE_EPOCH_SETTINGS
        | {
            "model.text_backbone": json.dumps({"id": str(transformers[1])}),
            "validation.without_graph": "false",
            "corpora": json.dumps(DEFAULT_TEST_CORPORA),
        }
    )
    runs = []
    for flipped in False, True:
        data = synthetic.write_corpora(tmp_path_factory.mktemp("data"), flipped)
        arguments = ["--data", data, "--image-backbone", transformers[0], *to_set_flags(settings)]
        run_training(*arguments, "--out", data / "out")
        runs.append((arguments, data / "out"))
    return runs


def test_scrambled_test_labels_change_no_weight_of_the_default(default_runs):
    (_, a), (_, b) = default_runs
    assert load_checkpoint(a).version == load_checkpoint(b).version
    for name in "mediaeval2016-test", "weibo-test":
        assert read_metrics(a)[name]["auc"] == pytest.approx(
            1 - read_metrics(b)[name]["auc"], abs=1e-4
        )
    assert read_metrics(a)["mediaeval2016-test"]["auc"] != 0.5


def test_the_default_recipe_agrees_with_the_detector(default_runs, tmp_path):
    arguments, first = default_runs[0]
    settings = {"validation.refit": "false", "validation.without_graph": "true"}
    run_training(*arguments, *to_set_flags(settings), "--no-test", "--out", tmp_path / "out")
    metrics = read_metrics(tmp_path / "out")["weibo-validation"]
    assert metrics["linear_probe"] > 0.8 and "without_graph" in metrics
    assert_trainer_and_detector_agree(tmp_path / "out", first.parent, tmp_path / "work")


def train_paper(recipe, data, backbone, out, *options):
    paths = "--data", data, "--image-backbone", backbone, "--out", out
    run_training(
        "--recipe",
        recipe,
        *paths,
        *to_set_flags(SMALL_MODEL_SETTINGS | ONE_EPOCH_SETTINGS),
        *options,
    )


def test_twitter_paper_reads_a_word2vec_file_and_tunes_the_backbone(corpora, resnet, tmp_path):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(8)
    vectors.add_vectors(["Shark", "council", "unseen", "New_York"], np.eye(4, 8))
    vectors.save_word2vec_format(str(tmp_path / "vectors.bin.gz"), binary=True)
    few = {"image.posts_per_image": 1, "joint.posts_per_image": 1}
    options = "--word-vectors", tmp_path / "vectors.bin.gz", *to_set_flags(few)
    train_paper("twitter-paper", corpora, resnet, tmp_path / "out", *options)
    checkpoint = load_checkpoint(tmp_path / "out")
    assert set(checkpoint.vocabulary) == {"shark", "council", "unseen"}
    row = checkpoint.predictor.network.text_encoder.embedding.weight[
        1 + checkpoint.vocabulary.index("shark")
    ]
    assert row.tolist() == np.eye(8)[0].tolist()
    before, after = (
        load_file(f / "model.safetensors")["conv1.weight"]
        for f in (resnet, tmp_path / "out/backbone")
    )
    assert not torch.equal(before.half(), after)


def test_without_gensim_word2vec_names_the_command_that_installs_it(
    twitter_arguments, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(SystemExit, match="need gensim.*run train"):
        run_training(*twitter_arguments, "--set", "words.vectors=word2vec", "--out", tmp_path)


def test_weibo_paper_reports_its_text_encoder_apart(corpora, resnet, tmp_path):
    train_paper("weibo-paper", corpora, resnet, tmp_path / "out")
    assert set(json.loads((tmp_path / "out/run.json").read_bytes())["history"]["2"]) == {
        "image",
        "joint",
    }
    assert read_metrics(tmp_path / "out")["weibo-test"]["posts"] == 6
    text_only = Detector.load(tmp_path / "out-text")
    image = synthetic.generate_photo("fake", random.Random(0))
    assert text_only.predict("鲨鱼，奇迹", image).p_fake_image is None
    assert not text_only.predict(None, image).has_lean


def test_a_table_is_cross_validated_and_needs_photos_unless_told(resnet, tmp_path):
    rng = random.Random(0)
    rows = [
        f"{synthetic.generate_text(label, rng)};{int(label == 'real')};story {i // 4}"
        for i, label in enumerate(["fake", "real"] * 16)
    ]
    (tmp_path / "mine.csv").write_text("\n".join(["Tweet;Label;Event", *rows]))
    arguments = (
        "--recipe",
        "twitter",
        "--data",
        tmp_path / "mine.csv",
        "--fake-label",
        0,
        "--out",
        tmp_path / "out",
    )
    with pytest.raises(SystemExit, match="--text-only"):
        run_training(*arguments, "--image-backbone", resnet)
    run_training(
        *arguments,
        "--text-only",
        *to_set_flags(SMALL_MODEL_SETTINGS | {"validation.folds": [1, 2, 3, 4]}),
    )
    assert read_metrics(tmp_path / "out")["mine-validation"]["posts"] == 32


def test_scrambled_test_labels_change_no_weight(twitter_arguments, tmp_path):
    """With word vectors that are trained on the posts, and the refit."""
    pytest.importorskip("gensim")
    shipped = to_set_flags(
        ONE_EPOCH_SETTINGS | {"words.vectors": "word2vec", "validation.refit": "true"}
    )
    for flipped in False, True:
        data = synthetic.write_mediaeval(tmp_path / f"data-{flipped}", flipped)
        run_training(*twitter_arguments, *shipped, "--data", data, "--out", tmp_path / str(flipped))
    a, b = tmp_path / "False", tmp_path / "True"
    assert load_checkpoint(a).version == load_checkpoint(b).version
    aucs = [read_metrics(directory)["mediaeval2016-test"]["image"]["auc"] for directory in (a, b)]
    assert aucs[0] == pytest.approx(1 - aucs[1]) != 0.5


@pytest.mark.parametrize("interrupted_save", [3, 12, 20])
def test_an_interrupted_run_resumes_to_the_same_weights(
    tiny, twitter_arguments, tmp_path, monkeypatch, interrupted_save
):
    saves, save = [], loop.save_state

    def save_or_interrupt(path, state):
        saves.append(path)
        if len(saves) == interrupted_save:
            raise KeyboardInterrupt
        save(path, state)

    monkeypatch.setattr(loop, "save_state", save_or_interrupt)
    with pytest.raises(SystemExit, match="resumes"):
        run_training(*twitter_arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    run_training(*twitter_arguments, "--out", tmp_path / "out")
    assert read_weights(tmp_path / "out") == read_weights(tiny)
    epochs = sum(stage.epochs for stage in load_recipe("twitter").stages.values())
    assert len(saves) == epochs + 1  # Only the interrupted epoch is run twice.


def test_a_quick_run_scores_a_test_set_only_when_asked(twitter_arguments, tmp_path):
    for options, scored in ([], False), (["--test"], True):
        run_training(
            *twitter_arguments,
            *to_set_flags(ONE_EPOCH_SETTINGS),
            "--quick",
            *options,
            "--out",
            tmp_path,
        )
        assert ("mediaeval2016-test" in read_metrics(tmp_path)) == scored


def test_a_table_joins_the_recipes_corpora(twitter_arguments, tmp_path, caplog):
    rng = random.Random(3)
    rows = [f"{synthetic.generate_text('real', rng)},real" for _ in range(12)] + ["a joke,Satire"]
    table = tmp_path / "新闻 (final): v2.csv"
    table.write_text("\n".join(["text,label,split", *(f"{row},train" for row in rows[2:])]))
    with table.open("a") as file:
        file.write(f"\n{rows[0]},test\n{rows[1]},validation")
    run_training(
        *twitter_arguments,
        *to_set_flags(ONE_EPOCH_SETTINGS),
        "--add-corpus",
        table,
        "--out",
        tmp_path / "out",
    )
    assert "dropped (label not fake or real) 1 Satire" in caplog.text
    assert {"mediaeval2016-validation", f"{table.stem}-validation"} <= set(
        read_metrics(tmp_path / "out")
    )
    assert load_recipe(str(tmp_path / "out/recipe.json")).corpora == ("mediaeval2016", str(table))
    results = ModelCard.load(tmp_path / "out/README.md").data.eval_results
    assert {result.dataset_type for result in results} == {"mediaeval2016-test", "final-v2-test"}


def test_settings_keep_the_names_that_release_0_1_0_gave_them(tmp_path):
    prior = {"real": ["a"], "fake": ["b"], "sharpness": 50, "caption_weight": 1}
    saved = {"name": "old", "corpora": ["weibo-text"], "model": {"landmarks": 7, "prior": prior}}
    (tmp_path / "recipe.json").write_text(json.dumps(saved))
    recipe = load_recipe(str(tmp_path / "recipe.json"))
    assert (recipe.model.centroids, recipe.model.prior.logit_scale) == (7, 50)
    model = recipe.override({"model.landmarks": 3, "model.prior.sharpness": 9}).model
    assert (model.centroids, model.prior.logit_scale) == (3, 9)


@pytest.mark.parametrize("name", ["default", "twitter"])
def test_a_recipe_saved_by_release_0_1_0_loads(name):
    recipe = load_recipe(str(ROOT / f"tests/training/recipes-0.1.0/{name}.json"))
    assert (recipe.name, recipe.start, recipe.model.centroids) == (name, None, 64)
    assert "mediaeval2016" in recipe.corpora and recipe.validation.refit


def test_a_recipe_with_the_former_names_of_synthetic_data_loads(tmp_path):
    saved = {
        "name": "old",
        "model": {},
        "corpora": ["made-posts"],
        "corpus_weights": {"made-denials": 0.2},
        "made": {"denials": 0.12, "pairs": 0.07},
        "denying": ["debunks"],
    }
    (tmp_path / "recipe.json").write_text(json.dumps(saved))
    recipe = load_recipe(str(tmp_path / "recipe.json")).override({"made.pairs": 0.5})
    assert (recipe.synthetic.denials, recipe.synthetic.pairs) == (0.12, 0.5)
    assert recipe.corpora == ("synthetic-posts",)
    assert recipe.corpus_weights == {"synthetic-denials": 0.2}


def test_nothing_good_is_overwritten(tiny, twitter_arguments, tmp_path):
    good = shutil.copytree(tiny, tmp_path / "good")
    with pytest.raises(SystemExit, match="--quick must not replace"):
        run_training(*twitter_arguments, "--quick", "--out", good)
    with pytest.raises(SystemExit, match="other than a checkpoint"):
        run_training(*twitter_arguments, "--out", tmp_path)
    assert read_weights(good) == read_weights(tiny)
    (good / "notes.txt").write_text("mine")
    run_training(*twitter_arguments, "--seed", 1, *to_set_flags(ONE_EPOCH_SETTINGS), "--out", good)
    assert read_weights(good) != read_weights(tiny) and (good / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "joint.epoch=3"], "joint.epoch"),
        (["--set", "joint.epochs=0"], "would stay random"),
        (["--recipe", "twiter"], "twitter-paper"),
        (["--set", "model.prior=hoax"], "Choose hoaxes"),
    ],
)
def test_a_bad_setting_is_named(twitter_arguments, tmp_path, arguments, cause):
    with pytest.raises(SystemExit, match=cause):
        run_training(*twitter_arguments, *arguments, "--out", tmp_path / "out")


@pytest.mark.parametrize(
    "arguments",
    [
        ["--image-backbone", "not a hub id"],
        ["--word-vectors", "absent.bin", "--set", "words.vectors=absent.bin"],
    ],
)
def test_an_error_does_not_recommend_the_option_that_failed(twitter_arguments, tmp_path, arguments):
    with pytest.raises(SystemExit) as error:
        run_training(*twitter_arguments, *arguments, "--out", tmp_path / "out")
    assert arguments[0] not in str(error.value)


@pytest.mark.parametrize("push", [[], ["--push", "lab/model"]])
def test_a_dry_run_trains_and_writes_nothing(tmp_path, monkeypatch, capsys, push):
    monkeypatch.chdir(tmp_path)
    run_training("--dry-run", *push)
    printed = capsys.readouterr().out
    assert "Would train default" in printed and ("lab/model" in printed) == bool(push)
    assert not any(tmp_path.iterdir())


def run_in_two_processes(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    result = run_python(*launcher, f"--master-port={port}", ROOT / "train/run.py", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_two_processes_match_one(twitter_arguments, tmp_path):
    """Without dropout, whose masks are drawn by each process."""
    settings = {"model.text_dropout": 0, "model.fusion_dropout": 0, "joint.batch_size": 15}
    arguments = [
        *twitter_arguments,
        *to_set_flags(ONE_EPOCH_SETTINGS | settings),
        "--device",
        "cpu",
        "--no-test",
    ]
    run_training(*arguments, "--out", tmp_path / "one")
    run_in_two_processes(*arguments, "--out", tmp_path / "two")
    one, two = (load_file(tmp_path / name / "model.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(one, two, atol=3e-3, rtol=0)
    losses = [
        json.loads((tmp_path / n / "run.json").read_bytes())["history"]["2"]["joint"][0]
        for n in ("one", "two")
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_mixed_precision_on_cuda(twitter_arguments, tmp_path):
    run_training(
        *twitter_arguments,
        "--device",
        "cuda",
        *to_set_flags({"text.amp": "true", "joint.amp": "true"}),
        "--out",
        tmp_path,
    )
    assert read_metrics(tmp_path)["mediaeval2016-test"]["accuracy"] > 0.9


def test_evaluate_prints_the_papers_columns(tiny, corpora, tmp_path, capsys):
    run_training(
        "evaluate",
        tiny,
        "--data",
        corpora,
        "--corpus",
        "mediaeval2016",
        "--json",
        tmp_path / "f.json",
    )
    printed = capsys.readouterr().out
    assert all(
        part in printed for part in ("Fake F1", "Calibration error", "fakestory", "95% interval")
    )
    again = json.loads((tmp_path / "f.json").read_bytes())["mediaeval2016-test"]
    recorded = read_metrics(tiny)["mediaeval2016-test"]
    assert again | {"intervals": None} == recorded | {"intervals": None}


def test_two_processes_share_one_search_and_save_the_best(twitter_arguments, tmp_path):
    arguments = *twitter_arguments, *to_set_flags(ONE_EPOCH_SETTINGS), "--device", "cpu"
    printed = run_in_two_processes("tune", *arguments, "--trials", 2, "--out", tmp_path)
    window = load_recipe(str(tmp_path / "best.json")).model.window
    assert printed.count(f"--set model.window={window}") == 1
    (study,) = optuna.get_all_study_summaries(f"sqlite:///{tmp_path / 'study.sqlite'}")
    assert study.n_trials == 2
