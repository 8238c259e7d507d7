"""Random numbers."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Generator, Tensor

import kernelry as kr

from .. import _C
from .._registration import Refusal, kernel, kernels
from .._steps import kernel_source


def _draw(
    source: Callable[..., kr.Tensor], like: Tensor, generator: Generator | None, **options: Any
) -> Tensor:
    """In f32 at least, unless the options say otherwise."""
    options.setdefault("dtype", torch.promote_types(like.dtype, torch.float32))
    y = torch.empty(like.shape, dtype=options["dtype"], device=like.device)
    source(shape=like.shape, seed=0, offset=_C.draw(generator, like.device.index), out=y, **options)
    return y


def _require(condition: bool) -> None:
    if not condition:
        raise Refusal("a parameter is out of its range")


def _parts(x: Tensor) -> Tensor:
    _require(x.is_floating_point() or x.is_complex())
    return torch.view_as_real(x) if x.is_complex() else x


@kernel("uniform_")
def uniform(x: Tensor, low: float, high: float, generator: Generator | None) -> None:
    parts = _parts(x)
    _require(0 <= high - low <= torch.finfo(parts.dtype).max)
    if (low, high) == (0, 1):
        parts.copy_(_draw(kr.uniform, parts, generator, dtype=parts.dtype))
    else:
        parts.copy_(_draw(kr.uniform, parts, generator).mul_(high - low).add_(low))
        # Rounding may reach the end that is left out.
        parts.masked_fill_(parts == high, low)


@kernel("normal_")
def normal(x: Tensor, mean: Any, std: Any, generator: Generator | None) -> Tensor:
    _require(isinstance(std, Tensor) or std >= 0)
    draws = _draw(kr.normal, _parts(x), generator)
    draws = torch.view_as_complex(draws.mul_(math.sqrt(0.5))) if x.is_complex() else draws
    return x.copy_(draws.mul_(std).add_(mean))


@kernel("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor")
def normal_around(mean: Any, std: Any, generator: Generator | None) -> Tensor:
    return normal(torch.empty_like(mean + std), mean, std, generator)


@kernel("bernoulli_.float bernoulli_.Tensor")
def bernoulli(x: Tensor, p: Any, generator: Generator | None) -> None:
    _require(isinstance(p, Tensor) or 0 <= p <= 1)
    torch.lt(_draw(kr.uniform, x, generator), p.to(x.device) if isinstance(p, Tensor) else p, out=x)


@kernel("random_.from")
def integers(x: Tensor, low: int, high: int | None, generator: Generator | None) -> None:
    if x.is_floating_point():
        least, most = -math.inf, int(2 / torch.finfo(x.dtype).eps)
    else:
        least, most = (
            (0, 1) if x.dtype == torch.bool else (torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max)
        )
    high = min(most + 1, 2**63 - 1) if high is None else high
    _require(least <= low < high and (x.is_floating_point() or high <= most + 1))
    x.copy_(_draw(kr.randint, x, generator, low=low, high=high, dtype=torch.int64))


def _from_uniform(is_allowed: Callable[..., bool], transform: Callable[..., Tensor]) -> Callable[..., None]:
    """The transform is given values that are strictly between 0 and 1."""

    def fill(x: Tensor, *arguments: Any) -> None:
        *parameters, generator = arguments
        _require(is_allowed(*parameters))
        draws = _draw(kr.uniform, x, generator)
        x.copy_(transform(draws.clamp_(min=torch.finfo(draws.dtype).eps / 4), *parameters))

    return fill


@kernel("randperm.generator_out")
def randperm(n: int, generator: Generator | None, out: Tensor) -> None:
    offset = _C.draw(generator, out.device.index)
    out.resize_(n).copy_(_C.adopt(kr.randperm(n=n, seed=0, offset=offset, device=kr.asarray(out).device)))


@kernel("multinomial")
def multinomial(weights: Tensor, count: int, replaces: bool, generator: Generator | None) -> Tensor:
    _require(weights.is_floating_point() and count > 0 and (replaces or count <= weights.size(-1) > 0))
    weights = weights.to(torch.promote_types(weights.dtype, torch.float32))
    logits = weights.log()
    if count == 1:
        return _C.adopt(kr.sample(logits, offset=_C.draw(generator, weights.device.index)))
    ends = weights.cumsum(-1)
    _require(bool((weights >= 0).all() & ((ends[..., -1] > 0) & ends[..., -1].isfinite()).all()))
    if not replaces:
        return (logits + _draw(kr.gumbel_noise, weights, generator)).topk(count).indices
    draws = _draw(kr.uniform, ends[..., :1].expand(*ends.shape[:-1], count), generator)
    # Sums that were rounded apart must not give a category of no weight a share.
    ends = torch.where(weights > 0, ends, 0).cummax(-1).values
    return torch.searchsorted(ends, (1 - draws) * ends[..., -1:])


@functools.cache
def _dropout_kernel(is_packed: bool) -> kr.Kernel:
    return kr.Kernel(kernel_source("dropout.kr"), name="dropout.kr", defines={"PACKED": int(is_packed)})


@kernel("native_dropout", is_described=False)
def dropout(x: Tensor, p: float, trains: bool | None) -> tuple[Tensor, Tensor]:
    _require(x.is_floating_point() and 0 <= p <= 1)
    if trains is False:
        return x, torch.ones_like(x, dtype=torch.bool)
    y = torch.empty_like(x)
    kept = torch.empty_like(y, dtype=torch.bool)
    if x.stride() != y.stride() or x.storage_offset() % 4:
        x = torch.empty_like(y).copy_(x)
    count, offset = x.numel(), _C.draw(None, x.device.index)
    offsets = (offset, 0) if isinstance(offset, Tensor) else (None, offset)
    _dropout_kernel(count % 4 == 0)(
        *(each.as_strided((count,), (1,)) for each in (x, y, kept)),
        *offsets,
        p,
        1 / (1 - p) if p < 1 else 0,
        count,
        items=-(-count // (2 if x.dtype == torch.float64 else 4)),
    )
    return y, kept


@kernel("rrelu_with_noise")
def rrelu(
    x: Tensor, noise: Tensor, low: float, high: float, trains: bool, generator: Generator | None
) -> Tensor:
    if not trains:
        return torch.nn.functional.leaky_relu(x, (low + high) / 2)
    return x * noise.uniform_(low, high, generator=generator).masked_fill_(x > 0, 1)


kernels(
    {
        "rrelu_with_noise_": lambda x, *rest: x.copy_(rrelu(x, *rest)),
        "bernoulli.out": lambda p, generator, out: bernoulli(out.resize_(p.shape), p, generator),
        "random_.to": lambda x, high, generator: integers(x, 0, high, generator),
        "random_": lambda x, generator: integers(x, 0, None, generator),
        "log_normal_": lambda x, mean, std, generator: normal(x, mean, std, generator).exp_(),
        "exponential_": _from_uniform(lambda rate: rate > 0, lambda u, rate: u.log_().div_(-rate)),
        "geometric_": _from_uniform(lambda p: 0 < p < 1, lambda u, p: u.log_().div_(math.log1p(-p)).ceil_()),
        "cauchy_": _from_uniform(
            lambda _, scale: scale > 0, lambda u, median, scale: median + scale * (math.pi * (u - 0.5)).tan()
        ),
    }
)
