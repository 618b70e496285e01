import pytest
import torch

from gramufen import InputError
from gramufen.runtime.devices import choose_device

BUILD = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100"]


@pytest.fixture
def install_gpu(monkeypatch):
    def patch_cuda(capability, build=BUILD):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: build)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Example 1080")

    return patch_cuda


@pytest.mark.parametrize(
    ("capability", "build", "expected"),
    [
        ((6, 1), [*BUILD, "compute_100"], "cpu"),
        ((7, 0), BUILD, "cpu"),
        ((7, 5), BUILD, "cuda"),
        ((8, 9), BUILD, "cuda"),
        ((9, 0), BUILD, "cuda"),
        ((12, 0), BUILD, "cpu"),
        ((12, 0), [*BUILD, "compute_100"], "cuda"),
        ((9, 4), ["gfx90a", "gfx942"], "cuda"),
    ],
)
def test_a_gpu_is_chosen_only_if_torch_has_kernels_for_it(install_gpu, capability, build, expected):
    install_gpu(capability, build)
    assert choose_device() == torch.device(expected)


@pytest.mark.parametrize(
    ("requested", "cause"),
    [
        ("cuda", r"no kernels for the Example 1080 \(compute capability 6.1\)"),
        ("cuda:1", "the last GPU here is cuda:0"),
        ("gpu", "No device is called 'gpu'"),
    ],
)
def test_a_named_device_that_cannot_work_is_refused_with_the_cause(install_gpu, requested, cause):
    install_gpu((6, 1))
    with pytest.raises(InputError, match=cause):
        choose_device(requested)


def test_without_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device() == choose_device("cpu") == torch.device("cpu")
    with pytest.raises(InputError, match="no CUDA device"):
        choose_device("cuda")
