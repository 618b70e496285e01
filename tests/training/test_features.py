import os
import shutil

import torch

from gramufen.model.config import Backbone, Config
from gramufen.preprocessing.tokens import tokenize_text
from train.data.features import FeatureStore, FeatureTable, identify_backbone


def test_only_new_content_is_encoded(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAMUFEN_CACHE", str(tmp_path))
    encoded = []

    def encode(texts):
        encoded.extend(texts)
        return [torch.full((len(text), 2), len(text)) for text in texts]

    FeatureTable("words", "a backbone", str, encode).prepare(["one", "three", "one"])
    table = FeatureTable("words", "a backbone", str, encode)
    assert [x.tolist() for x in table(["a", "one"])] == [[[1, 1]], [[3, 3]] * 3]
    assert encoded == ["one", "three", "a"]
    FeatureTable("words", "another backbone", str, encode)(["one"])
    assert encoded == ["one", "three", "a", "one"]


def test_a_backbone_directory_that_was_overwritten_gets_new_features(transformers, tmp_path):
    directory = shutil.copytree(transformers[1], tmp_path / "backbone")
    spec = Backbone(id=str(directory))
    store = FeatureStore(Config(text_backbone=spec), torch.device("cpu"))
    assert store.words([tokenize_text("a huge shark")])[0].shape == (3, 64)
    before = identify_backbone(spec)
    os.utime(directory / "model.safetensors", (1, 1))
    assert identify_backbone(spec) != before
