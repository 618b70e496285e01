import json
import shutil

import pytest
import torch
from tokenizers import Tokenizer

from gramufen.encoders.captions import CaptionEncoder
from gramufen.encoders.images import ImageEncoder
from gramufen.encoders.pool import EncoderPool
from gramufen.encoders.words import WordEncoder
from gramufen.model.config import Backbone
from gramufen.preprocessing.tokens import tokenize_text
from gramufen.runtime.reference import create_torch_runner

TORCH_RUNNER = create_torch_runner(torch.device("cpu"))


@pytest.fixture(scope="module")
def words(transformers):
    return WordEncoder(Backbone(id=str(transformers[1])), TORCH_RUNNER)


def test_a_text_longer_than_the_backbone_is_encoded_completely(words):
    cat, dog = words([tokenize_text("word " * 200 + last) for last in ("cat", "dog")])
    assert cat.shape == (201, 64) and cat.any(dim=1).all()
    assert torch.allclose(cat[0], dog[0]) and not torch.allclose(cat[-1], dog[-1])


def test_a_word_feature_is_the_mean_of_its_tokens_in_any_batch(words):
    texts = ["a much longer text than the others", "cat dog", "dog " * 100]
    _, features, _ = words([tokenize_text(text) for text in texts])
    ids = torch.tensor([words.tokenizer.encode("cat dog").ids])  # One token per character.
    (tokens,) = words.run(ids, torch.ones_like(ids))
    torch.testing.assert_close(features, torch.stack([tokens[1:4].mean(0), tokens[4:8].mean(0)]))
    assert words([]) == []


def test_a_tower_is_loaded_only_when_an_input_needs_it(transformers):
    encoder = ImageEncoder(Backbone(id=str(transformers[0])), TORCH_RUNNER)
    assert not list(encoder.network.parameters())
    encoder([torch.zeros(3, 224, 224, dtype=torch.uint8)])
    assert list(encoder.network.parameters())
    assert not list(encoder.captions.network.parameters())


@pytest.mark.parametrize(("in_tokenizer", "expected"), [(None, 1), (0, 0)])
def test_captions_are_padded_as_in_training(transformers, tmp_path, in_tokenizer, expected):
    """SigLIP 1's files name no padding and mean token 1; SigLIP 2's tokenizer names token 0."""
    directory = shutil.copytree(transformers[0], tmp_path / "siglip")
    config = json.loads((directory / "config.json").read_bytes())
    config["text_config"].pop("pad_token_id", None)
    (directory / "config.json").write_text(json.dumps(config))
    if in_tokenizer is not None:
        tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        tokenizer.enable_padding(pad_id=in_tokenizer)
        tokenizer.save(str(directory / "tokenizer.json"))
    encoder = CaptionEncoder(Backbone(id=str(directory)), TORCH_RUNNER)
    assert encoder.tokenizer.encode("cat").ids[5:] == [expected] * 59


def test_two_names_for_one_network_share_it(transformers):
    pool, directory = EncoderPool(TORCH_RUNNER), str(transformers[1])
    assert pool.get_word_encoder(Backbone(id=directory)) is pool.get_word_encoder(
        Backbone(id=directory, layers=1)
    )


def test_pooling_every_cell_gives_the_backbones_features(transformers, resnet):
    pixels = torch.randint(256, (2, 3, 224, 224), generator=torch.manual_seed(0)).byte()
    siglip = ImageEncoder(Backbone(id=str(transformers[0])), TORCH_RUNNER)
    actual = siglip(pixels)
    expected = siglip.network.net(pixels / 127.5 - 1).pooler_output
    torch.testing.assert_close(actual, expected / expected.norm(dim=1, keepdim=True))
    convolutional = ImageEncoder(Backbone(id=str(resnet)), TORCH_RUNNER)
    torch.testing.assert_close(convolutional(pixels), convolutional.network(pixels))
