"""Python's operators on a tensor, also where the other operand is NumPy's or PyTorch's."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._arrays import asarray, to_numpy
from ._core import Tensor
from ._error import Error

Binary = Callable[["Tensor", Any], "Tensor"]

# A ufunc's name, and the tensor's method for it when the tensor is on the right.
_REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "power": "__rpow__",
    "matmul": "__rmatmul__",
    "equal": "__eq__",
    "not_equal": "__ne__",
    "less": "__gt__",
    "less_equal": "__ge__",
    "greater": "__lt__",
    "greater_equal": "__le__",
}


def beside(tensor: Tensor, value: Any) -> Tensor:
    """A number or a list as an operand of the tensor's dtype, or another library's array as it is."""
    if hasattr(value, "__dlpack__"):
        return asarray(value)
    if isinstance(value, numbers.Real):
        filled: Tensor = _core.functions["full"](
            shape=(), value=value, dtype=tensor.dtype, device=tensor.device
        )
        return filled
    if isinstance(value, numbers.Complex) and tensor.dtype.kind != "c":
        raise Error(f"the number {value} is complex, and the tensor is {tensor.dtype}: use astype")
    return asarray(value, tensor.dtype, tensor.device)


def binary(name: str, with_number: str = "", reflected: bool = False, in_place: bool = False) -> Binary:
    def method(self: Tensor, other: Any) -> Any:
        options = {"out": self} if in_place else {}
        if type(other) is not Tensor:
            if with_number and isinstance(other, numbers.Real) and self.dtype.kind != "c":
                return _core.functions[with_number](self, value=other, **options)
            if not isinstance(other, numbers.Number | np.bool_) and not hasattr(other, "__dlpack__"):
                return NotImplemented
            other = beside(self, other)
        return _core.functions[name](*((other, self) if reflected else (self, other)), **options)

    return method


def comparison(name: str, holds: Callable[[Any, Any], bool]) -> Binary:
    compare = binary(name)

    def method(self: Tensor, other: Any) -> Any:
        if not isinstance(other, numbers.Real) or self.dtype.kind in "fc":
            return compare(self, other)
        # An integer dtype may not hold the number: `bytes < 256` and `counts > 0.5` still have answers.
        self = self.astype("u8") if self.dtype.kind == "b" else self
        limits = np.iinfo(self.dtype.dtype)
        number: Any = other.item() if isinstance(other, np.generic) else other
        if not limits.min <= number <= limits.max or (name in ("eq", "ne") and number % 1):
            answer = holds(limits.min, number)
            return _core.functions["full"](shape=self.shape, value=answer, dtype="bool", device=self.device)
        return compare(self, math.ceil(number) if name in ("lt", "ge") else math.floor(number))

    return method


def array_ufunc(self: Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """`array + tensor` is Kernelry's if it can be. All else is NumPy's, as `array += tensor` is."""
    if method == "__call__" and not options and ufunc.__name__ in _REFLECTED:
        left = inputs[0]
        is_alike = type(left) is np.ndarray and left.dtype == self.dtype and self.device.backend == "cpu"
        if is_alike or (isinstance(left, np.ndarray | np.generic) and left.ndim == 0):
            return getattr(self, _REFLECTED[ufunc.__name__])(left if left.ndim else left[()])
    written = inputs[:1] if method == "at" else options.get("out", ())
    if any(isinstance(each, Tensor) for each in written):
        return NotImplemented

    def on_host(value: Any) -> Any:
        return to_numpy(value) if isinstance(value, Tensor) else value

    return getattr(ufunc, method)(
        *map(on_host, inputs), **{key: on_host(each) for key, each in options.items()}
    )


def torch_function(function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
    """Makes `torch_tensor += tensor` work in place. Python would else add, and rebind the name."""
    name = getattr(function, "__name__", "")
    is_in_place = name.startswith("__i") or (name.endswith("_") and not name.startswith("_"))
    options = options or {}
    if not (is_in_place or name.endswith("etitem__")) or not arguments or isinstance(arguments[0], Tensor):
        return NotImplemented

    def theirs(value: Any) -> Any:
        return sys.modules["torch"].from_dlpack(value) if isinstance(value, Tensor) else value

    if not any(isinstance(each, Tensor) for each in (*arguments, *options.values())):
        return NotImplemented
    return function(*map(theirs, arguments), **{key: theirs(each) for key, each in options.items()})
