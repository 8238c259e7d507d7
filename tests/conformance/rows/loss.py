import math

import torch
import torch.nn.functional as F

from conformance.table import Data, Given, Index, Row, Sample, backward

REDUCTIONS = ["none", "mean", "sum"]
SHAPES = [
    ((3, 5, 7), "none"),
    ((0, 3), "mean"),
    ((0, 3), "sum"),
    ((), "sum"),
    ((3, 5, 7), "mean"),
    ((301, 229), "mean"),
]


def probabilities(shape):
    return Data(shape, span=(0, 1), tame=True)


def weights(shape):
    return Data(shape, span=(0.5, 2), tame=True)


def pointwise(name, oracle, more=(), x=Data, target=Data):
    def sample(shape, reduction):
        return Sample(x(shape), target(shape), reduction=reduction)

    def draw(n):
        return sample(tuple(n(1, 20) for _ in range(n(1, 3))), REDUCTIONS[n(0, 2)])

    forward = Row(name, oracle, [*(sample(*each) for each in SHAPES), *more], draw, "largest")
    return [forward, backward(f"{name}_backward", forward)]


def binary_cross_entropy(x, target, weight=None, reduction="mean"):
    return F.binary_cross_entropy(x, target, weight, reduction=reduction)


def with_logits(x, target, weight=None, pos_weight=None, reduction="mean"):
    return F.binary_cross_entropy_with_logits(x, target, weight, reduction=reduction, pos_weight=pos_weight)


def mse_loss(x, target, **options):
    return F.mse_loss(x, target.expand_as(x), **options)


def kl_div(x, target, reduction, log_target=False):
    """F.kl_div warns of every mean."""
    return torch.kl_div(x, target, REDUCTIONS.index(reduction), log_target=log_target)


def nll_loss(x, target, weight=None, reduction="mean", ignore_index=-100):
    rows = x.movedim(min(x.ndim - 1, 1), -1).reshape(target.numel(), x.shape[min(x.ndim - 1, 1)])
    loss, total_weight = torch.ops.aten.nll_loss_forward(
        rows, target.flatten(), weight, REDUCTIONS.index(reduction), ignore_index
    )
    return loss.reshape(target.shape) if reduction == "none" else loss, total_weight


def classes(shape, weighted=True, dtype="i64", **attributes):
    target = Index((shape[0], *shape[2:]), shape[1], dtype)
    return Sample(shape, target, weights(shape[1:2]) if weighted else None, **attributes)


NLL_LOSS = Row(
    "nll_loss",
    nll_loss,
    [
        classes((3, 5, 7, 3), ignore_index=2),
        classes((0, 3)),
        classes((0, 3), reduction="sum"),
        classes((1, 1), weighted=False),
        classes((9, 13), dtype="i32", reduction="none", ignore_index=0),
        classes((2, 3, 4, 5, 2), weighted=False, reduction="none"),
        classes((3, 4, 110, 101)),
        classes((2, 50257), reduction="sum"),
        Sample((4,), Given(2, "i64"), weights((4,))),
        Sample((2, 3), Given([-100, -100], "i64")),
    ],
    lambda n: classes(
        tuple(n(1, 9) for _ in range(n(2, 4))), n(0, 1), reduction=REDUCTIONS[n(0, 2)], ignore_index=n(-1, 3)
    ),
    "largest",
)

PAIR = (9, 13), (9, 13)
ENDS = Given([0, 0, 1, 1, 0.5]), Given([0, 1, 0, 1, 0.5])

ROWS = [
    *pointwise("mse_loss", mse_loss, [Sample((9, 13), (13,))]),
    *pointwise("l1_loss", F.l1_loss, [Sample(*ENDS, reduction="none")]),
    *pointwise(
        "smooth_l1_loss", F.smooth_l1_loss, [Sample(*PAIR, beta=b, reduction="none") for b in (0, 0.3)]
    ),
    *pointwise(
        "huber_loss", F.huber_loss, [Sample(*PAIR, delta=d, reduction="none") for d in (0.3, math.inf)]
    ),
    *pointwise(
        "binary_cross_entropy",
        binary_cross_entropy,
        [
            Sample(*ENDS, reduction="none"),
            *(Sample(*map(probabilities, PAIR), weights((13,)), reduction=each) for each in ("none", "sum")),
        ],
        probabilities,
        probabilities,
    ),
    *pointwise(
        "binary_cross_entropy_with_logits",
        with_logits,
        [
            Sample(
                Data((9, 13), scale=30),
                probabilities((9, 13)),
                weights((9, 1)),
                weights((13,)),
                reduction="none",
            ),
            Sample((9, 13), probabilities((9, 13)), None, weights((13,))),
        ],
        target=probabilities,
    ),
    *pointwise(
        "kl_div",
        kl_div,
        [Sample(*ENDS, reduction="none"), Sample(*PAIR, log_target=True, reduction="none")],
        target=lambda shape: Data(shape, span=(0, 1)),
    ),
    NLL_LOSS,
    backward("nll_loss_backward", NLL_LOSS),
]
