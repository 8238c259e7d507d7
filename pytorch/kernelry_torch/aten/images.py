"""Pooling, resampling and padding."""

from typing import Any

import torch
from torch import Tensor

import kernelry as kr

from .. import _C
from .._registration import kernels


def _window(size: list[int], stride: list[int], padding: list[int], ceil_mode: bool) -> dict[str, Any]:
    return {"kernel_size": size, "stride": stride or size, "padding": padding, "ceil_mode": ceil_mode}


def _as_sums(
    means: Tensor, x: Tensor, rank: int, size: list[int], stride: list[int], padding: list[int]
) -> Tensor:
    """Each times the number of x's elements in its window."""
    for dim in range(-rank, 0):
        width, step, margin = (each[dim % len(each)] for each in (size, stride or size, padding))
        starts = torch.arange(means.size(dim), device=x.device) * step - margin
        means = means * ((starts + width).clamp(max=x.size(dim)) - starts.clamp(min=0)).view(
            -1, *[1] * (-1 - dim)
        )
    return means


def _add_pools(rank: int) -> None:
    names = [
        f"max_pool{rank}d_with_indices",
        f"max_pool{rank}d_backward",
        f"avg_pool{rank}d",
        f"avg_pool{rank}d_backward",
    ]
    highest, highest_backward, average, average_backward = map(kr.find_operator, names)

    def route_backward(g: Tensor, x: Tensor, *arguments: Any) -> Any:
        size, stride, padding, dilation, ceil_mode, at = arguments
        return highest_backward(
            g, at, input_shape=x.shape, dilation=dilation, **_window(size, stride, padding, ceil_mode)
        )

    def pool(x: Tensor, *arguments: Any) -> Any:
        *window, counts_padding, divisor = arguments
        y = _C.adopt(average(x, count_include_pad=counts_padding and divisor is None, **_window(*window)))
        return y if divisor is None else _as_sums(y, x, rank, *window[:3]) / divisor

    def pool_backward(g: Tensor, x: Tensor, *arguments: Any) -> Any:
        *window, counts_padding, divisor = arguments
        g = g if divisor is None else _as_sums(g, x, rank, *window[:3]) / divisor
        return average_backward(
            g, input_shape=x.shape, count_include_pad=counts_padding and divisor is None, **_window(*window)
        )

    kernels(
        {
            f"max_pool{rank}d_with_indices": lambda x, size, stride, padding, dilation, ceil_mode: highest(
                x, dilation=dilation, **_window(size, stride, padding, ceil_mode)
            ),
            f"max_pool{rank}d_with_indices_backward": route_backward,
            f"avg_pool{rank}d": pool,
            f"avg_pool{rank}d_backward": pool_backward,
            f"_adaptive_avg_pool{rank}d": lambda x, size: kr.adaptive_avg_pool(x, size=size),
            f"_adaptive_avg_pool{rank}d_backward": lambda g, x: kr.adaptive_avg_pool_backward(
                g, input_shape=x.shape, size=g.shape[-rank:]
            ),
            f"adaptive_max_pool{rank}d": lambda x, size: kr.adaptive_max_pool(x, size=size),
            f"adaptive_max_pool{rank}d_backward": lambda g, x, at: kr.adaptive_max_pool_backward(
                g, at, input_shape=x.shape, size=g.shape[-rank:]
            ),
        }
    )


def _add_interpolation(name: str, mode: str) -> None:
    def options(size: list[int], *rest: Any) -> dict[str, Any]:
        scales = zip(("scale_w", "scale_h", "scale_d"), reversed(rest[-len(size) :]), strict=False)
        corners = len(rest) > len(size) and rest[0]
        return {
            "size": size,
            "mode": mode,
            "align_corners": corners,
            "antialias": name.endswith("aa"),
            **dict(scales),
        }

    kernels(
        {
            name: lambda x, *rest: kr.interpolate(x, **options(*rest)),
            f"{name}_backward": lambda g, size, shape, *rest: kr.interpolate_backward(
                g, input_shape=shape, **options(size, *rest)
            ),
        }
    )


def _add_padding(name: str, mode: str) -> None:
    kernels(
        {
            name: lambda x, pad: kr.pad(x, pad=pad, mode=mode),
            f"{name}_backward": lambda g, _, pad: kr.pad_backward(g, pad=pad, mode=mode),
        }
    )


def _sampling(mode: int, padding: int, align_corners: bool, *_: Any) -> dict[str, Any]:
    return {
        "mode": ("linear", "nearest", "cubic")[mode],
        "padding": ("zeros", "border", "reflection")[padding],
        "align_corners": align_corners,
    }


_add_pools(2)
_add_pools(3)
for rank, linear in enumerate(("linear", "bilinear", "trilinear"), 1):
    _add_interpolation(f"upsample_nearest{rank}d", "nearest")
    _add_interpolation(f"_upsample_nearest_exact{rank}d", "nearest_exact")
    _add_interpolation(f"upsample_{linear}{rank}d", "linear")
    _add_padding(f"reflection_pad{rank}d", "reflect")
    _add_padding(f"replication_pad{rank}d", "replicate")
_add_interpolation("_upsample_bilinear2d_aa", "linear")
_add_interpolation("upsample_bicubic2d", "cubic")
_add_interpolation("_upsample_bicubic2d_aa", "cubic")
kernels(
    {
        "grid_sampler_2d grid_sampler_3d": lambda x, grid, *rest: kr.grid_sample(x, grid, **_sampling(*rest)),
        "grid_sampler_2d_backward grid_sampler_3d_backward": lambda g, x, grid, *rest: (
            kr.grid_sample_backward(g, x, grid, **_sampling(*rest))
        ),
    }
)
