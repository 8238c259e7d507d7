import builtins
import functools
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._arithmetic import dtype_beside, promoted
from .._core import Device, Tensor
from .._dtypes import DType
from ._base import ops

__all__ = [
    "astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type", "__array_namespace_info__",
]  # fmt: skip

_STANDARD = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
_STANDARD += ["float32", "float64", "complex64", "complex128"]
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(given: Any) -> DType:
    return given.dtype if isinstance(given, Tensor) else _core.dtype(given)


def part_of(dtype: DType) -> DType:
    return _core.dtype({"c32": "f32", "c64": "f64"}.get(dtype.name, dtype))


def finfo(type: DType | Tensor, /) -> FloatInfo:
    """The limits of a float, or of a complex number's parts."""
    dtype = part_of(_dtype_of(type))
    if dtype == "bf16":
        return FloatInfo(16, 2.0**-7, 255 * 2.0**120, -255 * 2.0**120, 2.0**-126, dtype)
    known = np.finfo(dtype.dtype)
    return FloatInfo(
        known.bits, float(known.eps), float(known.max), float(known.min), float(known.smallest_normal), dtype
    )


def iinfo(type: DType | Tensor, /) -> IntegerInfo:
    """The limits of an integer."""
    known = np.iinfo(_dtype_of(type).dtype)
    return IntegerInfo(known.bits, known.max, known.min, _dtype_of(type))


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> builtins.bool:
    """Whether it is that dtype, or of a kind such as "integral", or any of a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    return dtype.kind in _KINDS[kind] if kind in _KINDS else dtype is _core.dtype(kind)  # type: ignore[index]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that they meet in. A number counts only for its kind."""
    plain = [each for each in arrays_and_dtypes if isinstance(each, numbers.Number)]
    dtypes = [_dtype_of(each) for each in arrays_and_dtypes if not isinstance(each, numbers.Number)]
    if not dtypes:
        raise ValueError("result_type: give an array or a dtype")
    return functools.reduce(dtype_beside, plain, functools.reduce(promoted, dtypes))


def can_cast(from_: DType | Tensor, to: DType, /) -> builtins.bool:
    """Whether promotion leads from the one to the other, with no value lost."""
    source, target = _dtype_of(from_), _core.dtype(to)
    loses_bits = source.kind in "iu" and target.kind in "fc" and source.itemsize >= part_of(target).itemsize
    return _core.promoted(source, target) is target and not loses_bits


def astype(x: Tensor, dtype: DType, /, *, copy: builtins.bool = True, device: Device | None = None) -> Tensor:
    """x in another dtype, or on another device."""
    result = x.to(device or x.device).astype(dtype)
    return ops.copy(x) if copy and result.dtype is x.dtype and result.device == x.device else result


class NamespaceInfo:
    """What the namespace can do, and its defaults."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 8}

    def default_device(self) -> Device:
        return _core.device()

    def devices(self) -> list[Device]:
        return list(_core.devices())

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        names = {"real floating": "f32", "complex floating": "c32", "integral": "i64", "indexing": "i64"}
        return {kind: _core.dtype(name) for kind, name in names.items()}

    def dtypes(self, *, device: Device | None = None, kind: Any = None) -> dict[str, DType]:
        """Those that the device computes on."""
        place = _core.device(device)
        return {
            name: dtype
            for name, dtype in zip(_STANDARD, map(_core.dtype, _STANDARD), strict=True)
            if place.supports(dtype) and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> NamespaceInfo:
    return NamespaceInfo()
