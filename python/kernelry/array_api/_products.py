import math
from collections.abc import Sequence

from .._core import Tensor
from ._base import axes_of, ops
from ._dtypes import result_type
from ._manipulation import moveaxis

__all__ = [
    "matmul", "tensordot", "vecdot",
]  # fmt: skip


def matmul(x1: Tensor, x2: Tensor, /) -> Tensor:
    return x1 @ x2


def tensordot(x1: Tensor, x2: Tensor, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Tensor:
    """Sums the products over pairs of axes: those listed, or so many of x1's last and x2's first."""
    given = axes if isinstance(axes, Sequence) else (range(-axes, 0), range(axes))
    first, second = axes_of(given[0], x1.ndim), axes_of(given[1], x2.ndim)
    sizes = [x1.shape[dim] for dim in first]
    if sizes != [x2.shape[dim] for dim in second]:
        raise ValueError(
            f"tensordot: the shapes {list(x1.shape)} and {list(x2.shape)} differ along the axes {axes}"
        )
    a, b = moveaxis(x1, first, range(-len(first), 0)), moveaxis(x2, second, range(len(second)))
    rows, columns, inner = a.shape[: a.ndim - len(first)], b.shape[len(second) :], math.prod(sizes)
    return (a.reshape(math.prod(rows), inner) @ b.reshape(inner, math.prod(columns))).reshape(rows + columns)


def vecdot(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    """The sum of conj(x1) x2 along the axis. The other dims broadcast."""
    a, b = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot: the shapes {list(x1.shape)} and {list(x2.shape)} differ along axis {axis}")
    result: Tensor = ops.sum((ops.conj(a) if a.dtype.kind == "c" else a) * b, dim=-1)
    return result.astype(result_type(x1, x2))
