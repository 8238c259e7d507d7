"""What the namespace's modules share."""

import operator
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from .. import _core
from .._arithmetic import filled
from .._core import Tensor
from .._error import IndexingError

# The declared operators. Their stub does not exist until the library is built.
ops: Any = SimpleNamespace(**_core.functions)
Axes = int | Sequence[int] | None


def as_tuple(values: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, values)) if isinstance(values, Sequence) else (operator.index(values),)


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise IndexingError(f"axis {axis} is out of range for {rank} dims")
    return operator.index(axis) % rank


def axes_of(axes: Axes, rank: int) -> tuple[int, ...]:
    """None is all of them."""
    found = tuple(range(rank)) if axes is None else tuple(axis_of(axis, rank) for axis in as_tuple(axes))
    if len(set(found)) < len(found):
        raise ValueError(f"the axes {axes} name one twice")
    return found


def counting(count: int, like: Tensor) -> Tensor:
    result: Tensor = ops.arange(stop=count, dtype="i64", device=like.device)
    return result


def filled_like(x: Tensor, value: Any, shape: Sequence[int] | None = None) -> Tensor:
    return filled(x.shape if shape is None else shape, value, x.dtype, x.device)


def inexact(x: Tensor) -> Tensor:
    """Whole numbers become the default float."""
    return x if x.dtype.kind in "fc" else x.astype("f32")
