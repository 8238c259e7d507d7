"""The same values in memory of several layouts, for check_operator."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import asarray
from ._core import Device, Tensor
from ._dtypes import DType


def junk(shape: tuple[int, ...], dtype: DType, device: Device) -> Tensor:
    """Values that show if they are read, or if they are left in a result."""
    return asarray(np.full(shape, np.nan if dtype.kind in "fc" else 101), dtype, device)


def _reversed_dims(x: Tensor) -> Tensor:
    return x.permute(range(x.ndim - 1, -1, -1))


def _contiguous(like: Tensor) -> tuple[Tensor, Tensor]:
    memory = junk(like.shape, like.dtype, like.device)
    return memory, memory


def _strided(like: Tensor) -> tuple[Tensor, Tensor]:
    memory = junk((like.size, 2), like.dtype, like.device)
    return memory.select(1, 1).reshape(like.shape), memory


def _transposed(like: Tensor) -> tuple[Tensor, Tensor]:
    memory = junk(like.shape[::-1], like.dtype, like.device)
    return _reversed_dims(memory), memory


def _reversed(like: Tensor) -> tuple[Tensor, Tensor]:
    memory = junk(like.shape, like.dtype, like.device)
    every: Any = (slice(None, None, -1),) * like.ndim
    return memory[every], memory


def _unaligned(like: Tensor) -> tuple[Tensor, Tensor]:
    memory = junk((like.size + 2,), like.dtype, like.device)
    return memory[1:-1].reshape(like.shape), memory


# Each gives a view of junk with a tensor's shape, dtype and device, and all the memory around that view.
LAYOUTS: dict[str, Callable[[Tensor], tuple[Tensor, Tensor]]] = {
    "contiguous": _contiguous,
    "strided": _strided,
    "transposed": _transposed,
    "reversed": _reversed,
    "unaligned": _unaligned,
}


def laid_out(x: Tensor, layout: str) -> Tensor:
    view, _ = LAYOUTS[layout](x)
    view.copy_from(x)
    return view
