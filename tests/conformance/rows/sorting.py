import numpy as np
import torch

from conformance.table import Data, Index, Row, Sample


def sort(x, dim=-1, descending=False):
    return tuple(x.sort(dim=dim, descending=descending, stable=True))


def sort_row(name, oracle, result_dtypes):
    samples = [
        Sample((3, 5, 301)),
        Sample((0, 3)),
        Sample(()),
        Sample((301, 7)),
        Sample((3, 19, 5), dim=1, descending=True),
        Sample((2, 9001), descending=True),
    ]
    return Row(
        name,
        oracle,
        samples,
        lambda n: Sample((n(1, 5), n(1, 600)), dim=n(0, 1)),
        "exact",
        result_dtypes=result_dtypes,
    )


def searchsorted(sorted, values, right=False):
    return torch.searchsorted(sorted.double().contiguous(), values.double().contiguous(), right=right)


def unique(x):
    values, *rest = np.unique(x.numpy().ravel(), True, True, True, equal_nan=False)
    indices, inverse, counts = map(torch.from_numpy, rest)
    return torch.from_numpy(values), indices, inverse.reshape(x.shape), counts


def bincount(x, weights=None, minlength=0):
    return (
        torch.bincount(x, weights, minlength) if len(x) or weights is None else weights.new_zeros(minlength)
    )


ROWS = [
    sort_row("sort", sort, lambda dtype, _: (dtype, "i64")),
    sort_row("argsort", lambda x, **attributes: sort(x, **attributes)[1], lambda *_: "i64"),
    Row(
        "searchsorted",
        searchsorted,
        [
            Sample(Data((37,), tame=True, sorted=True), (3, 5, 7)),
            Sample(Data((0,), sorted=True), (3,)),
            Sample(Data((3, 300), sorted=True), (3, 50), right=True),
        ],
        lambda n: Sample(Data((n(1, 70),), sorted=True), (n(1, 70),), right=bool(n(0, 1))),
        result_dtypes=lambda *_: "i64",
    ),
    Row(
        "unique",
        unique,
        [Sample(Data(shape, tame=True)) for shape in [(3, 5, 27), (0, 3), (), (5001,)]],
        lambda n: Sample((n(1, 9), n(1, 40))),
        "exact",
        result_dtypes=lambda dtype, _: (dtype, "i64", "i64", "i64"),
    ),
    Row(
        "bincount",
        bincount,
        [
            Sample(Index((301,), 17)),
            Sample(Index((0,), 5), minlength=3),
            Sample(Index((301,), 17, "i32"), (301,), minlength=20),
        ],
        lambda n: Sample(Index((n(1, 300),), n(1, 30))),
        "terms",
    ),
]
