"""Arrays on a GPU that is not the current one. Stand-ins model the libraries' current device."""

import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

import ferrule
from ferrule._libraries import CUPY, TORCH


class SecondGpuArray:
    is_cuda = True

    def __init__(self):
        self.current = 0

    @contextmanager
    def switch_to(self, number):
        before, self.current = self.current, number
        yield
        self.current = before

    @property
    def device(self):
        return self.switch_to(1)

    def get_device(self):
        return 1

    def unchanged(self, *arguments):
        return self

    to = reshape = contiguous = unchanged

    def __dlpack_device__(self):
        return 2, 1

    def __dlpack__(self, stream):
        return f"stream {stream} with device {self.current} current"


@pytest.mark.parametrize("library", [CUPY, TORCH], ids=["cupy", "torch"])
def test_an_array_is_exported_with_its_device_current(library, monkeypatch):
    array = SecondGpuArray()
    cuda = SimpleNamespace(current_device=lambda: array.current, device=array.switch_to)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, float64=None))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ascontiguousarray=array.unchanged))
    assert library.capsule(array, "float64", 7) == "stream 7 with device 1 current"
    assert array.current == 0


@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_solves_on_a_second_gpu_while_the_first_is_current(name):
    if "cuda:1" not in ferrule.devices():
        pytest.skip("there is no second CUDA device")
    module = pytest.importorskip(name)
    matrix, ones = ferrule.model_problem("poisson2d:10"), np.ones(100)
    if name == "cupy":
        with module.cuda.Device(1):
            b = module.asarray(ones)
    else:
        b = module.as_tensor(ones, device="cuda:1")
    x, result = ferrule.solve(matrix, b)
    assert result.device == "cuda:1"
    np.testing.assert_allclose(matrix @ np.array(x.tolist()), ones, rtol=1e-6)
