"""Reading and writing by indices and masks, and the operators that only move elements."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, atleast_1d

import kernelry as kr

from .. import _C
from .._registration import Refusal, kernel, kernels
from .._steps import kernel_source


def _subscript(x: Tensor, indices: list[Tensor | None]) -> tuple[Any, ...]:
    def part(index: Tensor | None) -> Any:
        if index is None:
            return slice(None)
        return kr.asarray(index.to(x.device, torch.bool if index.dtype == torch.uint8 else index.dtype))

    return tuple(map(part, indices))


def _numbered(x: Tensor) -> Tensor:
    """Each element's place in the flat tensor."""
    return torch.arange(x.numel(), device=x.device).view(x.shape)


def _add_at(x: Tensor, places: Tensor, values: Tensor) -> Tensor:
    values = values.expand(places.shape)
    if x.is_complex():
        return torch.complex(_add_at(x.real, places, values.real), _add_at(x.imag, places, values.imag))
    if not x.is_floating_point():
        return combine_at(x, places, values, "sum", True)
    flat = (each.flatten().resolve_neg() for each in (x, places, values))
    return _C.adopt(kr.index_add(*flat)).view(x.shape)


@kernel("index.Tensor", is_described=False)
def index(x: Tensor, indices: list[Tensor | None]) -> kr.Tensor:
    return kr.asarray(x)[_subscript(x, indices)]


@kernel("_index_put_impl_")
def index_put(
    x: Tensor, indices: list[Tensor | None], values: Tensor, accumulate: bool, unsafe: bool
) -> None:
    if values.dtype != x.dtype:
        raise Refusal("the values have another dtype")
    values = values.to(x.device) if values.dim() == 0 else values
    if accumulate:
        x.copy_(_add_at(x, torch.ops.aten.index(_numbered(x), indices), values))
    else:
        kr.asarray(x)[_subscript(x, indices)] = kr.asarray(values)


def _by_slices(function: Callable[..., kr.Tensor], in_place: bool) -> Callable[..., Any]:
    def run(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any = 1) -> Any:
        source = atleast_1d(source if alpha == 1 else source * alpha)
        if function is kr.index_add and not x.is_floating_point():
            sums = _add_at(x, atleast_1d(_numbered(x)).index_select(dim, index), source)
            return x.copy_(sums) if in_place else sums
        return function(
            atleast_1d(x), atleast_1d(index), source, dim=dim, out=atleast_1d(x) if in_place else None
        )

    return run


def _sources(index: Tensor, source: Any, like: Tensor) -> Tensor:
    """One for each index."""
    if not isinstance(source, Tensor):
        return like.new_full((), source).expand(index.shape)
    return atleast_1d(source)[tuple(map(slice, index.shape))]


def _by_elements(function: Callable[..., kr.Tensor]) -> Callable[..., Any]:
    def run(x: Tensor, dim: int, index: Tensor, source: Any) -> Any:
        if index.numel() == 0:
            return x
        if function is kr.scatter_add and not x.is_floating_point():
            return scatter_reduce(x, dim, index, source, "sum")
        return function(atleast_1d(x), atleast_1d(index), _sources(atleast_1d(index), source, x), dim=dim)

    return run


@functools.cache
def _combiner(rule: str) -> kr.Kernel:
    defines = {"RULE": ["prod", "amax", "amin", "sum"].index(rule)}
    return kr.Kernel(kernel_source("combine.kr"), name="combine.kr", defines=defines)


def combine_at(x: Tensor, places: Tensor, values: Tensor, rule: str, include_self: bool) -> Tensor:
    """The places are in the flat tensor, and have been checked."""
    if x.is_complex() and rule not in ("sum", "mean"):
        raise Refusal("it has no kernel for complex numbers")
    wide = torch.promote_types(x.dtype, torch.float32 if x.is_floating_point() else torch.int32)
    totals = x.to(wide, copy=True, memory_format=torch.contiguous_format).view(-1)
    places, values = places.flatten(), values.flatten().to(wide)
    if not include_self:
        # For an extreme, any of the values serves as the start.
        start = values if rule in ("amax", "amin") else totals.new_full((), rule == "prod")
        totals[places] = start
    is_whole = not (wide.is_floating_point or wide.is_complex)
    if rule in ("sum", "mean") and not is_whole:
        totals = _add_at(totals, places, values)
    elif len(places):
        _combiner(rule.replace("mean", "sum"))(totals, places, values, len(places), items=len(places))
    if rule == "mean":
        counts = _add_at(
            torch.full_like(totals, include_self, dtype=torch.int64), places, places.new_ones(())
        )
        totals = totals.div(counts.clamp(min=1), rounding_mode="floor" if is_whole else None)
    return totals.view(x.shape)


@kernel("scatter_reduce.two scatter.reduce scatter.value_reduce")
def scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Any, rule: str, include_self: bool = True
) -> Tensor:
    if index.numel() == 0:
        return x
    index = atleast_1d(index)
    rule = {"add": "sum", "multiply": "prod", "max": "amax", "min": "amin"}.get(rule, rule)
    return combine_at(
        x, atleast_1d(_numbered(x)).gather(dim, index), _sources(index, source, x), rule, include_self
    )


@kernel("index_reduce")
def index_reduce(x: Tensor, dim: int, index: Tensor, source: Tensor, rule: str, include_self: bool) -> Tensor:
    return combine_at(x, _numbered(x).index_select(dim, index), source, rule, include_self)


@kernel("index_fill_.int_Scalar index_fill_.int_Tensor")
def index_fill(x: Tensor, dim: int, index: Tensor, value: Any) -> None:
    atleast_1d(x).movedim(dim, 0)[atleast_1d(index)] = (
        value.to(x) if isinstance(value, Tensor) else x.new_full((), value)
    )


@kernel("put_")
def put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool) -> None:
    if index.numel() != source.numel():
        raise Refusal("the index and the source differ in size")
    x.copy_(x.flatten().index_put((index.flatten(),), source.flatten(), accumulate).view(x.shape))


@kernel("masked_scatter_")
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> None:
    count = int(mask.expand(x.shape).sum())
    if mask.dtype != torch.bool or source.dtype != x.dtype or count > source.numel():
        raise Refusal("the mask or the source does not fit")
    atleast_1d(x)[atleast_1d(mask.expand(x.shape))] = source.flatten()[:count]


@kernel("repeat_interleave.Tensor", is_described=False)
def repeat_interleave(repeats: Tensor, size: int | None) -> Tensor:
    if repeats.dim() != 1 or (size is None and (repeats < 0).any()):
        raise Refusal("the repeats are no vector of counts")
    places = torch.arange(int(repeats.sum()) if size is None else size, device=repeats.device)
    return torch.searchsorted(repeats.cumsum(0), places, right=True).to(repeats.dtype)


@kernel("nonzero_static")
def nonzero_static(x: Tensor, size: int, fill: int) -> Tensor:
    found = x.nonzero()[:size]
    return torch.cat([found, found.new_full((size - len(found), x.dim()), fill)])


def _flip(x: Tensor, dims: list[int]) -> kr.Tensor:
    flipped = {dim % max(x.dim(), 1) for dim in dims}
    return kr.asarray(x)[tuple(slice(None, None, -1 if dim in flipped else 1) for dim in range(x.dim()))]


@kernel("roll")
def roll(x: Tensor, shifts: list[int], dims: list[int]) -> Tensor:
    x = x if dims and x.dim() else x.flatten()
    for shift, dim in zip(shifts, dims or [0], strict=True):
        x = torch.cat(x.tensor_split([-shift % x.size(dim)], dim)[::-1], dim)
    return x


kernel("nonzero", is_described=False)(lambda x: _C.adopt(kr.nonzero(x)).mT.contiguous().mT)
kernel("masked_select", is_described=False)(lambda x, mask: kr.masked_select(x, mask))
kernels(
    {
        "gather": lambda x, dim, index, _: kr.gather(atleast_1d(x), atleast_1d(index), dim=dim),
        "scatter.src scatter.value": _by_elements(kr.scatter),
        "scatter_add": _by_elements(kr.scatter_add),
        "index_add": _by_slices(kr.index_add, False),
        "index_add_": _by_slices(kr.index_add, True),
        "index_copy": _by_slices(kr.index_copy, False),
        "index_copy_": _by_slices(kr.index_copy, True),
        "flip": _flip,
        "tril": lambda x, diagonal: kr.tril(x, diagonal=diagonal),
        "triu": lambda x, diagonal: _C.adopt(kr.tril(x.mT, diagonal=-diagonal)).mT,
        "pixel_shuffle": lambda x, factor: kr.pixel_shuffle(x, factor=factor),
        "pixel_unshuffle": lambda x, factor: kr.pixel_shuffle_backward(x, factor=factor),
    }
)


def _resized_like(out: Tensor, make: Callable[..., Tensor], *arguments: Any) -> Tensor:
    shape = make(*arguments, dtype=out.dtype, device="meta").shape
    return out if out.numel() == shape.numel() and len(shape) == 1 else out.resize_(shape)


@kernel("arange.start_out")
def arange(start: float, end: float, step: float, out: Tensor) -> None:
    count = _resized_like(out, torch.arange, start, end, step).numel()
    if not out.is_floating_point():
        start, step = int(start), int(step)
    if count and step:
        stop = start + (count - 0.5) * step if isinstance(start + step, float) else start + count * step
        kr.arange(start=start, stop=stop, step=step, dtype=out.dtype, out=out.view(-1))
    else:
        out.fill_(start)


@kernel("_efficientzerotensor")
def zeros(
    shape: list[int], dtype: torch.dtype | None, layout: Any, device: torch.device, pins: Any
) -> Tensor:
    return torch.zeros(shape, dtype=dtype, device=device)


@kernel("linspace.out")
def linspace(start: Any, end: Any, steps: int, out: Tensor) -> None:
    _resized_like(out, torch.linspace, start, end, steps).view(-1).copy_(
        torch._refs.linspace(start, end, steps, dtype=out.dtype, device=out.device)
    )


@kernel("logspace.out")
def logspace(start: Any, end: Any, steps: int, base: float, out: Tensor) -> None:
    _resized_like(out, torch.logspace, start, end, steps).view(-1).copy_(
        torch._refs.logspace(start, end, steps, base, dtype=out.dtype, device=out.device)
    )


@kernel("eye.m_out")
def eye(rows: int, columns: int, out: Tensor) -> None:
    out.resize_(rows, columns).zero_().diagonal().fill_(1)


kernel("eye.out")(lambda rows, out: eye(rows, rows, out))
