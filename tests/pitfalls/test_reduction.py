"""The reductions, at the inputs that other libraries got wrong."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelry as kr


def test_nan_is_the_extreme(device):
    x = kr.asarray([1, math.nan, 3, -math.nan], device=device)
    assert math.isnan(kr.amax(x).item()) and math.isnan(kr.amin(x).item())
    assert kr.argmin(x).item() == 1
    assert kr.topk(x, k=3)[1].tolist() == [1, 3, 2]


def test_infinities_are_values(device):
    x = kr.asarray([-math.inf] * 4, device=device)
    assert kr.amax(x).item() == -math.inf and kr.argmin(-x).item() == 0
    assert kr.topk(x, k=2)[1].tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32"])
def test_topk_of_a_long_line_with_ties_and_nan(dtype, device):
    values = np.random.default_rng(0).integers(-3, 1, 5000).astype("f4")
    values[::2] *= np.where(values[::2] == 0, -1, 1)
    values[[4000, 17]] = math.nan
    expected = [17, 4000, *np.argsort(-values, kind="stable")[:1498]]
    assert kr.topk(kr.asarray(values, dtype, device), k=1500)[1].tolist() == expected


def test_variance_is_centred(device):
    assert kr.var(kr.asarray([40000.0, 40001, 40002, 40003], device=device), correction=0).item() == 1.25
    values = np.random.default_rng(0).normal(size=100000).astype("f4")
    values[0] = 1e4
    assert_allclose(kr.var(kr.asarray(values, device=device)), values.var(ddof=1, dtype="f8"), rtol=1e-5)


def test_a_variance_needs_no_sum_that_overflows(device):
    assert kr.var(kr.full(shape=5000, value=1e37, device=device)).item() == 0


def test_results_are_narrowed_last(device):
    ones = kr.full(shape=3000, value=1, dtype="f16", device=device)
    assert kr.sum(ones).item() == kr.dot(ones, ones).item() == kr.cumsum(ones)[-1].item() == 3000
    assert kr.mean(kr.asarray([40000, 40000], "f16", device)).item() == 40000


def test_cumsum_through_three_levels_of_totals(device):
    x = kr.full(shape=(5000, 2), value=2**31 - 1, dtype="i32", device=device)
    assert_array_equal(kr.cumsum(x, dim=0), np.cumsum(x.numpy(), 0, "i8"))


def test_cumsum_keeps_an_infinity(device):
    values = np.ones(5000, "f4")
    values[[100, 4500]] = math.inf
    assert_array_equal(kr.cumsum(kr.asarray(values, device=device)), values.cumsum())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: kr.amin(x[:0], dim=0), "dim 0 has no least value"),
        (lambda x: kr.var(x, dim=(0, -2)), "names dim 0 twice"),
        (lambda x: kr.mean(x.astype("i32")), "x is i32"),
        (lambda x: kr.cumsum(x, dim=2), "dim 2 is out of range"),
        (lambda x: kr.topk(x, k=4), "k is 4, and must be from 0 to 3"),
        (lambda x: kr.topk(x, k=-1), "k is -1"),
        (lambda x: kr.dot(x, x), "must have one dim"),
        (lambda x: kr.dot(x[0], x[:, 0]), r"b has shape \[2\], and must have \[3\]"),
        (lambda x: kr.partial_sum(x, block=0), "block is 0"),
        (lambda x: kr.partial_dot(x, x.T), r"b has shape \[3, 2\]"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(kr.Error, match=message):
        call(kr.full(shape=(2, 3), value=1, device="cpu"))
