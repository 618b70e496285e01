import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from gramufen import CheckpointError, download
from gramufen.encoders.words import WordEncoder
from gramufen.model.config import Backbone
from gramufen.preprocessing.tokens import tokenize_text
from gramufen.runtime import conversion, optimized
from gramufen.runtime.export import Int8Product
from gramufen.runtime.reference import create_torch_runner

CPU = torch.device("cpu")
TEXTS = [tokenize_text(text) for text in ("a shark swims", "the cat sits", "one more, and longer")]


def encode_texts(directory, runtime=optimized.create_optimized_runner, tokenized_texts=TEXTS):
    return torch.cat(WordEncoder(Backbone(id=str(directory)), runtime(CPU))(tokenized_texts))


@pytest.fixture(scope="module")
def exported(transformers, tmp_path_factory):
    """The one real export, which the other tests copy."""
    directory = tmp_path_factory.mktemp("exported")
    network = WordEncoder(Backbone(id=str(transformers[1])), create_torch_runner(CPU)).network
    conversion._run_exporter(network, directory / conversion.GRAPH_FILE)
    return directory


@pytest.fixture
def backbone(transformers, tmp_path):
    return shutil.copytree(transformers[1], tmp_path / "backbone")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setenv("GRAMUFEN_CACHE", str(tmp_path / "fallback"))
    monkeypatch.setattr(optimized, "MIN_CONVERTED_BYTES", 0)
    return tmp_path / "assets"


@pytest.fixture
def exports(cache, exported, monkeypatch):
    """The path of each requested export."""
    paths = []

    def copy_export(network, path):
        paths.append(path)
        shutil.copytree(exported, path.parent, dirs_exist_ok=True)

    monkeypatch.setattr(conversion, "_run_exporter", copy_export)
    return paths


def test_a_converted_backbone_is_quantized_but_close_and_ignores_its_batch(backbone, exports):
    actual, reference = encode_texts(backbone), encode_texts(backbone, create_torch_runner)
    assert 0 < (actual - reference).abs().max() < 0.02
    torch.testing.assert_close(actual[:3], encode_texts(backbone, tokenized_texts=TEXTS[:1]))
    assert len(exports) == 1


def test_concurrent_starts_convert_once(backbone, exports):
    network = WordEncoder(Backbone(id=str(backbone)), create_torch_runner(CPU)).network
    with ThreadPoolExecutor(4) as threads:
        graphs = set(threads.map(conversion.ensure_converted, [network] * 4))
    assert len(graphs) == len(exports) == 1


def test_an_interrupted_conversion_is_never_used(backbone, cache, exports, monkeypatch):
    def interrupt_export(network, path):
        path.write_bytes(b"half a graph")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(conversion, "_run_exporter", interrupt_export)
        encode_texts(backbone)
    assert not list(cache.rglob(conversion.GRAPH_FILE))
    encode_texts(backbone)
    assert len(exports) == 1


@pytest.mark.parametrize("file", [conversion.GRAPH_FILE, conversion.GRAPH_FILE + ".data"])
def test_a_damaged_conversion_is_repeated(backbone, cache, exports, file):
    expected = encode_texts(backbone)
    (path,) = cache.rglob(file)
    os.truncate(path, 100)
    assert torch.equal(encode_texts(backbone), expected)
    assert len(exports) == 2


def test_new_weights_replace_the_old_conversion(backbone, cache, exports):
    encode_texts(backbone)
    os.utime(backbone / "model.safetensors", (0, 0))
    encode_texts(backbone)
    assert len(exports) == 2
    assert len(list(cache.rglob(conversion.GRAPH_FILE))) == 1


def test_a_read_only_cache_converts_once_into_the_fallback(backbone, cache, exports, caplog):
    cache.write_text("A file, in which not even root can create a directory.")
    caplog.set_level("INFO", "gramufen.progress")
    assert torch.equal(encode_texts(backbone), encode_texts(backbone))
    (path,) = exports
    assert path.is_relative_to(cache.with_name("fallback"))
    assert caplog.text.count("Converting") == 1 and "plain PyTorch" not in caplog.text


def test_a_graph_in_a_read_only_cache_is_used(backbone, exports, monkeypatch):
    encode_texts(backbone)
    monkeypatch.setattr(download, "is_writable", lambda _: False)
    encode_texts(backbone)
    assert len(exports) == 1


def test_a_failed_conversion_falls_back_to_pytorch(backbone, cache, caplog, monkeypatch):
    monkeypatch.setattr(conversion, "_run_exporter", Mock(side_effect=conversion.ConversionError))
    assert torch.equal(encode_texts(backbone), encode_texts(backbone, create_torch_runner))
    assert "plain PyTorch" in caplog.text


def test_damaged_weights_are_named_as_the_cause(backbone, cache):
    os.truncate(backbone / "model.safetensors", 100)
    with pytest.raises(CheckpointError, match="cannot serve as a backbone"):
        encode_texts(backbone)


def test_no_two_neighbouring_products_overflow_16_bits():
    weight = np.random.default_rng(0).standard_t(3, size=(512, 256)).astype(np.float32)
    quantized, _ = Int8Product(exact_layers=0).quantize_weight(weight)
    pair_sums = quantized[::2].astype(int) + quantized[1::2]
    assert 255 * np.abs(pair_sums).max() < 2**15
