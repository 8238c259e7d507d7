"""What the emulator has time for. The name of this file keeps it out of a plain `pytest`."""

from contextlib import closing

import pytest

import kernelry as kr
from conformance.dtypes import main_dtype
from conformance.families import ROWS
from conformance.runner import Case, check
from conformance.table import DECLARED
from random_kernels.compare import DEBUGGER, Runner, difference, results
from random_kernels.generator import generate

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


@pytest.mark.parametrize(
    ("expression", "oracle"),
    [
        ("u64(x) % 7", lambda x: x % 2**64 % 7),
        ("u64(x) / 7", lambda x: x % 2**64 // 7),
        ("u32(i16(x)) / (u32(i16(x)) | 1)", lambda x: x % 2**32 // (x % 2**32 | 1)),
        ("u32(i16(x)) % (u32(i16(x)) | 1)", lambda x: x % 2**32 % (x % 2**32 | 1)),
    ],
)
def test_an_unsigned_division_keeps_a_widened_sign(expression, oracle):
    values = [-1, -5, -30000, 7, 8, 0, -2, 32767]
    source = f"""kernel k(out u64 y[], in i32 xs[]) {{
      const i32 x = xs[local_index()];
      y[local_index()] = {expression};
    }}"""
    y = kr.empty(len(values), "u64", "hip")
    kr.Kernel(source, len(values))(y, kr.asarray(values, device="hip", dtype="i32"), groups=1)
    assert y.tolist() == [oracle(x) for x in values]


@pytest.fixture(scope="module")
def debugger():
    with closing(Runner(debugs=True)) as runner:
        yield runner


@pytest.mark.parametrize("seed", range(20))
def test_a_random_kernel_agrees_with_the_debugger(seed, debugger):
    case = generate(seed)
    assert difference(debugger(case, DEBUGGER), results(case, "hip")) is None
