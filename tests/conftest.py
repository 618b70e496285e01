import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from gramufen import Detector
from tests import synthetic
from train import run

ROOT = Path(__file__).parent.parent
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SMALL_MODEL_SETTINGS = {
    "model.word_size": 16,
    "model.lstm_size": 16,
    "model.lstm_layers": 1,
    "model.lstm_dropout": 0,
    "model.graph_size": 16,
    "model.centroids": 4,
    "validation.folds": [2],
    **{f"{stage}.batch_size": 16 for stage in ("text", "image", "joint")},
}
ONE_EPOCH_SETTINGS = {f"{stage}.epochs": 1 for stage in ("text", "image", "joint")}


def to_set_flags(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


def run_training(*arguments):
    run.main([str(argument) for argument in arguments])


def run_python(*arguments, cwd=ROOT, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900, **options)


@pytest.fixture(scope="session", autouse=True)
def isolated_directories(tmp_path_factory):
    """No test reads or writes the user's cache or archive."""
    directory = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAMUFEN_CACHE", str(directory / "cache"))
        patch.setenv("GRAMUFEN_ARCHIVE", str(directory / "archive.sqlite"))
        patch.setenv("GRAMUFEN_TRUST_LIST_URL", "disabled")
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        yield


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    return synthetic.write_weibo(synthetic.write_mediaeval(tmp_path_factory.mktemp("corpora")))


@pytest.fixture(scope="session")
def resnet(tmp_path_factory):
    return synthetic.write_resnet(tmp_path_factory.mktemp("backbones") / "resnet")


@pytest.fixture(scope="session")
def transformers(tmp_path_factory):
    return synthetic.write_transformers(tmp_path_factory.mktemp("backbones"))


@pytest.fixture(scope="session")
def twitter_arguments(corpora, resnet):
    learned = {
        "words.vectors": "learned",
        "text.parts.text_encoder.lr": 0.02,
        "text.parts.text_head.lr": 0.02,
    }
    exact = {"text.amp": "false", "joint.amp": "false", "validation.refit": "false"}
    return [
        "--recipe",
        "twitter",
        "--data",
        corpora,
        "--image-backbone",
        resnet,
        *to_set_flags(SMALL_MODEL_SETTINGS | learned | exact),
    ]


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, twitter_arguments):
    """The directory of a small checkpoint, trained by the script from another directory."""
    working_directory = tmp_path_factory.mktemp("working_directory")
    result = run_python(ROOT / "train/run.py", *twitter_arguments, cwd=working_directory)
    assert result.returncode == 0, result.stderr
    (working_directory / "log.txt").write_text(result.stdout, encoding="utf-8")
    return working_directory / "runs/twitter"


@pytest.fixture(scope="session")
def tiny_detector(tiny):
    return Detector.load(tiny, fast=False, archive=False)


@pytest.fixture(scope="session")
def detector(isolated_directories):
    return Detector.load()


@pytest.fixture(scope="session")
def photos():
    import skimage

    return Path(skimage.__file__).parent / "data"


@pytest.fixture(scope="session")
def real_data():
    if not (directory := os.environ.get("GRAMUFEN_DATA")):
        pytest.skip("GRAMUFEN_DATA does not name a directory of the real corpora")
    return Path(directory)
