import pytest
import torch

from gramufen.encoders.images import create_image_backbone
from gramufen.model.config import Backbone, Config
from gramufen.model.network import GraMuFeN, batch_texts
from tests import synthetic
from train.fit.losses import compute_modality_loss, compute_total_loss
from train.recipe import Stage


def build_network(**settings):
    torch.manual_seed(0)
    sizes = {"word_size": 8, "lstm_size": 8, "graph_size": 8, "image_size": 12}
    return GraMuFeN(Config(vocabulary_size=20, image_backbone=Backbone(id="x"), **sizes | settings))


POSTS = [torch.arange(1, length + 1) for length in (1, 9, 2, 15)]


@pytest.mark.parametrize("bidirectional", [False, True])
def test_a_post_scores_the_same_alone_and_in_any_batch(bidirectional):
    model, images = build_network(bidirectional=bidirectional).eval(), torch.randn(4, 12)
    together = model(batch_texts(POSTS), images)
    for i, post in enumerate(POSTS):
        for alone, batched in zip(model(batch_texts([post]), images[[i]]), together, strict=True):
            torch.testing.assert_close(alone[0], batched[i])


@pytest.mark.parametrize("bidirectional", [False, True])
def test_one_article_does_not_pad_every_tweet(bidirectional):
    encoder, padded_sizes = build_network(bidirectional=bidirectional).eval().text_encoder, []
    posts = [*POSTS * 5, POSTS[0].repeat(200), *POSTS * 5]
    alone = torch.cat([encoder(batch_texts([post])) for post in posts])
    encoder.lstm.register_forward_pre_hook(lambda _, x: padded_sizes.append(x[0].data.numel()))
    torch.testing.assert_close(encoder(batch_texts(posts)), alone)
    assert sum(padded_sizes) < 3 * sum(map(len, posts)) * encoder.lstm.input_size


def test_every_trainable_parameter_gets_a_gradient():
    model, labels, weights = build_network(), torch.tensor([0, 1, 1, 1]), torch.ones(4)
    outputs = model(batch_texts(POSTS), torch.randn(4, 12))
    (
        compute_total_loss(outputs, labels, weights, Stage())
        + compute_modality_loss(outputs, labels, weights)
    ).backward()
    assert [n for n, p in model.named_parameters() if p.grad is None or not p.grad.any()] == []


def test_the_graph_carries_later_words_to_earlier_ones():
    """The LSTM reads forward only, so this can only have come along an edge."""
    first_nodes = []
    encoder = build_network().eval().text_encoder
    encoder.convs[-1].register_forward_hook(lambda *call: first_nodes.append(call[2][0]))
    for words in [1, 2, 3], [1, 2, 4]:
        encoder(batch_texts([torch.tensor(words)]))
    assert not torch.equal(*first_nodes)


def test_the_papers_resnet_152_gives_2048_features(tmp_path):
    directory = synthetic.write_resnet(tmp_path / "resnet", "resnet152")
    backbone = create_image_backbone(Backbone(id=str(directory)))
    backbone.load()
    assert backbone(torch.zeros(1, 3, 224, 224, dtype=torch.uint8)).shape == (1, 2048)
    assert len(backbone.net.layer3) == 36
