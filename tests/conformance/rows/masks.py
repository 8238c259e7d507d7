"""The operators behind NumPy's masks and index arrays."""

import torch

from conformance.table import Condition, Given, Index, Row, Sample


def index(x, indices, dim=0):
    return x[(slice(None),) * dim + tuple(indices)]


def index_put(x, values, indices, dim=0):
    y = x.numpy().copy()
    y[(slice(None),) * dim + tuple(each.numpy() for each in indices)] = values.numpy()
    return torch.from_numpy(y)


def picks(x, dim, values=False):
    """Two arrays, with negative and repeated places."""
    indices = [Index((9, 1), x[dim], "i32"), Given([-1, 0, -x[dim + 1], 0], "i64")]
    return Sample(x, *[(*x[:dim], 9, 4, *x[dim + 2 :])] * values, indices, dim=dim)


def drawn_picks(values):
    return lambda n: picks((n(1, 5), n(1, 9), n(1, 9), n(1, 20)), n(0, 2), values)


MASKS = [(3, 5, 7), (0, 3), (), (1,), (9001,)]

ROWS = [
    Row(
        "index",
        index,
        [
            picks((3, 5, 7, 2), 1),
            picks((5, 7), 0),
            Sample((0, 3), [Index((0,), 1)]),
            Sample((4, 3), [Index((), 4)]),
        ],
        drawn_picks(False),
        "exact",
    ),
    Row(
        "index_put",
        index_put,
        [
            picks((3, 5, 7, 2), 1, True),
            picks((5, 7), 0, True),
            Sample((4, 3), (3,), [Index((0,), 4)]),
            Sample((40, 3), (), [Index((9,), 40)]),
        ],
        drawn_picks(True),
        "exact",
    ),
    Row(
        "nonzero",
        torch.nonzero,
        [Sample(shape) for shape in MASKS] + [Sample(Given([[0, 1], [2, 0]]))],
        lambda n: Sample((n(1, 9), n(1, 90))),
        result_dtypes=lambda *_: "i64",
    ),
    Row(
        "masked_select",
        torch.masked_select,
        [Sample(shape, Condition(shape)) for shape in MASKS] + [Sample((5, 1), Condition((7,)))],
        lambda n: Sample(shape := (n(1, 9), n(1, 90)), Condition(shape)),
        "exact",
    ),
]
