"""Promotion, and the edges of the operators that array code adds."""

import itertools
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelry as kr
import kernelry.array_api as xp

STANDARD = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()]  # noqa: SIM905


def test_dtypes_meet_as_in_numpy_within_a_kind_and_else_in_the_higher_kind():
    level = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 2}
    for a, b in itertools.product(STANDARD, repeat=2):
        wanted = (
            np.result_type(a, b)
            if level[a.kind] == level[b.kind]
            else max(a, b, key=lambda each: level[each.kind])
        )
        if wanted.kind == "f" and level[a.kind] == level[b.kind] == 1:
            with pytest.raises(kr.Error, match="no dtype holds both"):
                xp.result_type(a, b)
        else:
            assert xp.result_type(a, b) == wanted, (a, b)
    assert xp.result_type(xp.float16, xp.bfloat16) == "f32"


@pytest.mark.parametrize(
    "pair", [("u1", "i1"), ("u4", "i4"), ("?", "f2"), ("i8", "f4"), ("f4", "c16"), ("c8", "f8")]
)
def test_a_mixed_call_is_one_kernel(device, pair):
    a, b = (np.array([1, 250, -3, 0, 77] * 41).astype(dtype) for dtype in pair)
    x, y = (kr.asarray(each, device=device) for each in (a, b[::-1]))
    before = kr.stats()["launches"]
    total = x + y
    assert kr.stats()["launches"] == before + 1 and total.dtype == xp.result_type(x, y)
    assert_array_equal(total.numpy(), a.astype(total.dtype) + b[::-1].astype(total.dtype))


def test_a_number_counts_for_its_kind(device):
    small, half = kr.asarray([1, 200], "u8", device), kr.asarray([1, 2], "f16", device)
    results = [
        small + 1,
        small / 400,
        small * 0.5,
        small**2,
        (small > 1) + 1,
        half * 2.5,
        half * 1j,
        2**small,
        xp.sqrt(small),
    ]
    assert [str(y.dtype) for y in results] == ["u8", "f32", "f32", "u8", "i64", "f16", "c32", "u8", "f32"]
    assert [y[1].item() for y in results[:-1]] == [201, 0.5, 100, 64, 2, 5, 2j, 0]
    with pytest.raises(kr.Error, match="u8 cannot hold"):
        small + 256


def test_in_place_keeps_the_dtype_within_a_kind():
    x = kr.asarray([1, 2], "i8")
    x += kr.asarray([1, 1], "i64")
    assert (x.dtype, x.tolist()) == ("i8", [2, 3])
    with pytest.raises(kr.Error, match="out is i8, and the result is f32"):
        x /= 2


@pytest.mark.parametrize("dtype", ["i1", "i4", "i8", "f4"])
def test_division_rounds_down_and_never_traps(device, dtype):
    least = np.iinfo(dtype).min if dtype != "f4" else -1e9
    a, b = np.array([[-7, 7, -7, 7, least, 5, 0, 1], [2, -2, -2, 2, -1, 0, 0, 0.1]], "f8").astype(dtype)
    with np.errstate(all="ignore"):
        for apply in (operator.floordiv, operator.mod):
            assert_array_equal(
                apply(kr.asarray(a, device=device), kr.asarray(b, device=device)).numpy(), apply(a, b)
            )


def test_a_large_integer_compares_exactly(device):
    x = kr.asarray([2**53, 2**53 + 1], device=device)
    assert (x == 2**53 + 1).tolist() == xp.greater(x, 2**53).tolist() == [False, True]


@pytest.mark.parametrize("length", [12, 700, 9000])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_sort_has_numpys_stable_order_of_special_values(device, dtype, length):
    specials = np.array(
        [np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf, 1, -1, np.finfo(dtype).smallest_subnormal], dtype
    )
    values = np.random.default_rng(0).choice(specials, (2, length))
    with kr.Profiler() as profiler:
        ordered, places = kr.sort(kr.asarray(values, device=device))
    assert f"sort={'counting' if length == 12 else 'radix'}" in profiler.summary()
    wanted = np.argsort(values, stable=True)
    assert_array_equal(places.numpy(), wanted)
    assert ordered.numpy().tobytes() == np.take_along_axis(values, wanted, 1).tobytes()


def test_each_nan_is_unique_and_zeros_are_one(device):
    found = xp.unique_counts(kr.asarray([np.nan, -0.0, 2, 0.0, np.nan], device=device))
    assert_array_equal(found.values.numpy(), [0, 2, np.nan, np.nan])
    assert found.counts.tolist() == [2, 1, 1, 1]


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_factorizations_of_any_matrix_multiply_back(device, dtype):
    random = np.random.default_rng(0)
    a = (random.normal(size=(2, 150, 150, 2)) @ [1, 1j if dtype == "c16" else 0]).astype("c16")
    a = (a if dtype == "c16" else a.real).astype(dtype)
    a[1, :, 40] = 0
    x, tolerance = kr.asarray(a, device=device), 300 * np.finfo(dtype).eps * np.abs(a).max()
    lu, rows, _ = (each.numpy() for each in kr.lu_factor(x))
    assert np.abs(np.tril(lu, -1)).max() <= 1.5
    assert_allclose(
        (np.tril(lu, -1) + np.eye(150)) @ np.triu(lu),
        np.take_along_axis(a, rows[..., None], 1),
        atol=tolerance,
        rtol=0,
    )
    q, r = (each.numpy() for each in xp.linalg.qr(x))
    assert_allclose(q @ r, a, atol=tolerance, rtol=0)
    assert_allclose(q.conj().mT @ q, [np.eye(150)] * 2, atol=tolerance, rtol=0)
    sign, logarithm = (each.numpy() for each in xp.linalg.slogdet(x))
    assert_allclose([sign, logarithm], np.linalg.slogdet(a.astype("c16")), rtol=1e-4)
    assert_allclose(a[0] @ xp.linalg.solve(x[0], x[1]).numpy(), a[1], atol=20 * tolerance, rtol=0)


def test_a_matrix_with_no_answer_is_an_error(device):
    ones = xp.ones((40, 40), device=device)
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        xp.linalg.inv(ones)
    for matrix in (ones, ones * np.nan):
        with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
            xp.linalg.cholesky(matrix)


def test_the_hosts_factorizations_are_counted_fallbacks(device, own_settings):
    x = xp.asarray([[2.0, 1.0], [1.0, 2.0]], device=device)
    if device.backend != "cpu":
        with pytest.raises(kr.Error, match="strict"):
            xp.linalg.eigh(x)
    kr.configure(strict=False)
    before = kr.stats()["cpu_fallbacks"]
    for values in (xp.linalg.eigh(x).eigenvalues, xp.flip(xp.linalg.svd(x).S)):
        assert values.device == device and values.tolist() == pytest.approx([1, 3])
    assert kr.stats()["cpu_fallbacks"] == before + 2 * (device.backend != "cpu")
