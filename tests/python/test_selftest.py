import re
import subprocess
import sys

import pytest

import kernelry as kr

WITH_A_FAULT = """
import sys
import kernelry as kr
from kernelry.__main__ import main

@kr.operator("mylib.faulty")
def faulty(x: kr.Tensor) -> kr.Tensor:
    "Wrong on any device but the CPU."
    return x * (1 if x.device.backend == "cpu" else 1.01)

@kr.operator("mylib.picky")
def picky(x: kr.Tensor) -> kr.Tensor:
    "It takes only vectors."
    return kr.dot(x, x)

sys.exit(main())
"""


def selftest(*arguments, program=("-m", "kernelry")):
    return subprocess.run([sys.executable, *program, "selftest", *arguments], capture_output=True, text=True)


def test_it_has_a_sample_of_every_operator():
    done = selftest("--device=cpu", "--dtype=f32")
    agreed, count = map(int, re.search(r"(\d+) of (\d+) calls agree", done.stdout).groups())
    assert done.returncode == 0 and "Not checked" not in done.stdout and "GFLOP/s" in done.stdout
    assert agreed == count >= sum("." not in operator["name"] for operator in kr.operators())


def test_it_reports_what_differs(device):
    if device.backend == "cpu":
        pytest.skip("the CPU is the reference")
    done = selftest(
        f"--device={device}",
        "--no-speed",
        "softmax",
        "mylib.faulty",
        "mylib.picky",
        program=("-c", WITH_A_FAULT),
    )
    assert done.returncode == 1 and device.properties["driver"] in done.stdout
    assert "2 of 4 calls agree" in done.stdout
    assert re.search(
        r"Failures.*mylib.faulty in f16: y is .*Not checked.*mylib.picky", done.stdout, re.DOTALL
    )
