import numpy as np
import torch
import torch.nn.functional as F

from conformance.dtypes import is_inexact
from conformance.table import Data, Given, Row, Sample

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
    shape, dim = drawn_line(n)
    return Sample(shape, dim=dim, keepdim=bool(n(0, 1)))


def whole_or_along(function):
    return lambda x, dim=None, keepdim=False, **options: function(x, dim=dim, keepdim=keepdim, **options)


def counted(dtype, _):
    return dtype if is_inexact(dtype) or dtype == "u64" else "i64"


def indices(*_):
    return "i64"


def topk(x, k, dim=-1):
    if x.ndim == 0:
        return x, torch.tensor(0)
    return tuple(each.narrow(dim, 0, k) for each in x.sort(dim=dim, descending=True, stable=True))


def drawn_line(n):
    shape = tuple(n(1, 40) for _ in range(n(1, 3)))
    return shape, n(-len(shape), len(shape) - 1)


def drawn_scan(n):
    shape, dim = drawn_line(n)
    return Sample(shape, dim=dim)


def drawn_topk(n):
    shape, dim = drawn_line(n)
    return Sample(shape, dim=dim, k=n(0, shape[dim]))


def partial_sum(x, block=256):
    return F.pad(x.flatten(), (0, -x.numel() % block)).reshape(-1, block).sum(1)


def partial(name, oracle, inputs=1):
    cases = [((3, 5, 7), 8), ((0, 3), 4), ((), 256), ((70001,), 256), ((4, 16), 32), ((9,), 1)]
    return Row(
        name,
        oracle,
        [Sample(*[shape] * inputs, block=block) for shape, block in cases],
        lambda n: Sample(*[(n(0, 40), n(1, 40))] * inputs, block=n(1, 300)),
        error="terms",
    )


def product(x, dim, keepdim):
    for each in sorted(
        (d % max(x.ndim, 1) for d in np.atleast_1d(range(x.ndim) if dim is None else dim)), reverse=True
    ):
        x = x.prod(each, keepdim)
    return x.long() if x.dtype == torch.bool else x


def count(x, dim=None, keepdim=False):
    return (x != 0).sum(dim, keepdim=keepdim)


def factors(*shape, **attributes):
    """Few enough, and near enough to 1, that no product leaves the range."""
    return Sample(Data(shape, span=(0.9, 1.1), tame=True), **attributes)


TRUTHS = [*MANY_DIMS, Sample(Given([[0, 0], [0, 2], [3, 4]]), dim=1)]

ROWS = [
    Row(
        "prod",
        lambda x, dim=None, keepdim=False: product(x, dim, keepdim),
        [factors(3, 5, 2, dim=[0, 2]), factors(0, 3, dim=0), factors(), factors(3, 9, dim=1, keepdim=True)],
        lambda n: factors(n(1, 70), n(1, 9), dim=1),
        result_dtypes=counted,
    ),
    Row(
        "cumprod",
        lambda x, dim=-1: x.cumprod(dim),
        [
            factors(3, 5, 7),
            factors(0, 3),
            factors(),
            factors(9, 37, dim=0),
            Sample(Given([1] * 9000 + [2, 3])),
        ],
        lambda n: factors(n(1, 70), n(1, 9)),
        result_dtypes=counted,
    ),
    Row("count_nonzero", count, TRUTHS, drawn_reduction, result_dtypes=indices),
    Row("any", lambda x, **attributes: count(x, **attributes) > 0, TRUTHS, drawn_reduction),
    Row("all", lambda x, **attributes: count(x == 0, **attributes) == 0, TRUTHS, drawn_reduction),
    Row(
        "sum",
        whole_or_along(torch.sum),
        [*MANY_DIMS, Sample((0, 3), dim=0)],
        drawn_reduction,
        error="terms",
        result_dtypes=counted,
    ),
    Row("argmax", whole_or_along(torch.argmax), ONE_DIM, drawn_reduction, result_dtypes=indices),
    Row("argmin", whole_or_along(torch.argmin), ONE_DIM, drawn_reduction, result_dtypes=indices),
    Row("amax", whole_or_along(torch.amax), MANY_DIMS, drawn_reduction, error="exact"),
    Row("amin", whole_or_along(torch.amin), MANY_DIMS, drawn_reduction, error="exact"),
    Row(
        "mean",
        whole_or_along(torch.mean),
        [*MANY_DIMS, Sample((0, 3), dim=0)],
        drawn_reduction,
        error="terms",
    ),
    Row(
        "var",
        whole_or_along(torch.var),
        [*MANY_DIMS, Sample((0, 3), dim=0), *(Sample((3, 5), dim=1, correction=c) for c in (0, 0.5, 7))],
        drawn_reduction,
    ),
    Row(
        "cumsum",
        lambda x, dim=-1: x.cumsum(dim),
        [
            Sample((3, 5, 37)),
            Sample((0, 3)),
            Sample(()),
            Sample((37, 1024)),
            Sample((2, 100003)),
            Sample((3, 301, 7), dim=1),
            Sample((130, 2051), dim=0),
        ],
        drawn_scan,
        error="terms",
        result_dtypes=counted,
    ),
    Row(
        "topk",
        topk,
        [
            Sample((3, 5, 37), k=6),
            Sample((0, 3), k=2),
            Sample((4, 3), k=0),
            Sample((), k=1),
            Sample((3, 5, 7), dim=1, k=5),
            Sample((3, 1024), k=1000),
            Sample((2, 4096, 3), dim=1, k=2000),
            Sample(Given([[i * i % 7 for i in range(512)]] * 2), k=100),
            Sample((2, 70001), k=50),
            Sample((9001, 2), dim=0, k=2500),
            Sample((2, 1500), k=1500),
            Sample(Data((5000,), scale=0), k=300),
            Sample(Given([1, 2, 0] * 2000), k=2001),
        ],
        drawn_topk,
        error="exact",
    ),
    Row(
        "dot",
        torch.dot,
        [Sample((count,), (count,)) for count in (37, 0, 1, 200003)],
        lambda n: Sample(*[(n(0, 3000),)] * 2),
        error="terms",
    ),
    Row(
        "sum_of_squares",
        lambda x: (x * x).sum(),
        [Sample(shape) for shape in [(3, 5, 7), (0, 3), (), (200003,)]],
        lambda n: Sample(drawn_line(n)[0]),
        error="terms",
    ),
    partial("partial_sum", partial_sum),
    partial("partial_dot", lambda a, b, block: partial_sum(a * b, block), inputs=2),
    partial("partial_sum_of_squares", lambda x, block: partial_sum(x * x, block)),
]
