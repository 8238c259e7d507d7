from conformance.table import Index, Row, Sample


def slices(shape, dim, count, dtype="i64"):
    return Sample(shape, Index((count,), shape[dim], dtype=dtype), dim=dim)


def drawn_slices(n):
    shape = tuple(n(1, 20) for _ in range(n(1, 3)))
    return slices(shape, n(0, len(shape) - 1), n(0, 30))


ROWS = [
    Row(
        "index_select",
        lambda x, index, dim=0: x.index_select(dim, index),
        [
            slices((3, 5, 7), 1, 9),
            slices((4, 3), 0, 0),
            slices((1,), 0, 1),
            slices((500, 64), 0, 999, "i32"),
            slices((3, 5), -1, 4),
        ],
        drawn_slices,
        error="exact",
    ),
]
