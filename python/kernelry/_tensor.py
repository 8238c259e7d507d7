"""The methods of Tensor that are written in Python."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core, _indexing
from ._arrays import DTypeLike, asarray, to_numpy
from ._core import Tensor
from ._error import Error, SharingError

_DLPACK_CPU = (1, 0)
_DLPACK_TYPES = {"cuda": 2, "hip": 10}
_DEFAULT_STREAM = {"cuda": 1, "hip": 0}
_FORBIDDEN_STREAMS = {"cuda": [0], "hip": [1, 2]}
_NO_STREAM = -1

Binary = Callable[["Tensor", Any], "Tensor"]


def beside(tensor: Tensor, value: Any) -> Tensor:
    """A number or a list as an operand of the tensor's dtype, or another library's array as it is."""
    if hasattr(value, "__dlpack__"):
        return asarray(value)
    if isinstance(value, numbers.Real):
        filled: Tensor = _core.functions["full"](
            shape=(), value=value, dtype=tensor.dtype, device=tensor.device
        )
        return filled
    if isinstance(value, numbers.Complex) and tensor.dtype[0] != "c":
        raise Error(f"the number {value} is complex, and the tensor is {tensor.dtype}: use astype")
    return asarray(value, tensor.dtype, tensor.device)


def _binary(name: str, with_number: str = "", reflected: bool = False, in_place: bool = False) -> Binary:
    def method(self: Tensor, other: Any) -> Any:
        options = {"out": self} if in_place else {}
        if type(other) is not Tensor:
            if with_number and isinstance(other, numbers.Real) and self.dtype[0] != "c":
                return _core.functions[with_number](self, value=other, **options)
            if not isinstance(other, numbers.Number | np.bool_) and not hasattr(other, "__dlpack__"):
                return NotImplemented
            other = beside(self, other)
        return _core.functions[name](*((other, self) if reflected else (self, other)), **options)

    return method


def _comparison(name: str) -> Binary:
    compare = _binary(name)

    def method(self: Tensor, other: Any) -> Tensor:
        # An integer dtype may not hold the number: `bytes < 256` and `counts > 0.5` still have answers.
        if isinstance(other, numbers.Real) and self.dtype in ("bool", "u8", "i32", "u32", "i64"):
            self = self.astype("i64" if isinstance(other, numbers.Integral) else "f64")
        return compare(self, other)

    return method


class TensorMethods:
    """Their `self` is a Tensor, which `install` gives them to."""

    __add__ = __radd__ = _binary("add", "add_scalar")
    __sub__ = _binary("sub", "sub_scalar")
    __rsub__ = _binary("sub", "rsub_scalar", reflected=True)
    __mul__ = __rmul__ = _binary("mul", "mul_scalar")
    __truediv__ = _binary("div", "div_scalar")
    __rtruediv__ = _binary("div", reflected=True)
    __pow__ = _binary("pow", "pow_scalar")
    __rpow__ = _binary("pow", reflected=True)
    __matmul__ = _binary("matmul")
    __rmatmul__ = _binary("matmul", reflected=True)
    __iadd__ = _binary("add", "add_scalar", in_place=True)
    __isub__ = _binary("sub", "sub_scalar", in_place=True)
    __imul__ = _binary("mul", "mul_scalar", in_place=True)
    __itruediv__ = _binary("div", "div_scalar", in_place=True)
    __ipow__ = _binary("pow", "pow_scalar", in_place=True)
    __eq__: Any = _comparison("eq")
    __ne__: Any = _comparison("ne")
    __lt__ = _comparison("lt")
    __le__ = _comparison("le")
    __gt__ = _comparison("gt")
    __ge__ = _comparison("ge")
    __hash__ = object.__hash__
    # Makes `np.float32(2) * x` come here, and not pull x to the host.
    __array_priority__ = 100

    def __neg__(self: Any) -> Tensor:
        result: Tensor = _core.functions["neg"](self)
        return result

    def __abs__(self: Any) -> Tensor:
        result: Tensor = _core.functions["abs"](self)
        return result

    def __getitem__(self: Any, key: Any) -> Tensor:
        return _indexing.view(self, key)

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        _indexing.view(self, key).copy_from(beside(self, value))

    def __len__(self: Any) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor with no dims has no length")
        return int(self.shape[0])

    def __iter__(self: Any) -> Iterator[Tensor]:
        return (self.select(0, index) for index in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __repr__(self: Any) -> str:
        prefix = "Tensor("
        values = np.array2string(self.numpy(), separator=", ", prefix=prefix)
        return f"{prefix}{values}, shape={self.shape}, dtype='{self.dtype}', device='{self.device}')"

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return asarray, (self.numpy().copy(), self.dtype, str(self.device))

    @property
    def T(self: Any) -> Tensor:
        """A view with the dims reversed."""
        result: Tensor = self.permute(range(self.ndim - 1, -1, -1))
        return result

    def astype(self: Any, dtype: DTypeLike) -> Tensor:
        """This tensor if it has the dtype, else its cast."""
        result: Tensor = (
            self if _core.dtype_name(dtype) == self.dtype else _core.functions["cast"](self, dtype=dtype)
        )
        return result

    def numpy(self: Any) -> npt.NDArray[Any]:
        """Waits for the values. A CPU tensor's memory is shared, and bf16 widens to float32."""
        return to_numpy(self)

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def item(self: Any) -> Any:
        """The value of a one-element tensor."""
        if self.size != 1:
            raise Error(f"item: the shape {list(self.shape)} has {self.size} elements, not one")
        return self.numpy().item()

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False and (self.device.backend != "cpu" or self.dtype == "bf16"):
            raise ValueError(f"a tensor of {self.dtype} on {self.device} cannot reach NumPy without a copy")
        array = to_numpy(self)
        return array.astype(dtype or array.dtype, copy=bool(copy))

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        backend = self.device.backend
        return (_DLPACK_TYPES[backend], self.device.index) if backend in _DLPACK_TYPES else _DLPACK_CPU

    def __dlpack__(
        self: Any,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Shares a CPU, CUDA or HIP tensor. An OpenCL or Vulkan one is copied to the CPU."""
        place = self.__dlpack_device__() if dl_device is None else tuple(dl_device)
        if place not in (self.__dlpack_device__(), _DLPACK_CPU):
            raise SharingError(f"a tensor on {self.device} cannot be shared with DLPack's device {place}")
        device = _core.device("cpu") if place == _DLPACK_CPU else self.device
        versioned = max_version is not None and max_version[0] >= 1
        # Before version 1, DLPack cannot say that an array is read-only.
        is_protected = not versioned and _core.is_read_only(self)
        copied = bool(copy) or device != self.device or is_protected
        if copied and copy is False:
            what = "a read-only tensor" if is_protected else f"a tensor on {self.device}"
            raise SharingError(f"{what} cannot reach this consumer on {device} without a copy")
        waiting = None
        if place != _DLPACK_CPU and stream != _NO_STREAM:
            waiting = _DEFAULT_STREAM[device.backend] if stream is None else stream
            if waiting < 0 or waiting in _FORBIDDEN_STREAMS[device.backend]:
                raise SharingError(f"DLPack has no {device.backend.upper()} stream {stream}")
        shared = _core.empty(self.shape, self.dtype, device) if copied else self
        if copied:
            shared.copy_from(self)
        return _core.to_capsule(shared, waiting, versioned, copied)


def install() -> None:
    for name, member in vars(TensorMethods).items():
        if callable(member) or isinstance(member, property) or name == "__array_priority__":
            setattr(Tensor, name, member)
