import math

import torch
import torch.nn.functional as F

from conformance.table import Data, Given, Index, Row, Sample, backward

ROWS_AND_DIMS = [
    ((3, 5, 7), -1),
    ((0, 3), -1),
    ((3, 0), -1),
    ((1,), 0),
    ((3, 37, 12), 1),
    ((33, 1024), -1),
    ((2, 50257), -1),
]


def along_dim(name, oracle, variants=(), inputs=1, **options):
    """`variants` are further sets of attributes."""

    def sample(shape, dim, **attributes):
        return Sample(*[Data(shape, scale=3)] * inputs, dim=dim, **attributes)

    def draw(n):
        shape = tuple(n(1, 50) for _ in range(n(1, 3)))
        return sample(shape, n(0, len(shape) - 1))

    samples = [sample(*pair) for pair in ROWS_AND_DIMS] + [sample((9, 37), -1, **each) for each in variants]
    return Row(name, oracle, samples, draw, **options)


def gumbel_softmax(x, noise, dim, tau=1, hard=False):
    soft = ((x + noise) / tau).softmax(dim)
    if not hard:
        return soft, soft
    return torch.zeros_like(soft).scatter(dim, soft.argmax(dim, True), 1) + (soft - soft.detach()), soft


def taylor_softmax(x, dim, order=2, subtract_max=False):
    z = x - x.amax(dim, True) if subtract_max else x
    terms = sum(z**i / math.factorial(i) for i in range(order + 1)).clamp(min=1e-10)
    return terms / terms.sum(dim, True)


def sparsemax(x, dim):
    if not x.numel():
        return x
    z = (x - x.amax(dim, True).detach()).movedim(dim, -1)
    totals = z.sort(descending=True).values.cumsum(-1)
    y = (z - ((totals - 1) / torch.arange(1, z.shape[-1] + 1)).amax(-1, True)).relu().detach()
    # The same again from its support alone, so that a value on the threshold takes no gradient.
    support = y > 0
    threshold = (z.where(support, 0).sum(-1, True) - 1) / support.sum(-1, True)
    return (z - threshold).where(support, y).movedim(-1, dim)


def spherical_softmax(x, dim):
    return F.normalize(x, dim=dim, eps=1e-10).softmax(dim)


def classes(rows, count, dtype="i64"):
    return Sample(Data((rows, count), scale=3), Index((rows,), count, dtype=dtype))


SOFTMAX = along_dim("softmax", torch.softmax)
LOG = along_dim("log_softmax", torch.log_softmax)
GUMBEL = along_dim("gumbel_softmax", gumbel_softmax, [{"tau": 0.5}, {"tau": 2, "hard": True}], inputs=2)
ORDERS = [{"order": 0}, {"order": 4}, {"subtract_max": True}, {"order": 4, "subtract_max": True}]
TAYLOR = along_dim("taylor_softmax", taylor_softmax, ORDERS, tells_nan_from_infinity=False)
SPARSE = along_dim("sparsemax", sparsemax)
SPHERICAL = along_dim("spherical_softmax", spherical_softmax)
CROSS_ENTROPY = Row(
    "cross_entropy",
    lambda logits, target, **options: F.cross_entropy(logits, target, reduction="none", **options),
    [
        classes(9, 13),
        classes(0, 3),
        classes(1, 1),
        classes(33, 1024, "i32"),
        classes(2, 50257),
        Sample((3, 4), Given([1, -100, 3], "i64")),
        Sample((3, 4), Given([1, 2, 3], "i64"), ignore_index=2),
    ],
    lambda n: classes(n(1, 20), n(1, 300)),
    tells_nan_from_infinity=False,
)

ROWS = [
    SOFTMAX,
    backward("softmax_backward", SOFTMAX, tells_nan_from_infinity=False),
    LOG,
    backward("log_softmax_backward", LOG, tells_nan_from_infinity=False),
    GUMBEL,
    backward("gumbel_softmax_backward", GUMBEL, tells_nan_from_infinity=False),
    TAYLOR,
    backward("taylor_softmax_backward", TAYLOR),
    SPARSE,
    backward("sparsemax_backward", SPARSE, tells_nan_from_infinity=False),
    SPHERICAL,
    backward("spherical_softmax_backward", SPHERICAL, tells_nan_from_infinity=False),
    CROSS_ENTROPY,
    backward("cross_entropy_backward", CROSS_ENTROPY),
]
