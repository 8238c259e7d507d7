"""Each matrix is well conditioned, so that its factors can be compared one by one."""

import torch

from conformance.table import Data, Row, Sample


def matrices(*shape, diagonal=0):
    return Data(shape, scale=max(shape[-1], 1) ** -0.5 / 4 if diagonal else 1, tame=True, diagonal=diagonal)


def cholesky(a, upper=False):
    lower = torch.linalg.cholesky(a.tril(-1) + a.tril(-1).mH + torch.diag_embed(a.diagonal(0, -2, -1).real))
    return (lower.mH if upper else lower).resolve_conj()


def lu_factor(a):
    lu, pivots, _ = torch.linalg.lu_factor_ex(a)
    permutation = torch.lu_unpack(lu, pivots)[0].real
    rows = (permutation * torch.arange(a.shape[-2])[:, None]).sum(-2)
    return lu, rows.long(), permutation.det().round().long()


def solve_triangular(a, b, upper=False, unitriangular=False):
    return torch.linalg.solve_triangular(a, b, upper=upper, unitriangular=unitriangular)


SQUARES = [(3, 41, 41), (0, 3, 3), (0, 0), (1, 1), (2, 1, 97, 97)]
OBLONGS = [*SQUARES, (2, 70, 35), (35, 70), (5, 0)]

ROWS = [
    Row(
        "cholesky",
        cholesky,
        [Sample(matrices(*shape, diagonal=2)) for shape in SQUARES]
        + [Sample(matrices(5, 5, diagonal=2), upper=True), Sample(matrices(333, 333, diagonal=2))],
        lambda n: Sample(matrices(n(1, 3), *[n(1, 70)] * 2, diagonal=2)),
        "largest",
    ),
    Row(
        "lu_factor",
        lu_factor,
        [Sample(matrices(*shape, diagonal=2)) for shape in OBLONGS] + [Sample(matrices(9, 4, 3))],
        lambda n: Sample(matrices(n(1, 3), n(1, 70), n(1, 70), diagonal=2)),
        "largest",
    ),
    Row(
        "qr",
        lambda a, complete=False: tuple(torch.linalg.qr(a, "complete" if complete else "reduced")),
        [Sample(matrices(*shape, diagonal=2)) for shape in OBLONGS]
        + [Sample(matrices(2, 70, 35, diagonal=2), complete=True)],
        lambda n: Sample(matrices(n(1, 3), n(1, 70), n(1, 70), diagonal=2)),
        "largest",
    ),
    Row(
        "solve_triangular",
        solve_triangular,
        [Sample(matrices(*shape, diagonal=2), matrices(*shape[:-1], 5)) for shape in SQUARES]
        + [
            Sample(matrices(70, 70, diagonal=2), matrices(2, 70, 37), upper=True, unitriangular=ones)
            for ones in (False, True)
        ],
        lambda n: Sample(
            matrices(n(1, 3), *[size := n(1, 70)] * 2, diagonal=2),
            matrices(size, n(1, 9)),
            upper=bool(n(0, 1)),
        ),
        "largest",
    ),
]
