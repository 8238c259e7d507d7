"""These run in a process of their own, since importing the device changes PyTorch for good."""

import os

import pytest
import torch

import kernelry as kr

BACKENDS = ["cpu", "cuda", "hip", "vulkan", "opencl"]
PRESENT = {device.backend: str(device) for device in reversed(kr.devices())}
os.environ["KERNELRY_TORCH_DEVICES"] = ",".join(PRESENT[name] for name in BACKENDS if name in PRESENT)

import kernelry.torch  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="every sample and model on every device")
    parser.addoption("--devices", default=",".join(BACKENDS), help="back ends, separated by commas")


def pytest_configure():
    torch.set_num_threads(1)


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        asked = metafunc.config.getoption("devices").split(",")
        required = {"cpu", "vulkan", "opencl"}
        metafunc.parametrize("device", [it for it in asked if it in PRESENT or it in required], indirect=True)


@pytest.fixture
def device(request):
    if request.param not in PRESENT:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            f"there is no {request.param} device"
        )
    index = kernelry.torch.devices().index(kr.device(PRESENT[request.param]))
    with torch.kernelry.device(index):
        yield torch.device("kernelry", index)


@pytest.fixture
def is_sampled(request, device):
    """Software drivers compile slowly, so by default they get a part of the larger suites."""
    return not request.config.getoption("all") and request.node.callspec.params["device"] != "cpu"


@pytest.fixture(autouse=True)
def strict():
    torch.manual_seed(0)
    kr.configure(strict=True)


@pytest.fixture
def lenient(strict):
    kr.configure(strict=False)
