from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from gramufen.encoders.batching import pad_rows
from gramufen.encoders.images import ImageEncoder
from gramufen.encoders.words import WordEncoder
from gramufen.model.config import Backbone
from gramufen.preprocessing.tokens import tokenize_text
from gramufen.runtime.cuda import (
    GRAPHS_VARIABLE,
    convert_weights_to_half,
    load_on_cuda,
    pad_to_graph_shape,
)
from gramufen.runtime.optimized import create_optimized_runner
from gramufen.runtime.reference import create_torch_runner

REFERENCE_RUNNER = create_torch_runner(torch.device("cpu"))
requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(scope="module")
def reference(transformers):
    return WordEncoder(Backbone(id=str(transformers[1])), REFERENCE_RUNNER)


def test_padding_to_a_graph_shape_changes_no_feature(reference):
    ids = pad_rows([[0, 5, 6, 2], [0, 7, 2], [0, 8, 9, 2]], reference.network.pad_id)
    mask = (ids != reference.network.pad_id).long()
    padded_inputs = pad_to_graph_shape(reference.network, [ids, mask])
    assert [x.shape for x in padded_inputs] == [(4, 32)] * 2
    actual, expected = reference.run(*padded_inputs)[:3, :4], reference.run(ids, mask)
    torch.testing.assert_close(actual[mask == 1], expected[mask == 1])


@pytest.mark.parametrize("shape", [(33, 8), (1, 129)])
def test_a_large_batch_has_no_graph_shape(reference, shape):
    assert pad_to_graph_shape(reference.network, [torch.ones(shape, dtype=torch.long)] * 2) is None


@requires_cuda
@pytest.mark.parametrize("use_graphs", ["0", "1"])
def test_concurrent_threads_get_the_reference_features(
    transformers, reference, monkeypatch, use_graphs
):
    monkeypatch.setenv(GRAPHS_VARIABLE, use_graphs)
    runner = create_optimized_runner(torch.device("cuda"))
    encoder = WordEncoder(Backbone(id=str(transformers[1])), runner)
    batches = [
        [tokenize_text("a cat " * word_count + "dog" * index) for index in range(row_count)]
        for word_count in (1, 2, 8, 9, 50)
        for row_count in (1, 3, 4, 40)
    ]
    with ThreadPoolExecutor(8) as executor:
        outputs = list(executor.map(encoder, batches))
    for batch, features in zip(batches, outputs, strict=True):
        assert features[0].is_cuda
        actual, expected = torch.cat(features).cpu(), torch.cat(reference(batch))
        torch.testing.assert_close(actual, expected, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("device", "image_count"),
    [("cpu", 1), *(pytest.param("cuda", count, marks=requires_cuda) for count in (1, 3, 40))],
)
def test_float16_image_features_are_near_the_reference(
    transformers, resnet, monkeypatch, device, image_count
):
    monkeypatch.setenv(GRAPHS_VARIABLE, str(int(device == "cuda")))

    def load_with_half_weights(network):
        convert_weights_to_half(network)
        return load_on_cuda(network, torch.device(device))

    pixels = torch.randint(256, (image_count, 3, 224, 224), generator=torch.manual_seed(0)).byte()
    for directory in [transformers[0], resnet][: 1 + (device == "cuda")]:  # Slow on a CPU.
        spec = Backbone(id=str(directory))
        actual = ImageEncoder(spec, load_with_half_weights)(pixels).cpu()
        expected = ImageEncoder(spec, REFERENCE_RUNNER)(pixels)
        assert ((actual - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.01
