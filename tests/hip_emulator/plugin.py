"""A pytest plugin that makes the device "hip" an emulated card. scripts/test-hip-emulator loads it."""

# PyTorch may need a newer libstdc++ than the driver would load.
import torch  # noqa: F401

from hip_emulator.emulator import TARGETS, Emulator


def pytest_addoption(parser):
    parser.addoption("--target", choices=TARGETS, help="the card to emulate")
    parser.addoption("--driver", help="the library that driver.cpp was built into")


def pytest_configure(config):
    config.emulator = Emulator(config.getoption("driver"), config.getoption("target"))
