"""Other libraries' arrays as tensors, and tensors as NumPy's."""

from typing import Any, Protocol

import numpy as np
import numpy.typing as npt

from . import _core
from ._core import Device, Tensor
from ._dtypes import BY_ARRAY_NAME, DType, DTypeLike
from ._error import Error


class TensorLike(Protocol):
    """A Tensor, or an array of any library that has DLPack."""

    def __dlpack_device__(self) -> Any: ...


def _from_numpy(array: npt.NDArray[Any]) -> Tensor:
    dtype = BY_ARRAY_NAME.get(array.dtype.name)
    if dtype is None:
        raise Error(f"asarray: no dtype holds these values of {array.dtype}", "unsupported_dtype")
    if not dtype.in_numpy:
        return _from_numpy(array.astype(np.float32)).astype(dtype)
    array = array.astype(dtype.dtype, copy=False)
    try:
        return _core.from_dlpack(array)
    except Error:
        # NumPy shares no strides that are not whole elements, nor a read-only array before 2.1.
        return _core.from_dlpack(array.copy())


def _exact_integers(values: Any, array: npt.NDArray[Any], dtype: DType) -> npt.NDArray[Any]:
    """Python's integers must fit the dtype, where a cast would wrap them. Floats are left to the cast."""
    if array.dtype.kind not in "iu":
        # NumPy takes floats or objects for a list with an integer past i64.
        objects = np.array(values, object)
        if not all(isinstance(value, int) for value in objects.flat):
            return array
        array = objects
    limits = np.iinfo(dtype.dtype)
    for value in (int(array.min(initial=0)), int(array.max(initial=0))):
        if not limits.min <= value <= limits.max:
            raise Error(f"asarray: {value} does not fit {dtype}")
    return array.astype(dtype.dtype)


def _from_python(values: Any, dtype: DType | None) -> Tensor:
    try:
        array = np.array(values)
    except ValueError as error:
        raise Error(f"asarray: {error}") from None
    if array.dtype.kind in "OSU" and array.ndim == 0 and not isinstance(values, int):
        raise TypeError(f"asarray: expected an array, a number or a list, not {type(values).__name__}")
    is_plain = not hasattr(values, "__array__")
    if is_plain and dtype is not None and dtype.kind in "iu":
        array = _exact_integers(values, array, dtype)
    if is_plain and dtype is None and array.dtype.kind in "fc":
        with np.errstate(over="ignore"):
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.complex64)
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
        tensor = _from_python(array, None if dtype is None else _core.dtype(dtype))
        if device is None or _core.device(device) == tensor.device:
            # A graph on the CPU records this copy, so each replay starts from the values.
            values, tensor = tensor, _core.empty(tensor.shape, tensor.dtype, tensor.device)
            tensor.copy_from(values)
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
            "typestr": tensor.dtype.dtype.str,
            "data": _core.host_memory(tensor),
        }


def to_numpy(tensor: Tensor) -> npt.NDArray[Any]:
    tensor = tensor.to("cpu")
    if not tensor.dtype.in_numpy:
        tensor = _core.functions["cast"](tensor, dtype="f32")
    view = _HostView(tensor)
    return np.asarray(view) if tensor.size else np.empty(tensor.shape, tensor.dtype.dtype)
