from contextlib import closing
from dataclasses import replace

import pytest

from random_kernels.compare import NVRTC, Comparer, compare, difference, has_nvrtc, results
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


def test_a_device_agrees_with_cpu(device):
    # On cpu itself, this shows that the kernels are valid and that their results repeat.
    expect_no_failure(str(device), 100 if device.backend == "cpu" else 20)


def test_nvrtc_compiles_them():
    if not has_nvrtc():
        pytest.skip("NVRTC is not installed")
    expect_no_failure(NVRTC, 10)


def test_a_planted_fault_is_found_and_shrunk():
    def has_fault(case):
        mistranslated = replace(case, tree=Node(case.source.replace(" max(", " min(")))
        return not compare(case, "cpu") and bool(
            difference(results(case, "cpu"), results(mistranslated, "cpu"))
        )

    case = next(filter(has_fault, map(generate, range(100))))
    smallest = shrink(case, has_fault, seconds=600)
    assert has_fault(smallest)
    assert len(smallest.source) < len(case.source) / 3
