import torch

from conformance.dtypes import is_inexact
from conformance.table import Row, Sample

ONE_DIM = [
    Sample((3, 5, 7), dim=1),
    Sample((3, 5, 7)),
    Sample((0, 3), dim=1),
    Sample((1,), dim=0),
    Sample((3, 5, 7), dim=-1, keepdim=True),
    Sample((37, 1024), dim=1),
    Sample((2001, 24), dim=0),
    Sample((200003,)),
]
MANY_DIMS = [
    *ONE_DIM,
    Sample((3, 5, 7), dim=(0, 2), keepdim=True),
    Sample((2, 3, 4, 5), dim=(1, -1)),
    Sample(()),
]


def drawn_reduction(n):
    shape = tuple(n(1, 40) for _ in range(n(1, 3)))
    return Sample(shape, dim=n(-len(shape), len(shape) - 1), keepdim=bool(n(0, 1)))


def whole_or_along(function):
    return lambda x, dim=None, keepdim=False, **options: function(x, dim=dim, keepdim=keepdim, **options)


def counted(dtype, _):
    return dtype if is_inexact(dtype) else "i64"


def indices(*_):
    return "i64"


ROWS = [
    Row(
        "sum",
        whole_or_along(torch.sum),
        [*MANY_DIMS, Sample((0, 3), dim=0)],
        drawn_reduction,
        error="terms",
        result_dtypes=counted,
    ),
    Row("argmax", whole_or_along(torch.argmax), ONE_DIM, drawn_reduction, result_dtypes=indices),
]
