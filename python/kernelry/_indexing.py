"""Indexing as in NumPy."""

import operator
from typing import Any

import numpy as np

from ._arithmetic import beside
from ._arrays import asarray
from ._core import Tensor, functions
from ._error import IndexingError

_FAR = 2**62


def _bounded(index: Any, default: int = 0) -> int:
    return default if index is None else max(-_FAR, min(operator.index(index), _FAR))


def _is_basic(index: Any) -> bool:
    if index is None or index is Ellipsis or type(index) in (int, slice):
        return True
    is_truth = isinstance(index, bool) or "bool" in str(getattr(index, "dtype", ""))
    return hasattr(index, "__index__") and not is_truth and not getattr(index, "ndim", 0)


def _as_array(index: Any, tensor: Tensor) -> Tensor:
    """A mask or i64 indices, on the tensor's device."""
    if not hasattr(index, "__dlpack__") and not isinstance(index, list | tuple | range | bool | np.bool_):
        raise TypeError(f"a {type(index).__name__} cannot index a tensor")
    array = asarray(index, device=tensor.device)
    if array.dtype.kind not in "biu" and (array.size or hasattr(index, "dtype")):
        raise IndexingError(f"an index array is {array.dtype}, and must be integers or bools")
    if array.dtype == "u64":
        array = functions["clamp"](array, max=_FAR)
    return array if array.dtype in ("bool", "i32") else array.astype("i64")


def _dims_taken(index: Any) -> int:
    is_mask = type(index) is Tensor and index.dtype.kind == "b"
    return index.ndim if is_mask else index is not None and index is not Ellipsis


def _resolve(tensor: Tensor, indices: tuple[Any, ...]) -> tuple[Tensor, dict[int, Tensor]]:
    """The view that the basic indices give, and an index array for some of its dims."""
    unnamed = tensor.ndim - sum(map(_dims_taken, indices))
    if unnamed < 0 or sum(index is Ellipsis for index in indices) > 1:
        raise IndexingError(f"too many indices for the shape {list(tensor.shape)}")
    arrays: dict[int, Tensor] = {}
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
        elif type(index) is not Tensor or _is_basic(index):
            tensor = tensor.select(dim, _bounded(index))
        elif index.dtype.kind != "b":
            arrays[dim] = index
            dim += 1
        else:
            if index.ndim == 0:
                tensor, index = tensor.reshape(*tensor.shape[:dim], 1, *tensor.shape[dim:]), index.reshape(1)
            _check_mask(index, tensor.shape[dim : dim + index.ndim])
            arrays.update(enumerate(functions["nonzero"](index).T, dim))
            dim += index.ndim
    return tensor, arrays


def _check_mask(mask: Tensor, shape: tuple[int, ...]) -> None:
    # NumPy lets an empty mask stand for any size.
    if mask.ndim != len(shape) or any(
        size not in (0, wanted) for size, wanted in zip(mask.shape, shape, strict=True)
    ):
        raise IndexingError(f"a mask of shape {list(mask.shape)} cannot index dims of sizes {list(shape)}")


def _gathered(tensor: Tensor, indices: tuple[Any, ...]) -> tuple[Tensor, list[Tensor], int]:
    """A view, the arrays that index neighbouring dims of it, and the first of those."""
    view, arrays = _resolve(tensor, indices)
    places = [
        i
        for i, index in enumerate(indices)
        if index is not None and index is not Ellipsis and type(index) is not slice
    ]
    if places[-1] - places[0] < len(places):
        return view, list(arrays.values()), min(arrays)
    # Arrays and integers that stand apart put their dims first.
    return (
        view.permute([*arrays, *(dim for dim in range(view.ndim) if dim not in arrays)]),
        list(arrays.values()),
        0,
    )


def _indices_of(tensor: Tensor, key: Any) -> tuple[tuple[Any, ...], bool]:
    """With whether they are all basic."""
    indices = key if isinstance(key, tuple) else (key,)
    if all(map(_is_basic, indices)):
        return indices, True
    return tuple(index if _is_basic(index) else _as_array(index, tensor) for index in indices), False


def _is_whole_mask(tensor: Tensor, indices: tuple[Any, ...]) -> bool:
    return len(indices) == 1 and indices[0].dtype.kind == "b" and indices[0].shape == tensor.shape


def read(tensor: Tensor, key: Any) -> Tensor:
    indices, is_basic = _indices_of(tensor, key)
    if is_basic:
        return _resolve(tensor, indices)[0]
    if _is_whole_mask(tensor, indices):
        result: Tensor = functions["masked_select"](tensor, indices[0])
    else:
        view, arrays, dim = _gathered(tensor, indices)
        result = functions["index"](view, arrays, dim=dim)
    return result


def assign(tensor: Tensor, key: Any, value: Any) -> None:
    indices, is_basic = _indices_of(tensor, key)
    values = beside(tensor, value).astype(tensor.dtype)
    while values.shape[:1] == (1,):
        values = values.select(0, 0)
    if is_basic:
        _resolve(tensor, indices)[0].copy_from(values)
    elif values.ndim == 0 and _is_whole_mask(tensor, indices):
        # This waits for no count, so a graph can record it.
        functions["where"](indices[0], values.to(tensor.device), tensor, out=tensor)
    else:
        view, arrays, dim = _gathered(tensor, indices)
        functions["index_put"](view, values.to(tensor.device), arrays, dim=dim)
