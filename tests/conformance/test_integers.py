"""Integer operators over the whole range of each dtype, against NumPy, which has them all."""

import itertools
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelry as kr
from conformance.table import DECLARED

INTEGERS = {f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)}


def total(function):
    return lambda x: function(x, 1, "u8" if x.dtype == "u8" else "i8")


# Each has its oracle, and how many tensors it takes.
PLAIN = {
    "add": (np.add, 2),
    "sub": (np.subtract, 2),
    "mul": (np.multiply, 2),
    "minimum": (np.minimum, 2),
    "maximum": (np.maximum, 2),
    "eq": (np.equal, 2),
    "ne": (np.not_equal, 2),
    "lt": (np.less, 2),
    "le": (np.less_equal, 2),
    "gt": (np.greater, 2),
    "ge": (np.greater_equal, 2),
    "floor_divide": (np.floor_divide, 2),
    "remainder": (np.remainder, 2),
    "bitwise_and": (np.bitwise_and, 2),
    "bitwise_or": (np.bitwise_or, 2),
    "bitwise_xor": (np.bitwise_xor, 2),
    "bitwise_not": (np.invert, 1),
    "sign": (np.sign, 1),
    "sort": (np.sort, 1),
    "argsort": (lambda x: np.argsort(x, stable=True), 1),
    "unique": (np.unique, 1),
    "neg": (np.negative, 1),
    "abs": (np.abs, 1),
}
ALONG_ROWS = {
    "sum": total(np.sum),
    "cumsum": total(np.cumsum),
    "prod": total(np.prod),
    "cumprod": total(np.cumprod),
    **{
        name: lambda x, name=name: getattr(np, name)(x, 1)
        for name in ("amax", "amin", "argmax", "argmin", "any", "all", "count_nonzero")
    },
}
# Their second operand is small.
WITH_COUNT = {"pow": np.power, "bitwise_left_shift": np.left_shift, "bitwise_right_shift": np.right_shift}
WITH_SCALAR = {
    "add_scalar": np.add,
    "sub_scalar": np.subtract,
    "rsub_scalar": lambda x, value: value - x,
    "mul_scalar": np.multiply,
}


@pytest.fixture(params=INTEGERS)
def dtype(request, device, pytestconfig):
    if device.backend != "cpu" and request.param not in ("i8", "u64") and not pytestconfig.getoption("all"):
        pytest.skip("each dtype is another kernel: use --all")
    return request.param


def drawn(dtype, seed=0):
    limits = np.iinfo(INTEGERS[dtype])
    x = np.random.default_rng(seed).integers(limits.min, limits.max, (3, 41), limits.dtype, endpoint=True)
    x[0, :4] = np.array([limits.min, limits.max, limits.max - 1, 0], limits.dtype)
    return x


def check(actual, expected):
    assert_array_equal((actual[0] if isinstance(actual, tuple) else actual).numpy(), expected, strict=True)


def test_every_operator_that_computes_on_integers_is_here():
    computing = {
        name for name, op in DECLARED.items() if "u64" in op["dtypes"] and "f8e4m3" not in op["dtypes"]
    }
    others = ["clamp", "arange", "elementwise", "matmul", "searchsorted", "randint", "randperm"]
    assert computing == {*PLAIN, *ALONG_ROWS, *WITH_COUNT, *WITH_SCALAR, *others}


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_arithmetic_and_comparisons(dtype, device):
    operands = drawn(dtype), drawn(dtype, 1)
    placed = [kr.asarray(each, device=device) for each in operands]
    for name, (oracle, count) in PLAIN.items():
        check(getattr(kr, name)(*placed[:count]), oracle(*operands[:count]))


def test_powers_and_shifts(dtype, device):
    x, counts = drawn(dtype), np.arange(123, dtype=INTEGERS[dtype]).reshape(3, 41)
    for name, oracle in WITH_COUNT.items():
        check(
            getattr(kr, name)(kr.asarray(x, device=device), kr.asarray(counts, device=device)),
            oracle(x, counts),
        )


def test_products_and_searches(dtype, device):
    a, b = drawn(dtype), drawn(dtype, 1)
    check(kr.asarray(a, device=device) @ kr.asarray(b, device=device).T, a @ b.T)
    table = np.sort(a[0])
    check(
        kr.searchsorted(kr.asarray(table, device=device), kr.asarray(b, device=device)),
        np.searchsorted(table, b),
    )


def test_random_integers_span_the_range(dtype, device):
    limits = np.iinfo(INTEGERS[dtype])
    high = min(limits.max + 1, 2**63 - 1)
    x = kr.randint(shape=1000, low=limits.min, high=high, seed=1, dtype=dtype, device=device).numpy()
    assert np.histogram(x.astype(float), 4, (float(limits.min), float(high)))[0].min() > 200
    assert sorted(kr.randperm(n=128, seed=1, dtype=dtype, device=device).tolist()) == list(range(128))


def test_reductions(dtype, device):
    x = drawn(dtype)
    for name, oracle in ALONG_ROWS.items():
        check(getattr(kr, name)(kr.asarray(x, device=device), dim=1), oracle(x))


def test_scalars_are_exact(dtype, device):
    x, limits = drawn(dtype), np.iinfo(INTEGERS[dtype])
    placed, high = kr.asarray(x, device=device), limits.max - 2
    for name, oracle in WITH_SCALAR.items():
        check(getattr(kr, name)(placed, value=high), oracle(x, x.dtype.type(high)))
    check(kr.clamp(placed, min=high), np.maximum(x, x.dtype.type(high)))
    check(kr.clamp(placed, max=high), np.minimum(x, x.dtype.type(high)))
    assert kr.full(shape=1, value=high, dtype=dtype, device=device).tolist() == [high]
    assert kr.pad(placed[0, :0], pad=(1, 0), value=high).tolist() == [high]
    for start, stop, step in [
        (high, limits.max + 1, 1),
        (limits.max, high - 5, -3),
        (limits.min, limits.min + 2, 1),
    ]:
        y = kr.arange(start=start, stop=stop, step=step, dtype=dtype, device=device)
        assert y.tolist() == list(range(start, stop, step))
    with pytest.raises(kr.Error, match=f"{dtype} cannot hold"):
        kr.add_scalar(placed, value=limits.max + 1)


@pytest.mark.parametrize("name", ["i64", "u64"])
def test_arange_counts_and_checks_exactly_beyond_the_integers_of_f64(name):
    limits = np.iinfo(INTEGERS[name])
    # Python passes those that no dtype holds as floats.
    ends = [-(2**64), -(2**63), 2**64, 2**65]
    ends += [end + nudge for end in (3 - 2**63, 0, 2**53, 2**62, 2**63, 2**64 - 3) for nudge in (-1, 0, 1)]
    steps = [sign * step for sign in (1, -1) for step in (1, 2, 2**53 + 1, 2**61, 2**62 + 1, 2**63 - 1)]
    for start, stop, step in itertools.product(ends, ends, steps):
        call = partial(kr.arange, start=start, stop=stop, step=step, dtype=name, device="cpu")
        expected = range(start, stop, step)
        if (stop - start) * step < 0 or not all(
            limits.min <= x <= limits.max for x in (start, *expected[-1:])
        ):
            with pytest.raises(kr.Error, match=r"do not lead|cannot hold"):
                call()
        elif not expected[5000:]:
            assert call().tolist() == list(expected), (start, stop, step)


def test_an_expression(dtype, device):
    a, b = drawn(dtype), drawn(dtype, 1)
    y = kr.elementwise(
        "a > b ? (a >> 1) * b : a ^ b", a=kr.asarray(a, device=device), b=kr.asarray(b, device=device)
    )
    check(y, np.where(a > b, (a >> 1) * b, a ^ b))


def test_casts(dtype, device):
    x = drawn(dtype)
    for target, held in {**INTEGERS, "f32": np.dtype("f4"), "bool": np.dtype("?")}.items():
        check(kr.cast(kr.asarray(x, device=device), dtype=target), x.astype(held))
