import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from gramufen import CheckpointError, Detector
from gramufen.classifier.checkpoint import load_checkpoint, save_checkpoint
from gramufen.encoders.words import create_text_backbone
from gramufen.model.config import Backbone
from gramufen.storage import SHIPPED_DIRECTORY


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "copy")


def edit_config(directory, change):
    settings = json.loads((directory / "config.json").read_bytes())
    change(settings)
    (directory / "config.json").write_text(json.dumps(settings))


def test_save_and_load_round_trip(tiny, tmp_path):
    first = load_checkpoint(tiny)
    save_checkpoint(tmp_path, first.manifest, first.predictor, first.vocabulary, None)
    second = load_checkpoint(tmp_path)
    assert (second.manifest, second.vocabulary, second.version) == (
        first.manifest,
        first.vocabulary,
        first.version,
    )
    torch.testing.assert_close(
        second.predictor.state_dict(), first.predictor.state_dict(), rtol=0, atol=0
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: weights.pop("network.classifier.1.weight"), "Missing key"),
        (lambda weights: weights.update(foreign=torch.ones(1)), "Unexpected key"),
        (
            lambda weights: weights.update({"network.classifier.1.bias": torch.ones(3)}),
            "size mismatch",
        ),
        (lambda weights: weights["network.classifier.1.bias"].fill_(torch.nan), "not finite"),
    ],
)
def test_wrong_weights_are_refused(copy, tiny, change, cause):
    weights = {
        name: tensor.clone() for name, tensor in load_file(tiny / "model.safetensors").items()
    }
    change(weights)
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(CheckpointError, match=cause):
        load_checkpoint(copy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda config: config.update(format=4, novelty=1), "format version 4"),
        (lambda config: config["model"].update(lstm_size=10**9), "lstm_size"),
        (
            lambda config: config["model"].update(vocabulary_size=5 * 10**6, word_size=4096),
            "size mismatch",
        ),
    ],
)
def test_an_untrusted_config_is_refused_before_anything_is_allocated(copy, change, cause):
    edit_config(copy, change)
    with pytest.raises(CheckpointError, match=cause):
        load_checkpoint(copy)


def test_a_backbone_that_does_not_fit_is_refused(copy, transformers):
    edit_config(
        copy, lambda config: config["model"]["image_backbone"].update(id=str(transformers[0]))
    )
    with pytest.raises(CheckpointError, match="not trained on the backbones"):
        Detector.load(copy)


def test_a_pickle_is_never_opened(copy):
    torch.save({"weight": torch.ones(1)}, copy / "model.safetensors")
    with pytest.raises(CheckpointError, match="not a usable checkpoint"):
        load_checkpoint(copy)


def test_an_untrusted_backbone_brings_no_code_and_no_huge_config(transformers, tmp_path):
    directory = shutil.copytree(transformers[1], tmp_path / "backbone")
    (directory / "custom.py").write_text("raise SystemExit('ran')")
    edit_config(directory, lambda config: config.update(auto_map={"AutoModel": "custom.Model"}))
    network = create_text_backbone(Backbone(id=str(directory)))
    network.load()
    assert type(network.net).__name__ == "XLMRobertaModel"
    edit_config(directory, lambda config: config.update(vocab_size=10**9))
    with pytest.raises(CheckpointError, match="more weights than its file holds"):
        create_text_backbone(Backbone(id=str(directory))).load()


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(CheckpointError, match="default, twitter, weibo"):
        Detector.load("twiter")


def test_shipped_files_stay_small():
    sizes = [path.stat().st_size for path in SHIPPED_DIRECTORY.rglob("*") if path.is_file()]
    assert max(sizes) < 30e6 and sum(sizes) < 90e6
