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


def along_dim(name, oracle, **options):
    def draw(n):
        shape = tuple(n(1, 50) for _ in range(n(1, 3)))
        return Sample(Data(shape, scale=3), dim=n(0, len(shape) - 1))

    return Row(
        name, oracle, [Sample(Data(shape, scale=3), dim=dim) for shape, dim in ROWS_AND_DIMS], draw, **options
    )


def classes(rows, count, dtype="i64"):
    return Sample(Data((rows, count), scale=3), Index((rows,), count, dtype=dtype))


SOFTMAX = along_dim("softmax", torch.softmax)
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
    CROSS_ENTROPY,
    backward("cross_entropy_backward", CROSS_ENTROPY),
]
