"""The fused optimizers, and GradScaler's two operators."""

import functools
import itertools
import math
from typing import Any

import torch
from torch import Tensor

from .. import _C
from .._registration import kernel

ADAM = """
    real decayed = p, slope = sign * g;
    if (is_decoupled != 0) decayed -= lr * decay * p; else if (decay != 0) slope += decay * p;
    next_p = decayed;
    next_m = m + (1 - beta1) * (slope - m);
    next_v = v * beta2 + rate2 * slope * slope;
    const real square = {square};
    const real divisor = sqrt(square) * rsqrt(-expm1(step * log_beta2)) + eps;
    next_p -= lr / -expm1(step * log_beta1) * next_m / divisor"""
SGD = """
    real slope = sign * g + (decay != 0 ? decay * p : 0);
    {momentum}
    next_p = p - lr * slope"""
MOMENTUM = """
    next_m = is_first != 0 ? slope : momentum * m + (1 - dampening) * slope;
    slope = is_nesterov != 0 ? slope + momentum * next_m : next_m;"""
ADAGRAD = """
    const real slope = sign * g + (decay != 0 ? decay * p : 0);
    next_v = v + slope * slope;
    next_p = p - lr / (1 + (step - 1) * lr_decay) * slope / (sqrt(next_v) + eps)"""


@functools.cache
def _update(
    name: str,
    body: str,
    dtype: torch.dtype,
    changed: tuple[str, ...],
    read: tuple[str, ...],
    numbers: tuple[str, ...],
) -> _C.Generated:
    if "skips" in read:
        body += "; if (skips != 0) " + ", ".join(f"next_{it} = {it}" for it in changed)
    parts = {
        "name": name,
        "body": body,
        "inputs": ", ".join(f"auto {it}" for it in changed + read),
        "outputs": ", ".join(f"auto next_{it}" for it in changed),
        "numbers": ", ".join(numbers),
    }
    return _C.Generated("elementwise", dtype, parts)


def _step(
    name: str, body: str, changed: dict[str, list[Tensor]], scale: Tensor | None, **operands: Any
) -> None:
    """An operand is a list with a tensor for each parameter, one tensor or number for them all, or None."""
    changed = {key: tensors for key, tensors in changed.items() if tensors}
    lists = {key: it for key, it in operands.items() if isinstance(it, list)}
    shared = {key: it for key, it in operands.items() if isinstance(it, Tensor) and not it.is_cpu}
    numbers = {key: float(it) for key, it in operands.items() if it is not None and key not in lists | shared}
    if scale is not None:
        torch._foreach_div_(lists["g"], scale.reshape(()))
    names = (tuple(changed), (*lists, *shared), tuple(numbers))
    common = [it.reshape(()) for it in shared.values()]
    calls = ([*tensors, *common] for tensors in zip(*changed.values(), *lists.values(), strict=True))
    for dtype, alike in itertools.groupby(calls, lambda tensors: tensors[0].dtype):
        _update(name, body, dtype, *names).update_each(list(alike), len(changed), list(numbers.values()))


def _adam(
    is_decoupled: bool,
    p: list[Tensor],
    g: list[Tensor],
    m: list[Tensor],
    v: list[Tensor],
    peaks: list[Tensor],
    steps: list[Tensor],
    *options: Any,
) -> None:
    lr, beta1, beta2, decay, eps, keeps_peak, maximizes, scale, skips = options
    body = ADAM.format(square="max(peak, next_v); next_peak = square" if keeps_peak else "next_v")
    log_beta1, log_beta2 = (math.log(beta) if beta else -math.inf for beta in (beta1, beta2))
    _step(
        "adam",
        body,
        {"p": p, "m": m, "v": v, "peak": peaks if keeps_peak else []},
        scale,
        g=g,
        step=steps,
        skips=skips,
        lr=lr,
        beta1=beta1,
        beta2=beta2,
        rate2=1 - beta2,
        log_beta1=log_beta1,
        log_beta2=log_beta2,
        decay=decay,
        eps=eps,
        sign=1 - 2 * maximizes,
        is_decoupled=is_decoupled,
    )


kernel("_fused_adam_ _fused_adam_.tensor_lr")(functools.partial(_adam, False))
kernel("_fused_adamw_ _fused_adamw_.tensor_lr")(functools.partial(_adam, True))


@kernel("_fused_sgd_ _fused_sgd_.tensor_lr")
def sgd(p: list[Tensor], g: list[Tensor], m: list[Tensor], *options: Any) -> None:
    decay, momentum, lr, dampening, is_nesterov, maximizes, is_first, scale, skips = options
    _step(
        "sgd",
        SGD.format(momentum=MOMENTUM if m else ""),
        {"p": p, "m": m},
        scale,
        g=g,
        skips=skips,
        lr=lr,
        decay=decay,
        momentum=momentum,
        dampening=dampening,
        is_nesterov=is_nesterov,
        is_first=is_first,
        sign=1 - 2 * maximizes,
    )


@kernel("_fused_adagrad_ _fused_adagrad_.tensor_lr")
def adagrad(p: list[Tensor], g: list[Tensor], v: list[Tensor], steps: list[Tensor], *options: Any) -> None:
    lr, lr_decay, decay, eps, maximizes, scale, skips = options
    _step(
        "adagrad",
        ADAGRAD,
        {"p": p, "v": v},
        scale,
        g=g,
        step=[it.to(p[0].device) for it in steps],
        skips=skips,
        lr=lr,
        lr_decay=lr_decay,
        decay=decay,
        eps=eps,
        sign=1 - 2 * maximizes,
    )


@functools.cache
def _finds_overflow(dtype: torch.dtype) -> _C.Generated:
    source = """
        Total identity() { return Total(0); }
        Total lift(real x, index_t position) { return Total(isfinite(x) ? 0 : 1); }
        Total combine(Total a, Total b) { return Total(max(a.found, b.found)); }
        void finish(out f32 y, Total total, index_t count) { y = total.found; }"""
    parts = {"name": "find_overflow", "source": source, "inputs": "x", "state": "found", "outputs": "f32 y"}
    return _C.Generated("reduction", dtype, parts)


@kernel("_amp_foreach_non_finite_check_and_unscale_")
def unscale(gradients: list[Tensor], found: Tensor, inverse: Tensor) -> None:
    flags = found.new_zeros(len(gradients) + 1)
    for g, flag in zip(gradients, flags.unbind(), strict=False):
        _finds_overflow(g.dtype)([g], [flag], dims=(1 << g.dim()) - 1)
        g.mul_(inverse.reshape(()))
    found.clamp_(min=flags.amax())


@kernel("_amp_update_scale_")
def update_scale(
    scale: Tensor, streak: Tensor, found: Tensor, growth: float, backoff: float, interval: int
) -> None:
    failed = (found != 0).reshape(())
    grows = streak + 1 == interval
    grown = torch.where(grows & (scale * growth).isfinite(), scale * growth, scale)
    scale.copy_(torch.where(failed, scale * backoff, grown))
    streak.add_(1).masked_fill_(failed | grows, 0)
