import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _arrays, _core
from .._arithmetic import dtype_beside, filled, operand
from .._core import Device, Tensor
from .._dtypes import DType
from ._base import as_tuple, counting, ops
from ._dtypes import part_of, result_type
from ._manipulation import broadcast_arrays, flip, stack

__all__ = [
    "arange", "asarray", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like", "linspace",
    "meshgrid", "ones", "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip

Shape = int | Sequence[int]


def _holds_tensors(values: Any) -> bool:
    return isinstance(values, Tensor) or (
        isinstance(values, list | tuple) and bool(values) and _holds_tensors(values[0])
    )


def asarray(
    obj: Any, /, *, dtype: DType | None = None, device: Device | None = None, copy: bool | None = None
) -> Tensor:
    """A tensor stays on its device. Anything else goes to the default one, unless `copy` is False."""
    if not isinstance(obj, Tensor) and _holds_tensors(obj):
        first = asarray(obj[0], dtype=dtype, device=device)
        rest = (
            operand(first, each)
            if isinstance(each, numbers.Number)
            else asarray(each, dtype=dtype, device=first.device)
            for each in obj[1:]
        )
        obj = stack([first, *rest])
    if (
        not hasattr(obj, "__dlpack__")
        and isinstance(obj, memoryview | bytearray)
        or hasattr(obj, "buffer_info")
    ):
        obj = np.asarray(obj)
    is_array = hasattr(obj, "__dlpack__")
    source = _arrays.asarray(obj, None if is_array else dtype)
    stays = isinstance(obj, Tensor) or copy is False or source.device.backend != "cpu"
    result = source.astype(dtype or source.dtype).to(device or (source.device if stays else _core.device()))
    shares = is_array and result.dtype is source.dtype and result.device == source.device
    if copy is False and not shares:
        raise ValueError("asarray: this takes a copy, and copy is False")
    return ops.copy(result) if copy and shares else result


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Tensor:
    """Another library's array, where it is unless a device is named."""
    return asarray(_arrays.asarray(x), device=device, copy=copy)


def full(
    shape: Shape, fill_value: Any, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """The dtype is by default that of the value's kind."""
    if isinstance(fill_value, Tensor):
        result: Tensor = ops.copy(asarray(fill_value, dtype=dtype, device=device).expand(as_tuple(shape)))
        return result
    chosen = _core.dtype(dtype or dtype_beside(_core.dtype("bool"), fill_value))
    return filled(as_tuple(shape), fill_value, chosen, _core.device(device))


def empty(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    return _core.empty(shape, dtype or "f32", device)


def zeros(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    return full(shape, 0.0, dtype=dtype, device=device)


def ones(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    return full(shape, 1.0, dtype=dtype, device=device)


def full_like(
    x: Tensor, /, fill_value: Any, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    return full(x.shape, fill_value, dtype=dtype or x.dtype, device=device or x.device)


def empty_like(x: Tensor, /, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    return empty(x.shape, dtype=dtype or x.dtype, device=device or x.device)


def zeros_like(x: Tensor, /, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Tensor, /, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    return full_like(x, 1, dtype=dtype, device=device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """From start up to stop; or with one number, from 0 up to that."""
    start, stop = (0, start) if stop is None else (start, stop)
    dtype = dtype or result_type("i64", start, stop, step)
    if step and (stop <= start if step > 0 else stop >= start):
        return empty(0, dtype=dtype, device=device)
    result: Tensor = ops.arange(start=start, stop=stop, step=step, dtype=dtype, device=device)
    return result


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Tensor:
    """num evenly spaced numbers, whose ends are exact."""
    dtype = _core.dtype(dtype or result_type("f32", start, stop))
    if dtype.kind == "c":
        parts = (
            linspace(
                getattr(start, part),
                getattr(stop, part),
                num,
                dtype=part_of(dtype),
                device=device,
                endpoint=endpoint,
            )
            for part in ("real", "imag")
        )
        return ops.complex(*parts)  # type: ignore[no-any-return]
    if not isinstance(start, numbers.Real) or not isinstance(stop, numbers.Real):
        raise TypeError(f"linspace: complex ends need a complex dtype, and not {dtype}")
    wide = _core.dtype("f64" if _core.device(device).supports("f64") else "f32")
    gaps = max(num - endpoint, 1)
    steps = ops.arange(stop=num, dtype=wide, device=device)
    # Halves, since the distance between two finite numbers may not be finite.
    result: Tensor = (steps * (stop / gaps / 2 - start / gaps / 2) + start / 2) * 2
    result[:1] = start
    if endpoint and num > 1:
        result[-1] = stop
    return (result if dtype.kind == "f" else ops.floor(result)).astype(dtype)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """Ones on diagonal k."""
    columns = arange(n_rows if n_cols is None else n_cols, device=device)
    is_on: Tensor = columns - counting(n_rows, columns)[:, None] == k
    return is_on.astype(dtype or "f32")


def tril(x: Tensor, /, *, k: int = 0) -> Tensor:
    """Zeros above diagonal k."""
    result: Tensor = ops.tril(x, diagonal=k)
    return result


def triu(x: Tensor, /, *, k: int = 0) -> Tensor:
    """Zeros below diagonal k."""
    return flip(tril(flip(x, axis=(-2, -1)), k=x.shape[-1] - x.shape[-2] - k), axis=(-2, -1))


def meshgrid(*arrays: Tensor, indexing: str = "xy") -> list[Tensor]:
    """Each vector spread along a dim of its own. With "xy", the first two dims change places."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing is {indexing!r}, and must be 'xy' or 'ij'")
    count = len(arrays)
    dims = [1, 0, *range(2, count)] if indexing == "xy" and count > 1 else range(count)
    spread = (
        x.reshape([x.size if d == dim else 1 for d in range(count)])
        for x, dim in zip(arrays, dims, strict=True)
    )
    return [ops.copy(x) for x in broadcast_arrays(*spread)]
