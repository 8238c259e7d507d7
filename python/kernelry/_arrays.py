"""Other libraries' arrays as tensors, and tensors as NumPy's."""

from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _core
from ._core import Device, Tensor
from ._error import Error


class TensorLike(Protocol):
    """A Tensor, or an array of any library that has DLPack."""

    def __dlpack_device__(self) -> Any: ...


class _HasItemSize(Protocol):
    @property
    def itemsize(self) -> int: ...


DTypeLike: TypeAlias = str | type[np.generic] | _HasItemSize

NUMPY_DTYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(code)
    for name, code in {
        "f16": "f2",
        "f32": "f4",
        "f64": "f8",
        "c32": "c8",
        "c64": "c16",
        "bool": "?",
        "u8": "u1",
        "i32": "i4",
        "u32": "u4",
        "i64": "i8",
    }.items()
}


def _held_dtype(array: npt.NDArray[Any]) -> np.dtype[Any]:
    """The dtype that a tensor holds the array's values in, without loss."""
    dtype = array.dtype.newbyteorder("=")
    if dtype.name == "bfloat16":
        return NUMPY_DTYPES["f32"]
    if dtype in NUMPY_DTYPES.values():
        return dtype
    if dtype.kind in "iu" and dtype.itemsize < 4:
        return NUMPY_DTYPES["i32"]
    if dtype == np.uint64 and array.max(initial=0) < 2**63:
        return NUMPY_DTYPES["i64"]
    raise Error(f"asarray: no dtype holds these values of {array.dtype}", "unsupported_dtype")


def _from_numpy(array: npt.NDArray[Any]) -> Tensor:
    if array.dtype.name == "bfloat16":
        return _from_numpy(array.astype(_held_dtype(array))).astype("bf16")
    array = array.astype(_held_dtype(array), copy=False)
    try:
        return _core.from_dlpack(array)
    except Error:
        # NumPy shares no strides that are not whole elements, nor a read-only array before 2.1.
        return _core.from_dlpack(array.copy())


def _from_python(values: Any, keeps_precision: bool) -> Tensor:
    try:
        array = np.array(values)
    except ValueError as error:
        raise Error(f"asarray: {error}") from None
    if array.dtype.kind in "OSU" and array.ndim == 0 and not isinstance(values, int):
        raise TypeError(f"asarray: expected an array, a number or a list, not {type(values).__name__}")
    if not keeps_precision and array.dtype.kind in "fc":
        with np.errstate(over="ignore"):
            array = array.astype(NUMPY_DTYPES["f32" if array.dtype.kind == "f" else "c32"])
    return _from_numpy(array)


def asarray(array: Any, dtype: DTypeLike | None = None, device: Device | str | None = None) -> Tensor:
    """A tensor of a NumPy array, any DLPack producer's array, a number or nested lists.

    It shares the array's memory unless the dtype or the device differs. With no device, it stays where the
    array is. Python's floats become f32.
    """
    if isinstance(array, np.ndarray | np.generic):
        tensor = _from_numpy(np.asarray(array))
    elif hasattr(array, "__dlpack__"):
        tensor = _core.from_dlpack(array)
    else:
        tensor = _from_python(array, keeps_precision=dtype is not None or hasattr(array, "__array__"))
    if dtype is not None:
        tensor = tensor.astype(dtype)
    return tensor if device is None else tensor.to(device)


class _HostView:
    """Shows NumPy a CPU tensor's memory, and keeps it alive."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.__array_interface__ = {
            "version": 3,
            "shape": tensor.shape,
            "strides": tuple(stride * tensor.itemsize for stride in tensor.strides),
            "typestr": NUMPY_DTYPES[tensor.dtype].str,
            "data": (_core.host_address(tensor), _core.is_read_only(tensor)),
        }


def to_numpy(tensor: Tensor) -> npt.NDArray[Any]:
    tensor = tensor.to("cpu")
    if tensor.dtype == "bf16":
        tensor = _core.functions["cast"](tensor, dtype="f32")
    tensor.device.synchronize()
    return (
        np.asarray(_HostView(tensor)) if tensor.size else np.empty(tensor.shape, NUMPY_DTYPES[tensor.dtype])
    )
