import os
import pathlib

import pytest

import ferrule


@pytest.fixture(params=["host", "sim", "accelerator"])
def device(request):
    if request.param != "accelerator":
        return request.param
    best = ferrule.devices()[0]
    if best == "host":
        pytest.skip("there is no accelerator")
    return best


@pytest.fixture
def data():
    beside = pathlib.Path(__file__).resolve().parents[3] / "shared" / "data"
    folder = pathlib.Path(os.environ.get("FERRULE_TEST_DATA", beside))
    if not folder.is_dir():
        pytest.skip("the folder of public matrices is absent; set FERRULE_TEST_DATA")
    return folder


@pytest.fixture
def jax():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = pytest.importorskip("jax")
    module.config.update("jax_enable_x64", True)
    return module
