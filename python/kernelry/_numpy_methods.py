"""The members of Tensor that the Array API standard asks for, and NumPy's everyday methods."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import array_api as xp
from ._arrays import to_numpy
from ._core import Device, Tensor

_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12")

# These need no values, or would write to the copy.
_LEFT_ALONE = {
    "shape",
    "ndim",
    "size",
    "flip",
    "copyto",
    "put",
    "place",
    "putmask",
    "fill_diagonal",
    "put_along_axis",
}


def _on_host(value: Any) -> Any:
    return to_numpy(value) if isinstance(value, Tensor) else value


def _part(view: Callable[[Tensor], Tensor]) -> property:
    return property(view, lambda self, values: view(self).__setitem__(..., values))


def _along_axis(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def method(self: Tensor, axis: Any = None, **options: Any) -> Tensor:
        if "ddof" in options:
            options["correction"] = options.pop("ddof")
        return function(self, axis=axis, **options)

    return method


def _running(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda self, axis=None, dtype=None: function(
        self.ravel() if axis is None else self, axis=axis, dtype=dtype
    )


class NumpyMethods:
    """Their `self` is a Tensor."""

    sum, prod, mean, var, std = map(_along_axis, (xp.sum, xp.prod, xp.mean, xp.var, xp.std))
    max, min, argmax, argmin, any, all = map(
        _along_axis, (xp.max, xp.min, xp.argmax, xp.argmin, xp.any, xp.all)
    )
    cumsum, cumprod = map(_running, (xp.cumulative_sum, xp.cumulative_prod))
    clip, conj, copy, nonzero = xp.clip, xp.conj, xp.positive, xp.nonzero
    real, imag, mT = _part(xp.real), _part(xp.imag), property(xp.matrix_transpose)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in _VERSIONS:
            raise ValueError(f"version {api_version} of the Array API is not known")
        return xp

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        """NumPy's functions give NumPy's arrays. Many would else call these methods."""
        if function.__name__ not in _LEFT_ALONE:
            arguments = map(_on_host, arguments)
            options = {name: each if name == "out" else _on_host(each) for name, each in options.items()}
        return getattr(function, "__wrapped__", function)(*arguments, **options)

    def to_device(self: Any, device: Device, /, *, stream: None = None) -> Tensor:
        if stream is not None:
            raise ValueError("to_device: it takes no stream: use a kr.Queue")
        result: Tensor = self.to(device)
        return result

    @property
    def nbytes(self: Any) -> int:
        return int(self.size * self.itemsize)

    def ravel(self: Any) -> Any:
        return self.reshape(self.size)

    def flatten(self: Any) -> Tensor:
        return xp.reshape(self, (self.size,), copy=True)

    def squeeze(self: Any, axis: Any = None) -> Tensor:
        return xp.squeeze(
            self, [dim for dim, size in enumerate(self.shape) if size == 1] if axis is None else axis
        )

    def transpose(self: Any, *axes: Any) -> Any:
        return self.permute(*axes) if axes else self.T

    def swapaxes(self: Any, first: int, second: int) -> Any:
        dims = list(range(self.ndim))
        dims[first], dims[second] = dims[second], dims[first]
        return self.permute(dims)

    def argsort(self: Any, axis: int | None = -1) -> Tensor:
        return xp.argsort(self.ravel() if axis is None else self, axis=axis or 0)

    def round(self: Any, decimals: int = 0) -> Any:
        scale = 10 ** abs(decimals)
        if self.dtype.kind in "fc":
            wide = self.astype(xp.result_type(self, "f32"))
            return (
                xp.round(wide * scale) / scale if decimals > 0 else xp.round(wide / scale) * scale
            ).astype(self.dtype)
        if decimals >= 0:
            return self.copy()
        # A half goes to the even multiple.
        whole, rest = divmod(self, scale)
        return (whole + (rest + whole % 2 > scale // 2)) * scale
