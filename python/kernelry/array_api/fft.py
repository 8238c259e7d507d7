"""The standard's Fourier transforms."""

from collections.abc import Callable, Sequence
from typing import Any

from .._core import Device, Tensor
from .._dtypes import DType
from ._base import Axes, axes_of, ops
from ._creation import arange
from ._dtypes import result_type
from ._elementwise import conj
from ._manipulation import roll

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]
_OPPOSITE = {"backward": "forward", "forward": "backward"}


def _transforms(operator: Any, least_dtype: str) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    """Along one axis, and along several."""

    def along_axes(
        x: Tensor,
        /,
        *,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str = "backward",
    ) -> Tensor:
        result: Tensor = operator(x.astype(result_type(x, least_dtype)), dim=axes, size=s, norm=norm)
        return result

    def along_axis(x: Tensor, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
        return along_axes(x, s=None if n is None else [n], axes=[axis], norm=norm)

    along_axes.__doc__ = along_axis.__doc__ = operator.__doc__.partition("\n")[0]
    return along_axis, along_axes


fft, fftn = _transforms(ops.fftn, "c32")
ifft, ifftn = _transforms(ops.ifftn, "c32")
rfft, rfftn = _transforms(ops.rfftn, "f32")
irfft, irfftn = _transforms(ops.irfftn, "c32")


def hfft(x: Tensor, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
    """The real spectrum of a signal with Hermitian symmetry, from its first half."""
    return irfft(conj(x), n=n, axis=axis, norm=_OPPOSITE.get(norm, norm))


def ihfft(x: Tensor, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
    """The inverse of hfft."""
    return conj(rfft(x, n=n, axis=axis, norm=_OPPOSITE.get(norm, norm)))


def fftfreq(n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """The frequency of each of fft's values, for n points that are d apart."""
    return ifftshift(arange(-(n // 2), n - n // 2, device=device)).astype(dtype or "f32") / (n * d)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """The frequency of each of rfft's values."""
    return arange(n // 2 + 1, device=device).astype(dtype or "f32") / (n * d)


def _shifted(x: Tensor, axes: Axes, direction: int) -> Tensor:
    dims = axes_of(axes, x.ndim)
    return roll(x, [x.shape[dim] // 2 * direction for dim in dims], axis=dims)


def fftshift(x: Tensor, /, *, axes: Axes = None) -> Tensor:
    """Moves the frequency 0 to the middle."""
    return _shifted(x, axes, 1)


def ifftshift(x: Tensor, /, *, axes: Axes = None) -> Tensor:
    """The inverse of fftshift."""
    return _shifted(x, axes, -1)
