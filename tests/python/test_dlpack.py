import ctypes
import gc
import weakref

import numpy as np
import pytest
import torch

import kernelry as kr
from conformance.dtypes import TORCH

BASE = np.arange(48, dtype=np.float32).reshape(6, 8)
VIEWS = [np.s_[...], np.s_[1:, ::3], np.s_[::-1, 2], np.s_[2, 3, ...], np.s_[:0]]


@pytest.mark.parametrize("key", VIEWS)
def test_numpy_shares_both_ways(key):
    array = BASE.copy()[key]
    x = kr.asarray(array)
    x += 1
    np.testing.assert_array_equal(array, BASE[key] + 1)
    for back in (np.from_dlpack(x), x.numpy()):
        np.testing.assert_array_equal(back, array, strict=True)
        assert np.shares_memory(back, array) or not array.size


@pytest.mark.parametrize("dtype", TORCH)
def test_every_dtype_reaches_torch(dtype, device):
    original = torch.tensor([[1, 0, 1], [0, 0, 1]]).to(TORCH[dtype]).T
    x = kr.asarray(original, device=device)
    back = torch.from_dlpack(x, device="cpu")
    assert (x.dtype, back.dtype, back.tolist()) == (dtype, original.dtype, original.tolist())
    assert (back.data_ptr() == original.data_ptr()) == (device.backend == "cpu")


def test_read_only_memory_stays_so():
    array = BASE.copy()
    array.flags.writeable = False
    x = kr.asarray(array)
    assert not x.numpy().flags.writeable and not np.from_dlpack(x).flags.writeable
    clear = kr.Kernel("kernel clear(out f32 y[]) { y[0] = 0; }")
    for write in (lambda: x.__setitem__(0, 1), lambda: kr.relu(x, out=x), lambda: clear(x[1], items=1)):
        with pytest.raises(kr.Error, match="read-only"):
            write()
    # A capsule of no version has no flag to say so.
    kr.from_dlpack(x.__dlpack__())[...] = -1
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__(copy=False)
    np.testing.assert_array_equal(array, BASE)


def test_elements_that_are_not_aligned():
    array = np.frombuffer(bytearray(b"\0" + BASE.tobytes()), np.float32, offset=1).reshape(6, 8)
    np.testing.assert_array_equal(kr.from_dlpack(array.T) * 1, BASE.T)
    np.testing.assert_array_equal(kr.neg(array), -BASE)
    with pytest.raises(kr.Error, match="read-only"):
        kr.neg(BASE, out=array)
    copy = kr.asarray(array)
    copy += 1
    np.testing.assert_array_equal(copy, array + 1)


def test_each_side_keeps_the_other_alive():
    array = BASE.copy()
    source = weakref.ref(array)
    exported = torch.from_dlpack(kr.asarray(array)[1:])
    unused = kr.asarray(array).__dlpack__()
    del array
    gc.collect()
    assert source() is not None and exported[0, 0] == 8
    del exported, unused
    assert source() is None


def test_old_producers_and_capsules():
    class Old:
        def __dlpack__(self, stream=None):
            return BASE.__dlpack__()

        def __dlpack_device__(self):
            return (1, 0)

    assert kr.asarray(Old()).tolist() == BASE.tolist()
    capsule = BASE.__dlpack__()
    kr.from_dlpack(capsule)
    with pytest.raises(TypeError, match="has not been used"):
        kr.from_dlpack(capsule)


def test_another_major_version_is_only_released():
    array = BASE.copy()
    source, capsule = weakref.ref(array), array.__dlpack__(max_version=(1, 0))
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    ctypes.c_uint32.from_address(pointer(capsule, b"dltensor_versioned")).value = 2
    del array
    with pytest.raises(kr.Error, match="DLPack 2"):
        kr.from_dlpack(capsule)
    assert source() is None


def test_what_cannot_be_shared(device):
    with pytest.raises(kr.Error, match="did not share"):
        kr.asarray(torch.ones(2, requires_grad=True))
    with pytest.raises(kr.Error, match="8 bits"):
        kr.asarray(torch.ones(2, dtype=torch.float8_e4m3fnuz))
    x = kr.asarray(BASE, device=device)
    assert not np.shares_memory(np.from_dlpack(x, device="cpu", copy=True), BASE)
    if device.backend != "cpu":
        with pytest.raises(BufferError, match="without a copy"):
            x.__dlpack__(dl_device=(1, 0), copy=False)
        with pytest.raises(ValueError, match="without a copy"):
            np.asarray(x, copy=False)


def test_a_view_that_pytorch_has_yet_to_negate_is_refused():
    negated = torch.tensor([1 + 2j]).conj().imag
    with pytest.raises(kr.Error, match="resolve_neg"):
        kr.relu(negated)
    assert kr.asarray(negated.resolve_neg()).tolist() == [-2]


def test_pytorch_gets_a_copy_of_a_reversed_view_and_numpy_shares_it():
    x = kr.asarray([1.0, 2.0])
    theirs, shared = torch.from_dlpack(x[::-1]), np.from_dlpack(x[::-1])
    x[0] = 5
    assert (theirs.tolist(), shared.tolist()) == ([2, 1], [2, 5])
