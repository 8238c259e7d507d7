import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kernelry as kr

ROOT = Path(__file__).parents[2]


def test_scipy_and_scikit_learn_keep_tensors_on_their_device(device, pytestconfig):
    if device.backend == "opencl" and not pytestconfig.getoption("all"):
        pytest.skip("its driver is slow to compile so many kernels: use --all")
    program = [sys.executable, Path(__file__).with_name("other_libraries.py"), str(device)]
    finished = subprocess.run(
        program, env={**os.environ, "SCIPY_ARRAY_API": "1"}, capture_output=True, text=True
    )
    assert finished.returncode == 0 and len(finished.stdout.split()) == 14, finished.stderr


def test_the_simulation_agrees_with_numpy(device):
    simulate = runpy.run_path(str(ROOT / "examples/arrays/patterns.py"))["simulate"]
    wanted = simulate(np, "cpu", 64, 20)
    assert wanted.max() > 0.2
    np.testing.assert_allclose(simulate(kr.array_api, device, 64, 20).numpy(), wanted, atol=1e-5)
