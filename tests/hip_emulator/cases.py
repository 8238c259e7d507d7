"""What the emulator has time for. The name of this file keeps it out of a plain `pytest`."""

import pytest

import kernelry as kr
from conformance.dtypes import main_dtype
from conformance.families import ROWS
from conformance.runner import Case, check
from conformance.table import DECLARED

PRODUCTS = [
    "matmul",
    "conv2d",
    "conv2d_backward_input",
    "conv2d_backward_weight",
    "attention",
    "attention_backward",
]


@pytest.fixture
def executed(pytestconfig):
    pytestconfig.emulator.executed.clear()
    return pytestconfig.emulator.executed


def check_first_sample(name, dtype):
    # A copy of dense values needs no kernel.
    layout = "sliced" if name == "copy" else "contiguous"
    check(ROWS[name], Case(ROWS[name].samples[0], layout), dtype, kr.device("hip"))


@pytest.mark.parametrize("name", ROWS)
def test_operator(name, executed):
    check_first_sample(name, main_dtype(DECLARED[name]["dtypes"]))
    assert "S_ENDPGM" in executed


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize("name", PRODUCTS)
def test_matrix_unit(name, dtype, executed):
    check_first_sample(name, dtype)
    assert any(each.startswith(("V_WMMA", "V_MFMA")) for each in executed)
