from conformance.table import Row, Sample


def matmul(a, b, bias=None, transpose_a=False, transpose_b=False, precision="full"):
    product = (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)
    return product if bias is None else product + bias


def drawn_product(n):
    m, k, width, batch = n(1, 70), n(1, 70), n(1, 70), (n(1, 3),) * n(0, 1)
    return Sample((*batch, m, k), (width, k), (width,) if n(0, 1) else None, transpose_b=True)


ROWS = [
    Row(
        "matmul",
        matmul,
        [
            Sample((13, 7), (7, 19), (19,)),
            Sample((2, 0), (0, 3)),
            Sample((0, 3), (3, 2)),
            Sample((1, 1), (1, 1)),
            Sample((260, 136), (136, 264)),
            Sample((3, 4100), (4100, 5)),
            Sample((7, 13), (19, 7), transpose_a=True, transpose_b=True),
            Sample((2, 1, 5, 9), (3, 9, 4), (4,)),
            Sample((9,), (2, 9, 4)),
            Sample((5, 9), (9,)),
            Sample((9,), (9,)),
        ],
        drawn_product,
        error="terms",
    ),
]
