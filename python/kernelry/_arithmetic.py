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
from ._core import Device, Tensor
from ._dtypes import DType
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


def filled(shape: Any, value: Any, dtype: DType, device: Device) -> Tensor:
    if isinstance(value, numbers.Real | np.bool_):
        result: Tensor = _core.functions["full"](shape=shape, value=value, dtype=dtype, device=device)
        return result
    if isinstance(value, numbers.Complex) and dtype.kind != "c":
        raise Error(f"the number {value} is complex, and the tensor is {dtype}: use astype")
    return asarray(value, dtype, device).expand(shape).contiguous()


def beside(tensor: Tensor, value: Any) -> Tensor:
    """A number or a list as an operand of the tensor's dtype, or another library's array as it is."""
    if hasattr(value, "__dlpack__"):
        return asarray(value)
    if isinstance(value, numbers.Number):
        return filled((), value, tensor.dtype, tensor.device)
    return asarray(value, tensor.dtype, tensor.device)


def dtype_beside(dtype: DType, number: Any) -> DType:
    """A number takes a tensor's dtype, unless it is of a higher kind."""
    if isinstance(number, bool | np.bool_) or dtype.kind == "c":
        return dtype
    if isinstance(number, numbers.Integral):
        return _core.dtype("i64") if dtype.kind == "b" else dtype
    return (
        promoted(dtype, _core.dtype("c32"))
        if not isinstance(number, numbers.Real)
        else dtype
        if dtype.kind == "f"
        else _core.dtype("f32")
    )


def promoted(a: DType, b: DType) -> DType:
    both = _core.promoted(a, b)
    if both is None:
        raise Error(f"no dtype holds both {a} and {b}: convert one with astype")
    return both


def operand(tensor: Tensor, value: Any, of_floats: bool = False) -> Tensor:
    """A number as a tensor with no dims, beside that tensor."""
    if hasattr(value, "__dlpack__"):
        return asarray(value)
    dtype = dtype_beside(tensor.dtype, value)
    dtype = _core.dtype("f32") if of_floats and dtype.kind in "biu" else dtype
    return filled((), value, dtype, tensor.device)


def binary(name: str, with_number: str = "", reflected: bool = False, in_place: bool = False) -> Binary:
    function = _core.functions[name]
    takes_integers = name in ("add", "sub", "mul")

    def method(self: Tensor, other: Any) -> Any:
        options = {"out": self} if in_place else {}
        if type(other) is not Tensor:
            kind = self.dtype.kind
            fits = (
                numbers.Real if kind == "f" else numbers.Integral if kind in "iu" and takes_integers else ()
            )
            if with_number and isinstance(other, fits):
                return _core.functions[with_number](self, value=other, **options)
            if isinstance(other, list | tuple):
                other = asarray(np.array(other) if self.itemsize > 4 else other, device=self.device)
            if not isinstance(other, numbers.Number | np.bool_) and not hasattr(other, "__dlpack__"):
                return NotImplemented
            other = operand(self, other, name == "div")
        if (
            in_place
            and other.dtype is not self.dtype
            and _narrows(promoted(self.dtype, other.dtype), self.dtype)
        ):
            _core.functions["cast"](function(self, other), dtype=self.dtype, out=self)
            return self
        return function(*((other, self) if reflected else (self, other)), **options)

    return method


def in_each_form(name: str) -> tuple[Binary, Binary, Binary]:
    """Plain, reflected and in place. With one of NumPy's arrays, the plain form is NumPy's."""
    ours = binary(name)

    def plain(self: Tensor, other: Any) -> Any:
        return NotImplemented if isinstance(other, np.ndarray) else ours(self, other)

    return plain, binary(name, reflected=True), binary(name, in_place=True)


def _narrows(result: DType, target: DType) -> bool:
    return result is not target and result.kind == target.kind


def matmul(a: Any, b: Any) -> Tensor:
    if not hasattr(a, "__dlpack__") or not hasattr(b, "__dlpack__"):
        return NotImplemented  # type: ignore[no-any-return]
    a, b = (each if type(each) is Tensor else asarray(each) for each in (a, b))
    if a.dtype is not b.dtype:
        a, b = (each.astype(promoted(a.dtype, b.dtype)) for each in (a, b))
    result: Tensor = _core.functions["matmul"](a, b)
    return result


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
