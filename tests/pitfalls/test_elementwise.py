"""The elementwise and random operators, at the inputs that other libraries got wrong."""

import math
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelry as kr


def test_nan_is_not_dropped(device):
    x = kr.asarray([1, math.nan, 3], device=device)
    assert_array_equal(kr.relu(x), [1, math.nan, 3])
    assert_array_equal(kr.clamp(x, min=2), [2, math.nan, 3])
    assert_array_equal(kr.maximum(x, x[::-1].contiguous()), [3, math.nan, 3])


@pytest.mark.parametrize("name", ["tanh", "sigmoid", "gelu", "mish", "silu", "elu"])
def test_activations_do_not_overflow(name, device):
    x = kr.asarray([100.0, -100.0], device=device)
    y, is_bounded = getattr(kr, name)(x), name in ("tanh", "sigmoid")
    assert_allclose(y, [1 if is_bounded else 100, -1 if name in ("tanh", "elu") else 0], atol=1e-30)
    slope = getattr(kr, f"{name}_backward")(kr.asarray([1.0, 1.0], device=device), y if is_bounded else x)
    assert_allclose(slope, [0 if is_bounded else 1, 0], atol=1e-30)


def test_small_values_are_kept(device):
    assert_allclose(kr.expm1(kr.asarray([1e-8], device=device)), 1e-8, rtol=1e-6)
    assert_allclose(kr.mish(kr.asarray([-20.0], device=device)), -4.1223072e-8, rtol=1e-6)


def test_halves_round_to_even(device):
    y = kr.round(kr.asarray([-0.5, 1.5, 2.5], device=device)).numpy()
    assert y.tolist() == [0, 2, 2] and np.signbit(y[0])
    assert kr.frac(kr.asarray([-2.25], device=device)).item() == -0.25


def test_pow_of_negatives_and_zero(device):
    y = kr.pow(kr.asarray([-2.0, -2, 0], device=device), kr.asarray([3, 0.5, 0], device=device))
    assert_allclose(y, [-8, math.nan, 1], rtol=1e-6)


def test_lerp_reaches_both_ends(device):
    a, b = kr.asarray([1e8], device=device), kr.asarray([1.0], device=device)
    assert [kr.lerp(a, b, weight=weight).item() for weight in (0, 1)] == [1e8, 1]


def test_arange_is_exact_for_large_integers_and_counts_fractions(device):
    start = 2**62 + 1
    assert kr.arange(start=start, stop=start + 3, dtype="i64", device=device).tolist() == [
        *range(start, start + 3)
    ]
    assert_allclose(
        kr.arange(start=-1, stop=1.05, step=0.1, device=device), np.arange(-1, 1.05, 0.1), atol=1e-7
    )


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_the_extreme_draws_stay_inside(dtype, device):
    # These streams have a draw of 0, and one just below 1.
    for seed, place, draw in [(20524, 1552, 0), (4696, 376, 1 - 2**-24)]:
        options = {"shape": place + 1, "seed": seed, "device": device}
        assert kr.uniform(**options)[place].item() == draw
        assert kr.uniform(**options, dtype=dtype)[place].item() < 1
        assert math.isfinite(kr.gumbel_noise(**options, dtype=dtype)[place].item())


def test_dropout_is_its_own_backward(device):
    ones = kr.full(shape=(100, 101), value=1, device=device)
    y = kr.dropout(ones, p=0.25, seed=3, offset=1).numpy()
    assert abs(y.mean() - 1) < 0.02
    assert_array_equal(kr.dropout(ones.T.contiguous().T, p=0.25, seed=3, offset=1), y)
    assert not np.array_equal(kr.dropout(ones, p=0.25, seed=3, offset=2), y)


def test_a_seed_and_an_offset_have_64_bits(device):
    def draws(seed, offset):
        return kr.uniform(shape=8, seed=seed, offset=offset, device=device).tolist()

    assert draws(2**64 - 1, 2**63) == draws(-1, -(2**63)) != draws(2**63 - 1, 2**63)


def test_any_byte_but_zero_is_true(device):
    raw = np.tile(np.array([0, 1, 2, 255, 3, 0], "u1"), 7)
    x, truth = kr.asarray(raw.view("?"), device=device), raw != 0
    ones = kr.full(shape=len(raw), value=1, dtype="bool", device=device)
    assert kr.sum(x).item() == 28
    assert_array_equal(kr.sum(x.reshape(2, -1), dim=0), truth.reshape(2, -1).sum(0))
    assert_array_equal(kr.cumsum(x), truth.cumsum())
    for y in (
        kr.eq(x, ones),
        kr.where(x, ones, kr.ne(ones, ones)),
        *(x.astype(each) for each in ("u8", "i64", "f32")),
    ):
        assert_array_equal(y.numpy().astype("f4"), truth)


def test_a_cast_between_integers_wraps(device):
    assert kr.asarray([256, 300, -1], "i32", device).astype("u8").tolist() == [0, 44, 255]
    assert kr.asarray([2**32 + 5, 2**31], "i64", device).astype("i32").tolist() == [5, -(2**31)]
    assert kr.asarray([256.0, -1, math.nan], device=device).astype("u8").tolist() == [255, 0, 0]


@pytest.mark.parametrize(("dtype", "past"), [("f8e4m3", math.nan), ("f8e5m2", math.inf)])
def test_a_cast_to_eight_bits_rounds_to_nearest_even(dtype, past, device):
    step = 1 / 8 if dtype == "f8e4m3" else 1 / 4
    # A hair above a tie, on it, and past the range.
    x = kr.asarray([1 + step / 2 + 2**-23, 1 + step / 2, 1e6], device=device)
    y = x.astype(dtype)
    assert_array_equal(y.astype("f32"), [1 + step, 1, past])
    chosen = kr.where(
        kr.asarray([True, False, True], device=device),
        y,
        kr.full(shape=(), value=-2, dtype=dtype, device=device),
    )
    assert_array_equal(chosen.astype("f32"), [1 + step, -2, past])


def test_no_lane_divides_by_a_value_that_is_not_there(device):
    # With faulthandler, a trap ends the process.
    program = f"""
import kernelry as kr
a, b = (kr.full(shape=(3, 7), value=value, dtype="i32", device="{device}") for value in (7, 2))
kr.add(a, b)
import faulthandler; faulthandler.enable()
for part in [(0, slice(1)), (..., slice(5)), (..., slice(1)), (..., slice(None, None, 2))]:
    assert (kr.elementwise("a / b + a % b", a=a[part], b=b[part]).numpy() == 4).all()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: kr.elementwise("p + q", p=x, q=x.astype("f16")), "q is f16 where p is f32"),
        (lambda x: kr.elementwise("p + q", p=x, q=kr.cat([x, x])), r"q has shape \[4\]"),
        (lambda x: kr.cat([x, x, x.astype("f16")]), r"tensors\[2\] is f16 where tensors\[0\] is f32"),
        (lambda x: kr.dropout(x, p=0, seed=2**64), "seed does not fit 64 bits$"),
        (lambda x: kr.softmax(x, dim=2**63), "dim: 9223372036854775808 is too large"),
        (lambda x: kr.clamp(x), "min and max are both unset"),
        (lambda x: kr.clamp(x.astype("u8"), min=-1), "u8 cannot hold"),
        (lambda x: kr.where(x, x, x), "condition is f32, and must be bool"),
        (lambda x: kr.real(x), "x is f32, and must be one of c32, c64"),
        (lambda x: kr.dropout(x, p=1.5, seed=0), "p is 1.5"),
        (lambda x: kr.dropout(x, p=math.nan, seed=0), "p is nan"),
        (lambda x: kr.arange(stop=3, step=0, device=x.device), "steps of 0 do not lead from 0 to 3"),
        (lambda x: kr.arange(stop=-3, device=x.device), "steps of 1 do not lead"),
        (lambda x: kr.arange(stop=math.inf, device=x.device), "steps of 1 do not lead"),
        (lambda x: kr.arange(stop=3, step=0.5, dtype="i32", device=x.device), "must be an integer"),
        (lambda x: kr.arange(stop=257, dtype="u8", device=x.device), "the last value is 256"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(kr.Error, match=message):
        call(kr.asarray([1.0, 2.0], device="cpu"))
