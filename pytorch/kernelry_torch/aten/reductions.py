"""Reductions and scans."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import kernelry as kr

from .. import _C
from .._registration import kernel, kernels


def ordered(x: Tensor) -> Tensor:
    """With a dim, and in a dtype that has an order."""
    return torch.atleast_1d(x.view(torch.uint8) if x.dtype == torch.bool else x)


def _over(function: Callable[..., kr.Tensor]) -> Callable[..., kr.Tensor]:
    """An empty list is all the dims. The result is reshaped and converted for us."""
    return lambda x, dim=None, *_: function(ordered(x), dim=None if dim == [] else dim)


def _truth(function: Callable[..., kr.Tensor]) -> Callable[..., Any]:
    return lambda x, dim=None, *_: x != 0 if dim == [] else function(ordered(x), dim=dim)


def _extreme(find: Callable[..., kr.Tensor]) -> Callable[..., Any]:
    def values_and_places(x: Tensor, dim: int, keepdim: bool) -> tuple[kr.Tensor, kr.Tensor]:
        places = find(ordered(x), dim=dim, keepdim=True)
        return kr.gather(ordered(x), places, dim=dim), places

    return values_and_places


def _scan(function: Callable[..., kr.Tensor]) -> Callable[..., kr.Tensor]:
    return lambda x, dim, dtype: function(ordered(x.to(dtype or x.dtype)), dim=dim)


kernels(
    {
        "amax max": _over(kr.amax),
        "amin min": _over(kr.amin),
        "argmax": _over(kr.argmax),
        "argmin": _over(kr.argmin),
        "max.dim": _extreme(kr.argmax),
        "min.dim": _extreme(kr.argmin),
        "any any.dim any.dims": _truth(kr.any),
        "all all.dim all.dims": _truth(kr.all),
        "prod": lambda x, dtype: kr.prod(x.to(dtype or x.dtype)),
        "prod.dim_int": lambda x, dim, _, dtype: kr.prod(ordered(x.to(dtype or x.dtype)), dim=dim),
        "cumsum": _scan(kr.cumsum),
        "cumprod": _scan(kr.cumprod),
    }
)


@kernel("var.correction")
def var(x: Tensor, dim: list[int] | None, correction: float | None, keepdim: bool) -> Tensor:
    parts = [x.real, x.imag] if x.is_complex() else [x]
    options: dict[str, Any] = {"dim": dim or None, "correction": 1 if correction is None else correction}
    first, *rest = [_C.adopt(kr.var(ordered(part.resolve_neg()), **options)) for part in parts]
    return sum(rest, first)


@kernel("equal", is_described=False)
def equal(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and bool((a == b).all())


@kernel("_assert_async _assert_async.msg", is_described=False)
def check(x: Tensor, message: str = "Expected Tensor with single nonzero value, but got zero") -> None:
    if not x:
        raise RuntimeError(message)


def _doublings(x: Tensor, dim: int) -> list[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    """Hillis and Steele's scan: at each step, the earlier and the later parts that it combines."""
    before = (slice(None),) * (dim % x.dim())
    reaches = [1 << step for step in range((x.size(dim) - 1).bit_length())]
    return [((*before, slice(-reach)), (*before, slice(reach, None))) for reach in reaches]


@kernel("_logcumsumexp", is_described=False)
def logcumsumexp(x: Tensor, dim: int) -> Tensor:
    sums = torch.atleast_1d(x).to(torch.promote_types(x.dtype, torch.float32), copy=True)
    for earlier, later in _doublings(sums, dim):
        sums[later] = torch.logaddexp(sums[earlier], sums[later])
    return sums.view(x.shape).to(x.dtype).contiguous()


def _running_extreme(wins: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., None]:
    def fill(x: Tensor, values: Tensor, places: Tensor, dim: int) -> None:
        values.copy_(x)
        places.movedim(dim, -1).copy_(torch.arange(x.size(dim), device=x.device))
        for earlier, later in _doublings(x, dim):
            stays = wins(values[later], values[earlier]) | values[later].isnan()
            for each in values, places:
                each[later] = torch.where(stays, each[later], each[earlier])

    return fill


kernel("_cummax_helper", is_described=False)(_running_extreme(torch.ge))
kernel("_cummin_helper", is_described=False)(_running_extreme(torch.le))
