"""The methods of Tensor that are written in Python."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core, _indexing, _libraries
from ._arithmetic import array_ufunc, binary, comparison, in_each_form, matmul, torch_function
from ._arrays import asarray, to_numpy
from ._core import Tensor
from ._dtypes import DTypeLike
from ._error import Error, SharingError

_DLPACK_CPU = (1, 0)
_DLPACK_TYPES = {"cuda": 2, "hip": 10}
_DEFAULT_STREAM = {"cuda": 1, "hip": 0}
_FORBIDDEN_STREAMS = {"cuda": [0], "hip": [1, 2]}
_NO_STREAM = -1


class TensorMethods:
    """Their `self` is a Tensor, which `install` gives them to."""

    __add__ = __radd__ = binary("add", "add_scalar")
    __sub__ = binary("sub", "sub_scalar")
    __rsub__ = binary("sub", "rsub_scalar", reflected=True)
    __mul__ = __rmul__ = binary("mul", "mul_scalar")
    __truediv__ = binary("div", "div_scalar")
    __rtruediv__ = binary("div", reflected=True)
    __pow__ = binary("pow", "pow_scalar")
    __rpow__ = binary("pow", reflected=True)
    __iadd__ = binary("add", "add_scalar", in_place=True)
    __isub__ = binary("sub", "sub_scalar", in_place=True)
    __imul__ = binary("mul", "mul_scalar", in_place=True)
    __itruediv__ = binary("div", "div_scalar", in_place=True)
    __ipow__ = binary("pow", "pow_scalar", in_place=True)
    __floordiv__, __rfloordiv__, __ifloordiv__ = in_each_form("floor_divide")
    __mod__, __rmod__, __imod__ = in_each_form("remainder")
    __and__, __rand__, __iand__ = in_each_form("bitwise_and")
    __or__, __ror__, __ior__ = in_each_form("bitwise_or")
    __xor__, __rxor__, __ixor__ = in_each_form("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = in_each_form("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = in_each_form("bitwise_right_shift")
    __eq__: Any = comparison("eq", operator.eq)
    __ne__: Any = comparison("ne", operator.ne)
    __lt__ = comparison("lt", operator.lt)
    __le__ = comparison("le", operator.le)
    __gt__ = comparison("gt", operator.gt)
    __ge__ = comparison("ge", operator.ge)
    __hash__ = object.__hash__
    __array_ufunc__ = array_ufunc

    @classmethod
    def __torch_function__(cls, *call: Any) -> Any:
        return torch_function(*call)

    def __neg__(self: Any) -> Tensor:
        result: Tensor = _core.functions["neg"](self)
        return result

    def __abs__(self: Any) -> Tensor:
        result: Tensor = _core.functions["abs"](self)
        return result

    def __pos__(self: Any) -> Tensor:
        result: Tensor = _core.functions["copy"](self)
        return result

    def __invert__(self: Any) -> Tensor:
        result: Tensor = _core.functions["bitwise_not"](self)
        return result

    def __matmul__(self: Any, other: Any) -> Tensor:
        return matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return matmul(other, self)

    def __imatmul__(self: Any, other: Any) -> Any:
        product = self @ other
        if product.shape != self.shape:
            raise Error(
                f"@=: the product has shape {list(product.shape)}, and the tensor has {list(self.shape)}"
            )
        self.copy_from(product)
        return self

    def __divmod__(self: Any, other: Any) -> tuple[Tensor, Tensor]:
        return self // other, self % other

    def __contains__(self: Any, value: Any) -> bool:
        return bool(_core.functions["any"](self == value))

    __getitem__ = _indexing.read
    __setitem__ = _indexing.assign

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

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self: Any) -> int:
        if self.ndim != 0 or self.dtype.kind not in "iu":
            raise TypeError(f"a tensor of {self.dtype} and shape {list(self.shape)} is not one integer")
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self: Any) -> str:
        prefix = "Tensor("
        values = np.array2string(self.numpy(), separator=", ", prefix=prefix)
        return f"{prefix}{values}, shape={self.shape}, dtype='{self.dtype}', device='{self.device}')"

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return asarray, (self.numpy().copy(), self.dtype.name, str(self.device))

    @property
    def T(self: Any) -> Tensor:
        """A view with the dims reversed."""
        result: Tensor = self.permute(range(self.ndim - 1, -1, -1))
        return result

    def astype(self: Any, dtype: DTypeLike) -> Tensor:
        """This tensor if it has the dtype, else its cast."""
        result: Tensor = (
            self if _core.dtype(dtype) is self.dtype else _core.functions["cast"](self, dtype=dtype)
        )
        return result

    def numpy(self: Any) -> npt.NDArray[Any]:
        """Waits for the values. A CPU tensor's memory is shared, and bf16 and f8 widen to float32."""
        return to_numpy(self)

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def item(self: Any) -> Any:
        """The value of a one-element tensor."""
        if self.size != 1:
            raise Error(f"item: the shape {list(self.shape)} has {self.size} elements, not one")
        return self.numpy().item()

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False and (self.device.backend != "cpu" or not self.dtype.in_numpy):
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
        obstacle = ""
        if device != self.device:
            obstacle = f"a tensor on {self.device}"
        elif not versioned and _core.is_read_only(self):
            # Before version 1, DLPack cannot say that an array is read-only.
            obstacle = "a read-only tensor"
        elif min(self.strides, default=0) < 0 and _libraries.is_pytorchs(sys._getframe().f_back):
            obstacle = "a tensor with a negative stride"
        if obstacle and copy is False:
            raise SharingError(f"{obstacle} cannot reach this consumer on {device} without a copy")
        copied = bool(copy or obstacle)
        waiting = None
        if place != _DLPACK_CPU and stream != _NO_STREAM:
            waiting = _DEFAULT_STREAM[device.backend] if stream is None else stream
            if waiting < 0 or waiting in _FORBIDDEN_STREAMS[device.backend]:
                raise SharingError(f"DLPack has no {device.backend.upper()} stream {stream}")
        shared = _core.empty(self.shape, self.dtype, device) if copied else self
        if copied:
            shared.copy_from(self)
        return _core.to_capsule(shared, waiting, versioned, copied)


def install(*more: type) -> None:
    for name, member in (item for each in (TensorMethods, *more) for item in vars(each).items()):
        if callable(member) or isinstance(member, property | classmethod):
            setattr(Tensor, name, member)
