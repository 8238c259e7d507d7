from typing import Any

from .._core import Tensor
from .._dtypes import DType
from ._base import Axes, axes_of, axis_of, filled_like, inexact, ops
from ._manipulation import concat

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "cumulative_prod", "cumulative_sum", "diff", "max",
    "mean", "min", "prod", "std", "sum", "var",
]  # fmt: skip


def _reduced(operator: Any, x: Tensor, axis: Axes, keepdims: bool, **options: Any) -> Tensor:
    dims = None if axis is None else axes_of(axis, x.ndim)
    if dims == ():
        # Each element is reduced alone.
        return _reduced(operator, x.reshape(x.size, 1), 1, False, **options).reshape(x.shape)
    result: Tensor = operator(x, dim=dims, keepdim=keepdims, **options)
    return result


def _totalled(x: Tensor, dtype: DType | None, total: Any) -> Tensor:
    """Integers are summed in 64 bits, and give those unless a dtype is named."""
    result: Tensor = total(x.astype(dtype or x.dtype))
    return result.astype(dtype or ("u64" if x.dtype.kind == "u" else result.dtype))


def sum(x: Tensor, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Tensor:
    return _totalled(x, dtype, lambda values: _reduced(ops.sum, values, axis, keepdims))


def prod(x: Tensor, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Tensor:
    return _totalled(x, dtype, lambda values: _reduced(ops.prod, values, axis, keepdims))


def _exact(x: Tensor) -> Tensor:
    """As floats that hold its values, if the device has such."""
    is_wide_integer = x.dtype.kind in "iu" and x.itemsize >= 4
    return x.astype("f64") if is_wide_integer and x.device.supports("f64") else inexact(x)


def _like(x: Tensor, statistic: Tensor) -> Tensor:
    return statistic.astype(
        statistic.dtype if x.dtype.kind == "c" else x.dtype if x.dtype.kind == "f" else "f32"
    )


def mean(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _like(x, _reduced(ops.mean, _exact(x), axis, keepdims))


def _variance(x: Tensor, axis: Axes, correction: float, keepdims: bool) -> Tensor:
    parts = (ops.real(x), ops.imag(x)) if x.dtype.kind == "c" else (_exact(x),)
    first, *rest = (_reduced(ops.var, part, axis, keepdims, correction=correction) for part in parts)
    return first + rest[0] if rest else first


def var(x: Tensor, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Tensor:
    return _like(x, _variance(x, axis, correction, keepdims))


def std(x: Tensor, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Tensor:
    # f16 may hold the root, and not the variance.
    return _like(
        x, ops.sqrt(_variance(x.astype("f32") if x.dtype == "f16" else x, axis, correction, keepdims))
    )


def max(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduced(ops.any if x.dtype.kind == "b" else ops.amax, x, axis, keepdims)


def min(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduced(ops.all if x.dtype.kind == "b" else ops.amin, x, axis, keepdims)


def any(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduced(ops.any, x, axis, keepdims)


def all(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduced(ops.all, x, axis, keepdims)


def count_nonzero(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduced(ops.count_nonzero, x, axis, keepdims)


def _place_of(operator: Any, x: Tensor, axis: int | None, keepdims: bool) -> Tensor:
    result: Tensor = operator(x.astype("u8") if x.dtype.kind == "b" else x, dim=axis, keepdim=keepdims)
    return result


def argmax(x: Tensor, /, *, axis: int | None = None, keepdims: bool = False) -> Tensor:
    return _place_of(ops.argmax, x, axis, keepdims)


def argmin(x: Tensor, /, *, axis: int | None = None, keepdims: bool = False) -> Tensor:
    return _place_of(ops.argmin, x, axis, keepdims)


def _scanned(operator: Any, x: Tensor, axis: int | None, dtype: DType | None, initial: int | None) -> Tensor:
    if axis is None and x.ndim > 1:
        raise ValueError(f"x has {x.ndim} dims, so an axis must be given")
    x = x if x.ndim else x.reshape(1)
    dim = axis_of(axis or 0, x.ndim)
    result = _totalled(x, dtype, lambda values: operator(values, dim=dim))
    if initial is None:
        return result
    return concat([filled_like(result, initial, (*x.shape[:dim], 1, *x.shape[dim + 1 :])), result], axis=dim)


def cumulative_sum(
    x: Tensor, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Tensor:
    return _scanned(ops.cumsum, x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Tensor, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Tensor:
    return _scanned(ops.cumprod, x, axis, dtype, 1 if include_initial else None)


def diff(
    x: Tensor, /, *, axis: int = -1, n: int = 1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """The differences of neighbours along the axis, taken n times."""
    if n < 0:
        raise ValueError(f"diff: n is {n}, and must be 0 or more")
    dim, parts = axis_of(axis, x.ndim), [part for part in (prepend, x, append) if part is not None]
    x = concat(parts, axis=dim) if len(parts) > 1 or n == 0 else x
    for _ in range(n):
        x = (ops.ne if x.dtype.kind == "b" else ops.sub)(x.slice(dim, 1, x.shape[dim]), x.slice(dim, 0, -1))
    return x
