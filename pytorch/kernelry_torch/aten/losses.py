"""Losses."""

from typing import Any

import torch
from torch import Tensor

import kernelry as kr

from .._operators import as_torch_operator
from .._registration import add, kernels

REDUCTIONS = ("none", "mean", "sum")


def _add_loss(name: str, *attributes: str) -> None:
    """Its arguments are tensors, the reduction, and then the attributes."""

    def adapted(function: Any) -> Any:
        def run(*arguments: Any) -> Any:
            *tensors, reduction = arguments[: len(arguments) - len(attributes)]
            dtype = torch.result_type(*tensors[:2])
            named = dict(zip(attributes, arguments[len(tensors) + 1 :], strict=True))
            return function(
                *(it if it is None else it.to(dtype) for it in tensors),
                reduction=REDUCTIONS[reduction],
                **named,
            )

        return run

    kernels({each: adapted(kr.find_operator(each)) for each in (name, f"{name}_backward")})


_add_loss("mse_loss")
_add_loss("smooth_l1_loss", "beta")
_add_loss("huber_loss", "delta")
_add_loss("binary_cross_entropy")
_add_loss("binary_cross_entropy_with_logits")
kernels(
    {
        "nll_loss_forward nll_loss2d_forward": lambda x, target, weight, reduction, ignored: kr.nll_loss(
            x,
            target.long().reshape(x.shape[:1] + x.shape[2:] if x.dim() > 1 else ()),
            weight,
            reduction=REDUCTIONS[reduction],
            ignore_index=ignored,
        ),
        "nll_loss_backward nll_loss2d_backward": lambda g, x, target, weight, reduction, ignored, total: (
            kr.nll_loss_backward(
                g,
                target.long().reshape(x.shape[:1] + x.shape[2:] if x.dim() > 1 else ()),
                total,
                weight,
                input_shape=x.shape,
                reduction=REDUCTIONS[reduction],
                ignore_index=ignored,
            )
        ),
    }
)


def _row_losses_backward(g: Tensor, x: Tensor, target: Tensor, *, ignore_index: int) -> Tensor:
    if not torch.is_grad_enabled():
        return _fused_backward(g, x, target, ignore_index=ignore_index)
    # The gradient is to have a gradient of its own.
    is_target = target[:, None] == torch.arange(x.size(1), device=x.device)
    return (x.softmax(1) - is_target.to(x.dtype)) * (g * (target != ignore_index))[:, None]


_fused_backward = as_torch_operator(
    kr.cross_entropy_backward,
    name="kernelry::cross_entropy_backward",
    like=lambda g, x, _, **__: x.new_empty(x.shape),
)
_row_losses = as_torch_operator(
    kr.cross_entropy,
    _row_losses_backward,
    name="kernelry::cross_entropy",
    like=lambda x, _, **__: x.new_empty(x.size(0)),
)


def cross_entropy(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: int = 1,
    ignored: int = -100,
    smoothing: float = 0,
) -> Tensor:
    """The usual case keeps no log-probabilities, which for a language model are its largest tensor."""
    is_usual = (
        x.dim() == 2 and target.shape == x.shape[:1] and target.dtype == torch.int64 and x.is_floating_point()
    )
    is_transformed = (
        torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0
    )
    is_plain = weight is None and not smoothing and x.device == target.device and not is_transformed
    if not (is_usual and is_plain and x.numel() > 0):
        composite = torch._C.DispatchKey.CompositeImplicitAutograd
        return torch.ops.aten.cross_entropy_loss.default._op_dk(
            composite, x, target, weight, reduction, ignored, smoothing
        )
    losses = _row_losses(x, target, ignore_index=ignored).to(torch.promote_types(x.dtype, torch.float32))
    if REDUCTIONS[reduction] != "none":
        losses = losses.sum() / (target != ignored).sum() if REDUCTIONS[reduction] == "mean" else losses.sum()
    return losses if torch.is_autocast_enabled("kernelry") else losses.to(x.dtype)


add(torch.ops.aten.cross_entropy_loss.default, cross_entropy, "AutogradPrivateUse1")
