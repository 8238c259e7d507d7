import os

import pytest
import torch

import kernelry as kr

BACKENDS = ["cpu", "opencl", "vulkan", "cuda", "hip"]


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every conformance case, not a sample of them")
    parser.addoption("--devices", default=",".join(BACKENDS), help="the devices to test, such as cpu,cuda:1")


def pytest_configure():
    os.environ["KERNELRY_VERIFY_IR"] = "1"
    kr.configure(strict=True)
    torch.set_num_threads(1)
    # torch.distributed stays on this machine.
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", metafunc.config.getoption("devices").split(","), indirect=True)


def open_device(name):
    try:
        return kr.device(name)
    except kr.Error as error:
        if os.environ.get("CI") == "true" and not name.startswith(("cuda", "hip")):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def device(request):
    return open_device(request.param)


@pytest.fixture
def own_settings():
    before = kr.settings()
    yield
    kr.configure(**before)


@pytest.fixture
def cuda():
    device = open_device("cuda")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no CUDA device")
    return device
