"""ATen's calls as Kernelry's.

An entry takes `move`, which gives a PyTorch tensor on the device, and the call's own arguments. It gives the
function to time, whose first result is the call's.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import kernelry as kr

Move = Callable[[Any], kr.Tensor]
Timed = Callable[[], Any]
Entry = Callable[..., Timed]

# These launch nothing.
FREE = {"_unsafe_view", "detach", "empty", "empty_like", "lift_fresh", "new_empty", "_local_scalar_dense"}


def plain(operator: Any, tensors: int, *names: str) -> Entry:
    """The first arguments are tensors, and the next are the attributes named. The rest do not matter."""

    def entry(move: Move, *arguments: Any, **keywords: Any) -> Timed:
        attributes = dict(zip(names, arguments[tensors:], strict=False)) | {
            k: v for k, v in keywords.items() if k in names
        }
        return partial(operator, *map(move, arguments[:tensors]), **attributes)

    return entry


def arithmetic(name: str) -> Entry:
    def entry(move: Move, a: Any, b: Any) -> Timed:
        if isinstance(b, torch.Tensor) and b.ndim > 0:
            dtype = torch.result_type(a, b)
            return partial(getattr(kr, name), move(a.to(dtype)), move(b.to(dtype)))
        number = b.item() if isinstance(b, torch.Tensor) else b
        return partial(getattr(kr, f"{name}_scalar"), move(a), value=number)

    return entry


def convolution(
    move: Move, x: Any, w: Any, b: Any, stride: Any, padding: Any, dilation: Any, *rest: Any
) -> Timed:
    tensors = [move(each) for each in (x, w, b) if each is not None]
    return partial(kr.conv2d, *tensors, stride=stride, padding=padding, dilation=dilation, groups=rest[-1])


def convolution_backward(
    move: Move, g: Any, x: Any, w: Any, _: Any, stride: Any, padding: Any, dilation: Any, *rest: Any
) -> Timed:
    groups, wanted = rest[-2:]
    g, x, w = move(g), move(x), move(w)
    layer = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    gradients = [
        partial(kr.conv2d_backward_input, g, w, input_shape=x.shape, **layer),
        partial(kr.conv2d_backward_weight, g, x, weight_shape=w.shape, **layer),
        partial(kr.conv_backward_bias, g),
    ]
    return lambda: [gradient() for gradient, is_wanted in zip(gradients, wanted, strict=True) if is_wanted]


def batch_norm(
    move: Move, x: Any, w: Any, b: Any, mean: Any, var: Any, _: bool, momentum: float, eps: float
) -> Timed:
    x, w, b, averages = map(move, (x, w, b, torch.stack([mean, var]).float()))
    statistics = kr.copy(averages)
    results = None, statistics[0], statistics[1]

    def run() -> Any:
        y = kr.batch_norm(x, w, b, eps=eps, out=results)[0]
        kr.lerp(averages, statistics, weight=momentum, out=averages)
        return y

    return run


def batch_norm_backward(move: Move, g: Any, x: Any, w: Any, *rest: Any) -> Timed:
    mean, scale, _, eps = rest[2:6]
    return partial(
        kr.batch_norm_backward, *map(move, (g, x, w, mean.float(), scale.float() ** -2 - eps)), eps=eps
    )


def layer_norm(move: Move, x: Any, _: Any, w: Any, b: Any, eps: float) -> Timed:
    return partial(kr.layer_norm, move(x), move(w), move(b), eps=eps)


def layer_norm_backward(
    move: Move, g: Any, x: Any, _: Any, mean: Any, scale: Any, w: Any, *rest: Any
) -> Timed:
    statistics = mean.float().squeeze(-1), scale.float().squeeze(-1) ** -2
    return partial(kr.layer_norm_backward, *map(move, (g, x, w, *statistics)), eps=0)


def max_pool_backward(
    move: Move, g: Any, x: Any, kernel_size: Any, stride: Any, padding: Any, *rest: Any
) -> Timed:
    window = {"kernel_size": kernel_size, "stride": stride, "padding": padding}
    return partial(kr.max_pool2d_backward, move(g), move(rest[-1]), input_shape=x.shape, **window)


def clone(move: Move, x: Any, memory_format: Any = None) -> Timed:
    source = move(x)
    return (
        source.contiguous
        if memory_format == torch.contiguous_format and not x.is_contiguous()
        else partial(kr.copy, source)
    )


OPERATORS: dict[str, Entry] = {
    **{name: arithmetic(name) for name in ("add", "sub", "mul", "div", "pow")},
    **{name: plain(getattr(kr, name), 1) for name in ("relu", "tanh")},
    **{name: plain(getattr(kr, name), 1, "dim", "keepdim") for name in ("sum", "mean")},
    "threshold_backward": plain(kr.relu_backward, 2),
    "tanh_backward": plain(kr.tanh_backward, 2),
    "gelu": plain(kr.gelu, 1, "approximate"),
    "gelu_backward": plain(kr.gelu_backward, 2, "approximate"),
    "mm": plain(kr.matmul, 2),
    "bmm": plain(kr.bmm, 2),
    "addmm": lambda move, bias, a, b: partial(kr.matmul, move(a), move(b), move(bias)),
    "_softmax": plain(kr.softmax, 1, "dim"),
    "_softmax_backward_data": plain(kr.softmax_backward, 2, "dim"),
    "_log_softmax": plain(kr.log_softmax, 1, "dim"),
    "_log_softmax_backward_data": plain(kr.log_softmax_backward, 2, "dim"),
    "embedding": plain(kr.embedding, 2),
    "_to_copy": lambda move, x, dtype=None, **_: partial(kr.cast, move(x), dtype=dtype or x.dtype),
    "cat": lambda move, tensors, dim=0: partial(kr.cat, [move(x) for x in tensors], dim=dim),
    "clone": clone,
    "convolution": convolution,
    "convolution_backward": convolution_backward,
    "native_batch_norm": batch_norm,
    "native_batch_norm_backward": batch_norm_backward,
    "native_layer_norm": layer_norm,
    "native_layer_norm_backward": layer_norm_backward,
    "max_pool2d_with_indices": plain(kr.max_pool2d_with_indices, 1, "kernel_size", "stride", "padding"),
    "max_pool2d_with_indices_backward": max_pool_backward,
}
