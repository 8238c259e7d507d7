import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from ._base import Axes, as_tuple, axes_of, axis_of, counting, ops
from ._dtypes import result_type

__all__ = [
    "broadcast_arrays", "broadcast_to", "concat", "expand_dims", "flip", "matrix_transpose", "moveaxis",
    "permute_dims", "repeat", "reshape", "roll", "squeeze", "stack", "take", "take_along_axis", "tile",
    "unstack",
]  # fmt: skip


def broadcast_to(x: Tensor, /, shape: Sequence[int]) -> Tensor:
    return x.expand(shape)


def broadcast_arrays(*arrays: Tensor) -> list[Tensor]:
    shape = np.broadcast_shapes(*(x.shape for x in arrays))
    return [x.expand(shape) for x in arrays]


def reshape(x: Tensor, /, shape: Sequence[int], *, copy: bool | None = None) -> Tensor:
    """One size may be -1."""
    result: Tensor = (ops.copy(x) if copy else x).reshape(shape)
    if copy is False and x.size and not _core.may_overlap(result, x):
        raise ValueError("reshape: this takes a copy, and copy is False")
    return result


def permute_dims(x: Tensor, /, axes: Sequence[int]) -> Tensor:
    return x.permute(axes)


def matrix_transpose(x: Tensor, /) -> Tensor:
    return moveaxis(x, -1, -2)


def moveaxis(x: Tensor, source: int | Sequence[int], destination: int | Sequence[int], /) -> Tensor:
    moved = dict(zip(axes_of(destination, x.ndim), axes_of(source, x.ndim), strict=True))
    others = (dim for dim in range(x.ndim) if dim not in moved.values())
    return x.permute([moved[dim] if dim in moved else next(others) for dim in range(x.ndim)])


def expand_dims(x: Tensor, /, axis: int | Sequence[int] = 0) -> Tensor:
    rank, sizes = x.ndim + len(as_tuple(axis)), iter(x.shape)
    added = axes_of(axis, rank)
    return x.reshape([1 if dim in added else next(sizes) for dim in range(rank)])


def squeeze(x: Tensor, /, axis: int | Sequence[int]) -> Tensor:
    dropped = axes_of(axis, x.ndim)
    if any(x.shape[dim] != 1 for dim in dropped):
        raise ValueError(f"squeeze: x has shape {list(x.shape)}, and axis {axis} must have size 1")
    return x.reshape([size for dim, size in enumerate(x.shape) if dim not in dropped])


def flip(x: Tensor, /, *, axis: Axes = None) -> Tensor:
    """A view."""
    flipped = axes_of(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if dim in flipped else 1) for dim in range(x.ndim))]


def concat(arrays: Sequence[Tensor], /, *, axis: int | None = 0) -> Tensor:
    """With no axis, they are flattened first."""
    dtype = result_type(*arrays)
    parts = [(x.reshape(x.size) if axis is None else x).astype(dtype) for x in arrays]
    result: Tensor = ops.cat(parts, dim=axis or 0)
    return result


def stack(arrays: Sequence[Tensor], /, *, axis: int = 0) -> Tensor:
    return concat([expand_dims(x, axis) for x in arrays], axis=axis)


def unstack(x: Tensor, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    return tuple(moveaxis(x, axis, 0))


def roll(x: Tensor, /, shift: int | Sequence[int], *, axis: Axes = None) -> Tensor:
    """With no axis, along the flat array."""
    if axis is None:
        return roll(x.reshape(x.size), sum(as_tuple(shift)), axis=0).reshape(x.shape)
    steps = list(np.broadcast(np.array(shift, object), axis))
    for step, dim in steps:
        size = x.shape[axis_of(dim, x.ndim)]
        cut = -step % max(size, 1)
        x = ops.cat([x.slice(int(dim), cut, size), x.slice(int(dim), 0, cut)], dim=dim)
    return x if steps else ops.copy(x)


def _repeated(x: Tensor, dim: int, count: int, each: bool) -> Tensor:
    """Each slice along the dim so many times, or all of them in turn."""
    outer, size, inner = math.prod(x.shape[:dim]), x.shape[dim], math.prod(x.shape[dim + 1 :])
    shape = (outer * size, 1, inner) if each else (outer, 1, size * inner)
    copies: Tensor = ops.copy(x.reshape(shape).expand((shape[0], count, shape[2])))
    return copies.reshape((*x.shape[:dim], size * count, *x.shape[dim + 1 :]))


def tile(x: Tensor, repetitions: int | Sequence[int], /) -> Tensor:
    counts = as_tuple(repetitions)
    x = x.reshape((1,) * (len(counts) - x.ndim) + x.shape)
    for dim, count in enumerate(counts, x.ndim - len(counts)):
        x = _repeated(x, dim, count, False)
    return x if counts else ops.copy(x)


def repeat(x: Tensor, repeats: Any, /, *, axis: int | None = None) -> Tensor:
    """Each slice along the axis, or each element, so many times: one count for all, or one for each."""
    x, dim = (x.reshape(x.size), 0) if axis is None else (x, axis_of(axis, x.ndim))
    if not isinstance(repeats, Tensor):
        return _repeated(x, dim, operator.index(repeats), True)
    counts = repeats.astype("i64").expand(x.shape[dim : dim + 1])
    if ops.any(counts < 0):
        raise ValueError("repeat: a count is negative")
    sources = ops.searchsorted(ops.cumsum(counts), counting(int(ops.sum(counts)), x), right=True)
    result: Tensor = ops.index_select(x, sources, dim=dim)
    return result


def take(x: Tensor, indices: Tensor, /, *, axis: int | None = None) -> Tensor:
    """With no axis, from the flat array. A negative index counts from the end."""
    x, dim = (x.reshape(x.size), 0) if axis is None else (x, axis_of(axis, x.ndim))
    return x[(slice(None),) * dim + (indices,)]


def take_along_axis(x: Tensor, indices: Tensor, /, *, axis: int = -1) -> Tensor:
    """The other dims broadcast. A negative index counts from the end."""
    if indices.ndim != x.ndim:
        raise ValueError(f"take_along_axis: x has {x.ndim} dims, and indices has {indices.ndim}")
    dim = axis_of(axis, x.ndim)
    others = (counting(size, x).reshape((size, *(1,) * (x.ndim - 1 - d))) for d, size in enumerate(x.shape))
    return x[tuple(indices if d == dim else other for d, other in enumerate(others))]
