from dataclasses import replace

import torch
import torch.nn.functional as F

from conformance.dtypes import TORCH
from conformance.table import Data, Row, Sample, backward


def layer_norm(x, w, b=None, eps=1e-5):
    dims = tuple(range(-w.ndim, 0))
    mean = x.mean(dims, keepdim=True)
    leading = x.shape[: x.ndim - w.ndim]
    var = (x - mean).square().mean(dims)
    return F.layer_norm(x, w.shape, w, b, eps), mean.reshape(leading), var


def trailing(shape, dims=1, **attributes):
    return Sample(shape, shape[-dims:], shape[-dims:], **attributes)


def with_wide_weights(sample):
    """They are f32 beside f16 and bf16, as under autocast."""
    x, w, b, *rest = sample.inputs
    return Sample(x, Data(w, statistic=True), Data(b, statistic=True), *rest, **sample.attributes)


def with_no_bias(sample):
    return Sample(*sample.inputs[:2], None, *sample.inputs[3:], **sample.attributes)


def without_bias(sample):
    return Sample(*sample.inputs[:2], **sample.attributes)


def batch_norm_inference(x, w, b, mean, var, eps=1e-5):
    return ((x.movedim(1, -1) - mean) * (var + eps).rsqrt() * w + (0 if b is None else b)).movedim(-1, 1)


def batch_norm(x, w, b, eps=1e-5):
    """Written out, since F.batch_norm refuses one value for each channel."""
    values = x.movedim(1, -1).flatten(0, -2)
    mean = values.mean(0)
    var = (values - mean).square().mean(0)
    return batch_norm_inference(x, w, b, mean, var, eps), mean, var


def drawn_trailing(n):
    return trailing((n(1, 9), n(1, 9), n(4, 90)), n(1, 2))


TRAILING = [
    trailing((3, 5, 7)),
    trailing((0, 3)),
    trailing((1,), eps=0.5),
    trailing((3, 5, 7), 2, eps=0.1),
    trailing((301, 1024)),
    trailing((2, 50257)),
    trailing((2503, 101)),
    trailing((19, 20001)),
    with_wide_weights(trailing((35, 2056))),
]
LAYER_NORM = Row("layer_norm", layer_norm, TRAILING, drawn_trailing, "largest", tells_nan_from_infinity=False)

RMS_NORM = Row(
    "rms_norm",
    lambda x, w, eps=1e-5: F.rms_norm(x, w.shape, w, eps),
    [without_bias(sample) for sample in TRAILING],
    lambda n: without_bias(drawn_trailing(n)),
    tells_nan_from_infinity=False,
)


def add_rms_norm(x, residual, w, dtype, eps=1e-5):
    total = (x + residual).to(TORCH[dtype]).double()
    return F.rms_norm(total, w.shape, w, eps), total


def add_rms_norm_backward(g, total, w, g_sum=None, eps=1e-5):
    leaves = total.clone().requires_grad_(), w.clone().requires_grad_()
    dx, dw = torch.autograd.grad(F.rms_norm(leaves[0], w.shape, leaves[1], eps), leaves, g)
    return dx if g_sum is None else dx + g_sum, dw


def with_residual(sample, count=3):
    x, w, _ = sample.inputs
    return Sample(*(x, x, w, x)[:count], **sample.attributes)


CHANNELS = [(3, 5, 7, 3), (0, 3), (1, 1), (37, 12), (5, 3, 56, 56), (2, 3, 4, 5, 6), (4001, 2, 9)]


def over_channels(name, oracle, statistics=0):
    def sample(shape, **attributes):
        given = [Data(shape[1:2], span=(0.5, 2), statistic=True)] * statistics
        return Sample(shape, shape[1:2], shape[1:2], *given, **attributes)

    samples = [sample(shape) for shape in CHANNELS] + [
        sample((4, 3, 5), eps=0.1),
        with_wide_weights(sample((4, 8, 5, 3))),
    ]
    return Row(name, oracle, samples, lambda n: sample((n(2, 9), n(1, 9), n(2, 40))), "largest", False)


def also_with_no_bias(row):
    return replace(row, samples=[*row.samples, with_no_bias(row.samples[0])])


def group_norm(x, w, b, groups, eps=1e-5):
    """Written out, since F.group_norm refuses one value for each group."""
    values = x.unflatten(1, (groups, x.shape[1] // groups)).flatten(2)
    mean = values.mean(2, keepdim=True)
    var = (values - mean).square().mean(2, keepdim=True)
    y = ((values - mean) * (var + eps).rsqrt()).reshape(x.shape).movedim(1, -1)
    return (y * (1 if w is None else w) + (0 if b is None else b)).movedim(-1, 1), mean[..., 0], var[..., 0]


def in_groups(shape, groups, **attributes):
    return Sample(shape, shape[1:2], shape[1:2], groups=groups, **attributes)


def drawn_groups(n):
    groups = n(1, 4)
    return in_groups((n(1, 4), groups * n(2, 5), *(n(2, 9) for _ in range(n(1, 3)))), groups)


BATCH_NORM = over_channels("batch_norm", batch_norm)
GROUP_NORM = Row(
    "group_norm",
    group_norm,
    [
        in_groups((3, 6, 7, 3), 2),
        in_groups((0, 4, 3), 2),
        in_groups((2, 4, 0), 2),
        in_groups((1, 1), 1),
        in_groups((37, 12), 3, eps=0.1),
        in_groups((1, 4, 150, 131), 1),
        in_groups((2, 3, 4, 5, 6), 3),
        with_wide_weights(in_groups((2, 64, 5, 8), 8)),
    ],
    drawn_groups,
    "largest",
    tells_nan_from_infinity=False,
)

ROWS = [
    RMS_NORM,
    backward("rms_norm_backward", RMS_NORM, (0, 1)),
    replace(
        RMS_NORM,
        name="add_rms_norm",
        oracle=add_rms_norm,
        samples=[with_residual(sample) for sample in TRAILING],
        draw=lambda n: with_residual(drawn_trailing(n)),
        oracle_takes_dtype=True,
    ),
    replace(
        RMS_NORM,
        name="add_rms_norm_backward",
        oracle=add_rms_norm_backward,
        samples=[*(with_residual(sample, 4) for sample in TRAILING), with_residual(TRAILING[0])],
        draw=lambda n: with_residual(drawn_trailing(n), 4),
        error="largest",
    ),
    replace(GROUP_NORM, samples=[*GROUP_NORM.samples, Sample((3, 6, 7, 3), None, None, groups=3)]),
    backward("group_norm_backward", GROUP_NORM, (0, 1, 2)),
    also_with_no_bias(BATCH_NORM),
    backward("batch_norm_backward", BATCH_NORM, (0, 1, 2)),
    also_with_no_bias(over_channels("batch_norm_inference", batch_norm_inference, statistics=2)),
    replace(LAYER_NORM, samples=[*TRAILING, without_bias(trailing((4, 6)))]),
    backward("layer_norm_backward", LAYER_NORM, (0, 1, 2)),
]
