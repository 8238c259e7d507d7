import math
import numbers
from typing import Any, NamedTuple

from .._arithmetic import operand
from .._core import Tensor
from ._base import ops
from ._statistics import count_nonzero

__all__ = [
    "argsort", "nonzero", "searchsorted", "sort", "unique_all", "unique_counts", "unique_inverse",
    "unique_values",
]  # fmt: skip


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def sort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """It is always stable. A NaN is the greatest."""
    result: Tensor = ops.sort(x, dim=axis, descending=descending)[0]
    return result


def argsort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    result: Tensor = ops.argsort(x, dim=axis, descending=descending)
    return result


def searchsorted(x1: Tensor, x2: Any, /, *, side: str = "left", sorter: Tensor | None = None) -> Tensor:
    """Where each of x2 would go in x1, which is sorted, or is so in the sorter's order."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side is {side!r}, and must be 'left' or 'right'")
    if x1.dtype.kind in "iu" and isinstance(x2, numbers.Real) and not math.isnan(x2):
        # The table's dtype need not hold the number, nor a float the table.
        return count_nonzero(x1 < x2 if side == "left" else x1 <= x2)
    result: Tensor = ops.searchsorted(
        x1 if sorter is None else x1[sorter], operand(x1, x2), right=side == "right"
    )
    return result


def nonzero(x: Tensor, /) -> tuple[Tensor, ...]:
    """The coordinates of the values that are not zero, as a vector for each dim."""
    if x.ndim == 0:
        raise ValueError("nonzero: x has no dims")
    return tuple(ops.nonzero(x).T)


def unique_all(x: Tensor, /) -> UniqueAll:
    """The values are in order, and each NaN is distinct."""
    return UniqueAll(*ops.unique(x))


def unique_counts(x: Tensor, /) -> UniqueCounts:
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: Tensor, /) -> UniqueInverse:
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def unique_values(x: Tensor, /) -> Tensor:
    return unique_all(x).values
