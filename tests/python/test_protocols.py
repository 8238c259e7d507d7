"""Python, NumPy and PyTorch read our objects as their users expect."""

import copy
import math
import operator
import pickle

import numpy as np
import pytest
import torch

import kernelry as kr

NUMPY_DTYPES = {
    **{"bool": "?", "u8": "u1", "i8": "i1", "u16": "u2", "i16": "i2", "u32": "u4", "i32": "i4", "u64": "u8"},
    **{"i64": "i8", "f16": "f2", "f32": "f4", "f64": "f8", "c32": "c8", "c64": "c16"},
}


@pytest.mark.parametrize(("name", "code"), NUMPY_DTYPES.items())
def test_numpy_takes_a_dtype_for_the_same_one(name, code):
    dtype = kr.asarray(np.zeros(1, code)).dtype
    assert np.zeros(2, dtype).dtype == np.dtype(dtype) == np.ones(1).astype(dtype).dtype == np.dtype(code)
    assert dtype == name and name == dtype and dtype != "f33" and {name: 1}[dtype] == 1
    assert (str(dtype), repr(dtype), f"{dtype:>5}", "a " + dtype) == (
        name,
        repr(name),
        f"{name:>5}",
        f"a {name}",
    )
    assert dtype.startswith(name[0]) and dtype[1:] == name[1:] and len(dtype) == len(name) and dtype > "a"
    assert dtype == np.dtype(code).type and dtype != torch.bfloat16


@pytest.mark.parametrize("name", ["bf16", "f8e4m3", "f8e5m2"])
def test_numpy_takes_no_other_dtype_for_one_that_it_lacks(name):
    dtype = kr.empty(1, name, "cpu").dtype
    try:
        assert np.dtype(dtype).itemsize == dtype.itemsize
    except TypeError:
        assert not dtype.in_numpy


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "ipow"])
def test_an_array_changes_in_place(name, device):
    apply, x = getattr(operator, name), kr.asarray([2.0, 4.0], device=device)
    expected = apply(np.array([3, 5], "f4"), np.array([2, 4], "f4")).tolist()
    array = np.array([3, 5], "f4")
    assert apply(array, x) is array and array.tolist() == expected
    other = torch.tensor([3.0, 5.0])
    assert apply(other, x.to("cpu")) is other and other.tolist() == expected


def test_pytorch_writes_a_tensors_values_in_place():
    theirs, x = torch.zeros(2), kr.asarray([1.0, 2.0])
    theirs[:] = x
    assert theirs.add_(x, alpha=2).tolist() == [3, 6]


def test_other_arithmetic_with_arrays_is_kernelrys():
    x, array = kr.asarray([2.0, 4.0]), np.array([3, 4], "f4")
    for left in (array, torch.from_numpy(array)):
        results = [left - x, left / x, left @ x, left < x, left == x]
        assert all(type(each) is kr.Tensor for each in results)
        assert [each.tolist() for each in results] == [[1, 0], [1.5, 1], 22, [False, False], [False, True]]


def test_numpys_functions_take_a_tensor(device):
    x = kr.asarray([1.0, 4.0], device=device)
    assert (np.sqrt(x).tolist(), np.sum(x), np.maximum(x, 2).tolist()) == ([1, 2], 5, [2, 4])
    assert np.multiply(np.array([2.0, 3.0]), x).tolist() == [2, 12]
    assert np.add(np.ma.array([1, 2], "f4", mask=[True, False]), x).tolist() == [None, 6]
    assert np.array([10, 20, 30])[kr.asarray([2], device=device)].tolist() == [30]
    with pytest.raises(TypeError):
        np.negative(np.ones(2, "f4"), out=x)


def test_one_element_is_a_number(device):
    x, i = kr.asarray([1.257], device=device), kr.asarray([3], device=device)
    assert (f"{x[0]:.2f}", f"{i[0]:03d}", round(x[0], 1), complex(i[0])) == ("1.26", "003", 1.3, 3)
    assert list(range(i[0])) == [0, 1, 2] and "abcd"[i[0]] == "d"
    assert kr.asarray([5, 6, 7, 8])[i[0]].item() == 8
    assert kr.empty(i[0], device=device).reshape(i[0]).shape == (3,)
    with pytest.raises(TypeError, match="not one integer"):
        range(x[0])


@pytest.mark.parametrize("key", [2, -3, (0, 0)])
def test_an_index_past_the_end_is_an_index_error(key):
    with pytest.raises(IndexError) as caught:
        kr.asarray([1, 2])[key]
    assert isinstance(caught.value, kr.Error)
    assert pickle.loads(pickle.dumps(caught.value)).code == caught.value.code


@pytest.mark.parametrize("dtype", ["bool", "u8", "i8", "i32", "i64", "u64"])
def test_integers_compare_exactly_with_any_number(dtype, device):
    limits = np.iinfo(NUMPY_DTYPES["u8" if dtype == "bool" else dtype])
    values = [0, 1] if dtype == "bool" else [limits.min, 0, 1, min(2**53 + 1, limits.max), limits.max]
    x = kr.asarray(values, dtype, device)
    for number in [-1, 0.5, 1.0, 256, 2.0**53, 2**53 + 1, 2**63, 2.0**64, -(2**70), math.inf, math.nan]:
        for name in ["eq", "ne", "lt", "le", "gt", "ge"]:
            compare = getattr(operator, name)
            assert compare(x, number).tolist() == [compare(each, number) for each in values], (name, number)


def test_pythons_integers_must_fit():
    assert kr.asarray([2**64 - 1, 1], "u64").tolist() == [2**64 - 1, 1]
    assert kr.asarray([1.5, 300], "u8").tolist() == [1, 255]
    for values, dtype in [([256], "u8"), ([-1], "u32"), ([2**63], "i64"), ([2**64], "u64")]:
        with pytest.raises(kr.Error, match=f"{values[0]} does not fit {dtype}"):
            kr.asarray(values, dtype)


def test_objects_pickle(device):
    for each in (kr.softmax, kr.swish, kr.elementwise, kr.empty, kr.device, kr.asarray([1]).dtype):
        assert pickle.loads(pickle.dumps(each)) is each
    assert pickle.loads(pickle.dumps(device)) == device == copy.deepcopy(device)
    kernel = kr.Kernel(
        '#include "h"\nkernel a() {}\nkernel b(out i32 y[]) { y[0] = A + B + local_size(1); }',
        (1, 2),
        {"A": 10},
        entry="b",
        headers={"h": "#define B 100"},
    )
    y = kr.empty(1, "i32", device)
    pickle.loads(pickle.dumps(kernel))(y, groups=1)
    assert y.item() == 112
    for dtype in ("f8e4m3", "i8", "u64"):
        back = pickle.loads(pickle.dumps(kr.asarray([3], dtype, device)))
        assert (back.dtype, back.device, back.tolist()) == (dtype, device, [3])
