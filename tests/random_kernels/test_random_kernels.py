from contextlib import closing
from dataclasses import replace

import pytest

from random_kernels.compare import DEBUGGER, NVRTC, Comparer, Failure, Runner, difference, has_nvrtc
from random_kernels.generator import generate
from random_kernels.search import report
from random_kernels.shrink import shrink
from random_kernels.tree import Node

SECONDS_TO_SHRINK = 30


def expect_no_failure(target, count):
    with closing(Comparer()) as comparer:
        for seed in range(count):
            if text := report(seed, target, comparer, SECONDS_TO_SHRINK):
                pytest.fail(text, pytrace=False)


def test_a_device_agrees_with_the_debugger(device):
    expect_no_failure(str(device), 60 if device.backend == "cpu" else 20)


def test_the_oldest_processors_code_agrees_with_the_debugger(monkeypatch):
    monkeypatch.setenv("KERNELRY_VECTORS", "baseline")
    expect_no_failure("cpu", 20)


def test_nvrtc_compiles_them():
    if not has_nvrtc():
        pytest.skip("NVRTC is not installed")
    expect_no_failure(NVRTC, 10)


def test_a_planted_fault_is_found_and_shrunk():
    run = Runner(debugs=True)

    def has_fault(case):
        right = run(case, DEBUGGER)
        if isinstance(right, Failure):
            return False
        wrong = run(replace(case, tree=Node(case.source.replace(" max(", " min("))), DEBUGGER)
        return bool(difference(right, wrong))

    with closing(run):
        case = next(filter(has_fault, map(generate, range(100))))
        smallest = shrink(case, has_fault, seconds=600)
        assert has_fault(smallest)
    assert len(smallest.source) < len(case.source) / 3
