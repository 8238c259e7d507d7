"""A small call that launches each built-in kernel, so that a checker can be shown all of them.

A kernel needs no entry if it is named after an operator whose first sample launches it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from conformance.rows.attention import heads
from conformance.rows.convolution import layer, local
from conformance.rows.elementwise import adamw_sample
from conformance.rows.loss import classes, probabilities
from conformance.rows.normalization import in_groups
from conformance.rows.quantized import product
from conformance.table import Condition, Given, Index, Sample


@dataclass(frozen=True)
class Route:
    operator: str
    # By default the row's first sample, in its main dtype.
    sample: Sample | None = None
    dtype: str | None = None
    # For kr.Choose.
    choices: str = ""
    layout: str = "contiguous"
    # Other devices may lack what the kernel needs.
    is_sure_on: Callable = lambda device: True


def is_hopper(*backends):
    return lambda device: device.backend in backends and bool(re.search("H[12]00", device.properties["name"]))


def gemm(kernel, operator, deep):
    """From a sample with one tile and a long k."""
    return {f"{kernel}__merge": Route(operator, deep, choices="gemm parts=4")}


def reductions(*names):
    samples = {"": Sample((3, 5, 37), dim=-1), "__merge": Sample((2501, 3), dim=0)}
    return {
        f"reduction_{name}{variant}": Route(name, samples[variant]) for name in names for variant in samples
    }


def sum_of_products(name, inputs):
    return {
        f"reduction_{name}__columns": Route(f"partial_{name}", Sample(*[(37,)] * inputs, block=1)),
        f"reduction_{name}__merge": Route(name, Sample(*[(33001,)] * inputs)),
    }


def window(rule, operator, **attributes):
    def pooling(kernel_size, stride, shape=(2, 19, 23), **more):
        return Route(
            operator, Sample(shape, kernel_size=kernel_size, stride=stride, padding=1, **attributes), **more
        )

    return {
        f"window_{rule}": pooling(3, 2),
        f"window_{rule}__any": pooling((7, 8), (5, 6)),
        f"window_{rule}__channels": pooling(3, 2, (2, 24, 9, 12), layout="channels_last"),
    }


def share(route, prefix, *endings):
    return {prefix + ending: route for ending in endings}


def over_batch(kernel, operator):
    tall = Route(operator, Sample((2501, 3), (3,), (3,)))
    return {kernel: Route(operator), **share(tall, kernel, "__columns", "__merge")}


def loss(formula, operator):
    def total(length):
        return Route(operator, Sample(*[probabilities((length,))] * 2, reduction="mean"))

    return {
        f"loss_{formula}": Route(operator),
        f"loss_{formula}_backward": Route(f"{operator}_backward"),
        f"loss_{formula}_total": total(105),
        f"loss_{formula}_total__merge": total(33001),
    }


def under_mask(queries, keys):
    return Sample((1, 1, queries, 8), *[(1, 1, keys, 8)] * 2, Condition((queries, keys)))


def over_channels(groups, members):
    return Route("group_norm", in_groups((2, groups * members, 2, 2), groups), layout="channels_last")


WIDE_WINDOW = layer((2, 2, 15, 17), (2, 2, 7, 8), (4,), stride=(5, 6), padding=3)
CHANNELS = layer((2, 12, 9, 11), (12, 1, 3, 3), (12,), padding=1)
REFLECTED = Sample((2, 3, 5, 7), pad=(1, 2, 3, 0), mode="reflect")
TANH = Sample((3, 5, 7), approximate="tanh")

CPU_PLANS = {
    "indexing_group_in_order": ("index_add", "grouping"),
    "indexing_move_elements__by_rows": ("gather", "elements"),
    "indexing_move_elements__in_turn": ("scatter", "scatter"),
    "indexing_move_slices__whole": ("embedding", "slices"),
    "indexing_scatter_add__in_turn": ("scatter_add", "scatter"),
    "reduction_cumsum__lines": ("cumsum", "cumsum"),
    "reduction_topk__keep_in_heap": ("topk", "topk"),
    "resampling_rearrange__cells": ("pixel_shuffle", "rearrange"),
    "window_maximum_backward__scatter": ("max_pool2d_backward", "window"),
}

ROUTES = {
    **{kernel: Route(name, choices=f"{variants}=cpu") for kernel, (name, variants) in CPU_PLANS.items()},
    "attention_attention__merge": Route("attention", heads(1, 2, 1, 1, 301, 24), choices="attention parts=2"),
    "attention_sight": Route("attention", under_mask(3, 37)),
    "attention_sight__columns": Route("attention", under_mask(40, 9), layout="transposed"),
    "attention_sight__merge": Route("attention", under_mask(3, 2501), layout="transposed"),
    "convolution_correlate": Route("conv2d"),
    **gemm("convolution_correlate", "conv2d", layer((1, 70, 4, 5), (3, 70, 2, 2), (3,))),
    "convolution_fold": Route(
        "conv2d", layer((2, 1, 5, 9), (3, 1, 2, 3), (3,)), choices="convolution=folded"
    ),
    "convolution_backward_weight": Route("conv2d_backward_weight"),
    **gemm("convolution_backward_weight", "conv2d_backward_weight", layer((1, 3, 4, 91), (35, 3, 2, 3))),
    "convolution_locally_connected": Route("locally_connected2d"),
    **gemm("convolution_locally_connected", "locally_connected2d", local((3, 70, 2, 3), 5, (2, 2), (1, 1))),
    "convolution_depthwise_backward_weight": Route("depthwise_conv2d_backward_weight"),
    "convolution_depthwise_backward_weight__channels": Route(
        "depthwise_conv2d_backward_weight", CHANNELS, layout="channels_last"
    ),
    **share(
        Route(
            "conv2d",
            layer((1, 33, 6, 9), (3, 33, 3, 3), (3,), padding=1, precision="winograd"),
            choices="correlation=winograd",
        ),
        "convolution_winograd__",
        "spread_filters",
        "spread_tiles",
        "gather_tiles",
    ),
    "elementwise_gelu_tanh": Route("gelu", TANH),
    "elementwise_gelu_tanh_backward": Route("gelu_backward", TANH),
    "fft_fft": Route("fft", Sample((45,))),
    "fft_fft2d": Route("fft2d", Sample((9, 35))),
    "fft_untangle": Route("rfftn"),
    "indexing_add_coordinate": Route("index"),
    **share(Route("nonzero"), "indexing_", "count_true", "locate_true"),
    "indexing_select_true": Route("masked_select"),
    "sorting_sort": Route("sort", Sample((5, 7))),
    **share(Route("sort", Sample((9001,))), "sorting_sort__", "count", "scatter"),
    "fft_rotate": Route("fft", Sample((3, 17))),
    **share(Route("index_add"), "indexing_", "make_keys", "find_starts", "sum_rows"),
    "indexing_sum_nodes": Route("embedding_backward", Sample((3, 5), Given([1] * 200 + [2, 0, 2], "i64"))),
    "indexing_check_indices": Route("index_select", Sample((5, 0), Index((9,), 5))),
    "indexing_sift_short_lines": Route("index_copy"),
    **share(
        Route("index_copy", Sample((301, 3), Index((40,), 301), (40, 3))),
        "indexing_",
        "claim_slots",
        "sift_by_claims",
    ),
    "indexing_move_elements": Route("gather"),
    "indexing_move_slices": Route("embedding"),
    "indexing_staged_scatter": Route("scatter"),
    "indexing_scatter_add__lines": Route("scatter_add", Sample((3, 5), Index((3, 21), 5), (3, 21), dim=1)),
    "indexing_move_elements__places": Route("scatter_add", Sample((3, 5), Index((3, 37), 5), (3, 37), dim=1)),
    **loss("squared_error", "mse_loss"),
    **loss("smooth_l1", "smooth_l1_loss"),
    **loss("huber", "huber_loss"),
    **loss("binary_entropy", "binary_cross_entropy"),
    **loss("logit_entropy", "binary_cross_entropy_with_logits"),
    **loss("divergence", "kl_div"),
    "loss_nll_total": Route("nll_loss"),
    "loss_nll_total__merge": Route("nll_loss", classes((33001, 2))),
    **gemm("matrix_matmul", "matmul", Sample((5, 301), (301, 19), (19,))),
    "matrix_matmul__few_rows": Route("matmul", Sample((2, 136), (19, 136), (19,), transpose_b=True)),
    "matrix_matmul__sm90": Route(
        "matmul", Sample((72, 136), (136, 88), (88,)), "f16", is_sure_on=is_hopper("cuda")
    ),
    "matrix_pack": Route("conv2d"),
    **over_batch("normalization_moments", "batch_norm"),
    "normalization_group_moments": over_channels(2, 3),
    "normalization_group_moments__columns": over_channels(3, 1),
    "normalization_group_moments__merge": over_channels(1, 33001),
    **share(Route("group_norm_backward"), "normalization_group_sums", "", "__columns"),
    "normalization_group_sums__merge": Route("group_norm_backward", in_groups((2501, 4, 2), 2)),
    **over_batch("normalization_affine_gradients", "batch_norm_backward"),
    **share(
        Route("adamw_step", adamw_sample((3, 5, 7), step=Given(3, "i64"))),
        "optimizer_adamw_",
        "schedule",
        "scheduled",
    ),
    "quantized_multiply_few_rows": Route("quantized_matmul", product((1,), 37, 96, "q4_0")),
    "quantized_multiply_tiles": Route("quantized_matmul", choices="quantized matmul=tiles"),
    "quantized_multiply_tiles__merge": Route(
        "quantized_matmul", product((25,), 19, 320, "q4_0"), choices="quantized matmul=tiles,gemm parts=4"
    ),
    **reductions("sum", "mean", "var", "amax", "amin", "argmax", "argmin"),
    **reductions("count_nonzero"),
    **share(
        Route("prod", Sample(Given([[1, 1, 1]] * 2500 + [[2, 3, 4]]), dim=0)),
        "reduction_prod__",
        "columns",
        "merge",
    ),
    **sum_of_products("dot", 2),
    **sum_of_products("sum_of_squares", 1),
    "reduction_cumsum__single_pass": Route(
        "cumsum",
        Sample((2, 9001)),
        choices="cumsum=single_pass",
        is_sure_on=lambda device: device.backend in ("cpu", "cuda", "hip"),
    ),
    "reduction_cumsum__totals": Route("cumsum", Sample((3, 37, 5), dim=1)),
    **share(
        Route("topk", Sample((4301,), k=1100)),
        "reduction_topk__",
        "count_digits",
        "settle_digit",
        "collect",
        "merge_runs",
    ),
    "reduction_topk__select_at_once": Route("topk", Sample((3, 301), k=7)),
    **share(Route("interpolate"), "resampling_", "tabulate", "blend"),
    "resampling_pick_nearest": Route("interpolate", Sample((2, 3, 5, 7), size=(12, 4))),
    "resampling_pad_by_repeating": Route("pad", REFLECTED),
    "resampling_pad_backward": Route("pad_backward", REFLECTED),
    "resampling_rearrange": Route("pad"),
    "runtime_copy": Route("transpose"),
    "runtime_copy__tiled": Route("transpose", Sample((37, 41))),
    "runtime_copy__squares": Route("transpose", Sample((36, 44))),
    "window_sum": Route("upsample_nearest2d_backward"),
    "window_sum__any": Route("upsample_nearest2d_backward", Sample((2, 3, 5), scale=5)),
    **window("maximum", "max_pool2d"),
    **window("indexed_maximum", "max_pool2d_with_indices"),
    **window("maximum_backward", "max_pool2d_backward"),
    **window("mean", "avg_pool2d"),
    **window("mean_backward", "avg_pool2d_backward"),
    **window("mean_of_inside", "avg_pool2d", count_include_pad=False),
    **window("mean_of_inside_backward", "avg_pool2d_backward", count_include_pad=False),
    "window_weighted": Route("depthwise_conv2d"),
    "window_weighted__channels": Route("depthwise_conv2d", CHANNELS, layout="channels_last"),
    "window_weighted_backward__channels": Route(
        "depthwise_conv2d_backward_input", CHANNELS, layout="channels_last"
    ),
    "window_sum__channels": Route(
        "upsample_nearest2d_backward", Sample((2, 8, 3, 5), scale=2), layout="channels_last"
    ),
    "resampling_upsample_bilinear2d__channels": Route(
        "upsample_bilinear2d", Sample((2, 8, 3, 5), size=(7, 9)), layout="channels_last"
    ),
    "window_weighted__any": Route("depthwise_conv2d", WIDE_WINDOW),
    "window_weighted_backward": Route("depthwise_conv2d_backward_input"),
    "window_weighted_backward__any": Route("depthwise_conv2d_backward_input", WIDE_WINDOW),
}
