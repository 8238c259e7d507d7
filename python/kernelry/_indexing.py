import operator
from typing import Any

from ._core import Tensor
from ._error import IndexingError

_FAR = 2**62


def _bounded(index: Any, default: int = 0) -> int:
    return default if index is None else max(-_FAR, min(operator.index(index), _FAR))


def _is_basic(index: Any) -> bool:
    is_integer = hasattr(index, "__index__") and not isinstance(index, bool) and not getattr(index, "ndim", 0)
    return is_integer or index is None or index is Ellipsis or isinstance(index, slice)


def view(tensor: Tensor, key: Any) -> Tensor:
    """NumPy's basic indexing: integers, slices, None and one Ellipsis."""
    indices = key if isinstance(key, tuple) else (key,)
    for index in indices:
        if not _is_basic(index):
            raise TypeError(f"a {type(index).__name__} cannot index a tensor: use kr.index_select")
    unnamed = tensor.ndim - sum(index is not None and index is not Ellipsis for index in indices)
    if unnamed < 0 or sum(index is Ellipsis for index in indices) > 1:
        raise IndexingError(f"too many indices for the shape {list(tensor.shape)}")

    dim = 0
    for index in indices:
        if index is Ellipsis:
            dim += unnamed
        elif index is None:
            tensor = tensor.reshape(*tensor.shape[:dim], 1, *tensor.shape[dim:])
            dim += 1
        elif isinstance(index, slice):
            step = _bounded(index.step, 1)
            end = _FAR if step > 0 else -_FAR
            tensor = tensor.slice(dim, _bounded(index.start, -end), _bounded(index.stop, end), step)
            dim += 1
        else:
            tensor = tensor.select(dim, _bounded(index))
    return tensor
