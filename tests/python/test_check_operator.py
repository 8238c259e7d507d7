"""check_operator, against operators with planted faults."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

import kernelry as kr

X = np.random.default_rng(0).normal(size=(4, 6))
NUMBERS = itertools.count()
TWICE = kr.Kernel("""kernel twice(in T x[], out T y[], index_t n) {
  if (global_id(0) < n) y[global_id(0)] = 2 * x[global_id(0)];
}""")


def declared(body):
    @kr.operator(f"planted.twice{next(NUMBERS)}", dtypes=["f32", "bf16"])
    def twice(x: kr.Tensor) -> kr.Tensor:
        return body(x)

    return twice


def launched(x, y, count=None):
    TWICE(x.contiguous(), y, y.size if count is None else count, items=y.size)
    return y


def fault_of(op, device="cpu", sample=X):
    with pytest.raises(AssertionError) as raised:
        kr.check_operator(op, [sample], lambda x: 2 * x, devices=[device])
    return str(raised.value)


def changes_its_input(x):
    x *= 2
    return x


def test_a_right_operator_passes_in_every_way(device):
    calls = kr.check_operator(
        declared(lambda x: launched(x, kr.output(x.shape))), [X], lambda x: 2 * x, devices=[device]
    )
    for part in [
        "f32",
        "bf16",
        "made empty",
        "transposed inputs",
        "strided out",
        "out that overlaps x",
        "replay",
    ]:
        assert any(part in call for call in calls)


@pytest.mark.parametrize("size", [1, 1e-30])
def test_zeros_fail_and_the_message_names_the_call(device, size):
    op = declared(lambda x: kr.full(shape=x.shape, value=0, dtype=x.dtype, device=x.device))
    fault = fault_of(op, device, X * size)
    assert fault.startswith(f"{op.__name__} on {device}, variant ")
    assert f"{op.__name__}=portable" in fault
    assert "f32, sample 0, contiguous inputs: y[0, 0] is 0.0" in fault


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda x: x * 2.002, "f32, sample 0, contiguous inputs: y["),
        (lambda x: x * (2 if x.dtype == "f32" else 2.2), "bf16, sample 0"),
        (lambda x: x * float("nan"), "is nan"),
        (lambda x: (2 * x).reshape(-1), "y has shape [24], and the reference's has [4, 6]"),
        (lambda x: 2 * x if x.is_contiguous() else x, "strided inputs"),
        (lambda x: 2 * x if min(x.strides) >= 0 else x, "reversed inputs"),
        (lambda x: 2 * x + 0 * x[0], "sample 0 made empty"),
        (changes_its_input, "it changed an input"),
        (lambda x: launched(x, kr.output(x.shape), x.size - 1), "y[3, 5] is nan"),
    ],
)
def test_a_planted_fault_is_found(body, cause):
    assert cause in fault_of(declared(body))


def test_an_output_that_is_wrongly_said_to_be_safe_in_place():
    def clears_first(x):
        y = kr.output(x.shape, writes="elementwise")
        y[...] = 0
        return kr.add(x, x, out=y)

    assert "out that is x" in fault_of(declared(clears_first))


def test_values_that_a_graph_would_freeze(device):
    if device.backend == "cpu":
        pytest.skip("a graph on the CPU calls the function again")
    op = declared(lambda x: kr.asarray(2 * x.numpy(), x.dtype, x.device))
    assert "a graph's replay" in fault_of(op, device)


def test_a_variant_that_is_never_the_usual_one(device):
    op = declared(lambda x: launched(x, kr.empty(x.shape, x.dtype, x.device)))
    # It would be handed the memory that holds the right results of the portable one.
    op.variant("idle", on_request=True)(lambda x: kr.empty(x.shape, x.dtype, x.device))
    assert f"{op.__name__}=idle" in fault_of(op, device)


def test_a_check_that_could_not_fail_is_refused():
    with pytest.raises(ValueError, match="no sample has a result that is not zero"):
        kr.check_operator(kr.relu, [-abs(X)], lambda x: np.maximum(x, 0))
    with pytest.raises(ValueError, match="none of the devices"):
        kr.check_operator(kr.neg, [X], np.negative, devices=[], dtypes=["f32"])
    with pytest.raises(TypeError, match="not an operator"):
        kr.check_operator(launched, [X], np.negative)


def test_it_takes_built_in_operators_and_needs_no_pytorch():
    program = """
import sys
sys.modules["torch"] = None
import kernelry as kr, numpy as np
assert kr.check_operator(kr.matmul, [(np.eye(3) + 1, np.arange(9).reshape(3, 3))], np.matmul, devices=["cpu"])
"""
    subprocess.check_call([sys.executable, "-c", program])
