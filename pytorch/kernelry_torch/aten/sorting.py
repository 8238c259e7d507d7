"""Sorting, and what it serves."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import kernelry as kr

from .. import _C
from .._registration import Refusal, kernel
from .reductions import ordered


@kernel("sort.stable")
def sort(x: Tensor, stable: bool | None, dim: int, descending: bool) -> Any:
    return kr.sort(ordered(x), dim=dim, descending=descending)


@kernel("topk")
def topk(x: Tensor, k: int, dim: int, largest: bool, is_sorted: bool) -> Any:
    if largest and x.is_floating_point():
        return kr.topk(ordered(x), k=k, dim=dim)
    return [
        each.narrow(dim, 0, k).clone() for each in ordered(x).sort(dim=dim, stable=True, descending=largest)
    ]


def _pick(x: Tensor, dim: int, rank_in: Callable[[Tensor], Tensor]) -> list[Tensor]:
    """The value and the index at one place of each sorted row."""
    values, places = ordered(x).movedim(dim, -1).sort(stable=True)
    if values.size(-1) == 0:
        raise Refusal("the dim is empty")
    rank = rank_in(values).expand(*values.shape[:-1], 1)
    return [values.gather(-1, rank), places.gather(-1, rank)]


@kernel("kthvalue")
def kthvalue(x: Tensor, k: int, dim: int, keepdim: bool) -> list[Tensor]:
    return _pick(x, dim, lambda _: x.new_full((), k - 1, dtype=torch.int64))


def _middle_number(row: Tensor) -> Tensor:
    return ((row == row).sum(-1, keepdim=True) - 1).clamp(min=0) // 2


def _middle_or_nan(row: Tensor) -> Tensor:
    numbers = (row == row).sum(-1, keepdim=True)
    return torch.where(numbers < row.size(-1), numbers, (numbers - 1) // 2)


def _last_of_commonest(row: Tensor) -> Tensor:
    ends = torch.searchsorted(row, row, right=True)
    return ends.gather(-1, (ends - torch.searchsorted(row, row)).argmax(-1, keepdim=True)) - 1


for name, rule in {"median": _middle_or_nan, "nanmedian": _middle_number}.items():
    kernel(f"{name}.dim")(lambda x, dim, _, rule=rule: _pick(x, dim, rule))
    kernel(name)(
        lambda x, rule=rule: _pick(x.flatten(), 0, rule)[0] if x.numel() else torch.tensor(torch.nan).to(x)
    )
kernel("mode")(lambda x, dim, _: _pick(x, dim, _last_of_commonest))


@kernel("searchsorted.Tensor searchsorted.Scalar")
def searchsorted(
    rows: Tensor, x: Any, _: bool, right: bool, side: str | None, sorter: Tensor | None
) -> kr.Tensor:
    dtype = torch.result_type(rows, x)
    rows = rows if sorter is None else rows.gather(-1, sorter)
    values = torch.as_tensor(x, dtype=dtype, device=rows.device)
    return kr.searchsorted(ordered(rows.to(dtype)), ordered(values), right=right or side == "right")


@kernel("bucketize.Tensor bucketize.Scalar")
def bucketize(x: Any, boundaries: Tensor, narrow: bool, right: bool) -> kr.Tensor:
    return searchsorted(boundaries, x, narrow, right, None, None)


@kernel("isin.Tensor_Tensor")
def isin(x: Tensor, among: Tensor, are_unique: bool, invert: bool) -> Tensor:
    if among.numel() == 0:
        return torch.full_like(x, invert, dtype=torch.bool)
    dtype = torch.promote_types(x.dtype, among.dtype)
    known = among.to(dtype).flatten().sort().values
    return (known[torch.searchsorted(known, x.to(dtype)).clamp(max=len(known) - 1)] == x) != invert


@kernel("_unique2", is_described=False)
def unique(x: Tensor, is_sorted: bool, wants_inverse: bool, wants_counts: bool) -> tuple[Any, ...]:
    values, _, inverse, counts = kr.unique(x)
    nothing = x.new_empty(0, dtype=torch.int64)
    return values, inverse if wants_inverse else nothing, counts if wants_counts else nothing


kernel("_unique", is_described=False)(lambda x, is_sorted, inverts: unique(x, is_sorted, inverts, False)[:2])


@kernel("unique_consecutive", is_described=False)
def unique_consecutive(
    x: Tensor, wants_inverse: bool, wants_counts: bool, dim: int | None
) -> tuple[Tensor, ...]:
    if dim is not None and (x.dim() == 0 or x.numel() == 0):
        raise Refusal("it has no slices to compare")
    slices = x.reshape(x.numel(), 1) if dim is None else x.movedim(dim, 0).reshape(x.size(dim), -1)
    is_new = torch.ones(len(slices), dtype=torch.bool, device=x.device)
    is_new[1:] = (slices[1:] != slices[:-1]).any(1)
    starts = is_new.nonzero()[:, 0]
    inverse = (is_new.cumsum(0) - 1).view(x.shape if dim is None else -1)
    counts = starts.diff(append=starts.new_full((1,), len(slices)))
    values = x.flatten()[starts] if dim is None else x.index_select(dim, starts)
    return values, inverse if wants_inverse else starts[:0], counts if wants_counts else starts[:0]


@kernel("bincount", is_described=False)
def bincount(x: Tensor, weights: Tensor | None, minlength: int) -> kr.Tensor:
    if weights is not None and weights.dtype != torch.float32:
        weights = weights.double()
    return kr.bincount(x if x.is_floating_point() else x.long(), weights, minlength=minlength)


@kernel("histc", is_described=False)
def histc(x: Tensor, bins: int, low: float, high: float) -> Tensor:
    if low == high and x.numel():
        low, high = (each.item() for each in x.aminmax())
    low, high = (low - 1, high + 1) if low == high else (low, high)
    if not (bins > 0 and -torch.inf < low < high < torch.inf):
        raise Refusal("the bins or their range are wrong")
    inside = x[(x >= low) & (x <= high)].to(torch.promote_types(x.dtype, torch.float32))
    places = ((inside - low) * bins / (high - low)).long().clamp(max=bins - 1)
    return _C.adopt(kr.bincount(places, minlength=bins)).to(x.dtype)
