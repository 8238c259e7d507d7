import torch

from conformance.table import Data, Row, Sample


def matmul(a, b, bias=None, transpose_a=False, transpose_b=False, precision="full"):
    product = (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)
    return product if bias is None else product + bias


def drawn_product(n):
    m, k, width, batch = n(1, 70), n(1, 70), n(1, 70), (n(1, 3),) * n(0, 1)
    return Sample((*batch, m, k), (width, k), (width,) if n(0, 1) else None, transpose_b=True)


def scaled(m, k, n, scale_shape=None):
    scales = (
        Data((size,) if scale_shape is None else scale_shape, statistic=True, tame=True) for size in (m, n)
    )
    return Sample(Data((m, k), tame=True), Data((k, n), tame=True), *scales)


def swapped(dim):
    def oracle(a, i, j):
        order = torch.arange(a.shape[dim])
        order[i], order[j] = j, i
        return a.index_select(dim, order)

    return oracle


def set_column(a, v, j):
    return a.select_scatter(v, -1, j)


def rearranging(name, oracle, sample):
    """`sample` takes a shape, and two numbers that are below both of its last sizes."""
    cases = [((3, 5, 7), 1, 4), ((0, 2, 3), 0, 1), ((1, 1), 0, 0), ((260, 136), 135, 8), ((4, 4), 2, 2)]

    def draw(n):
        shape = (*[n(1, 3)] * n(0, 1), n(1, 40), n(1, 40))
        return sample(shape, n(0, min(shape[-2:]) - 1), n(0, min(shape[-2:]) - 1))

    return Row(name, oracle, [sample(*case) for case in cases], draw, error="exact")


def product(name, oracle, shapes, sizes, error="terms"):
    """`shapes` gives the operands' from the sizes."""
    samples = [Sample(*shapes(*each)) for each in sizes]
    return Row(name, oracle, samples, lambda n: Sample(*shapes(*(n(1, 40) for _ in sizes[0]))), error=error)


ROWS = [
    product(
        "bmm",
        torch.bmm,
        lambda b, m, k, n: ((b, m, k), (b, k, n)),
        [(3, 13, 7, 19), (0, 2, 3, 4), (2, 2, 0, 3), (1, 1, 1, 1), (3, 130, 72, 136)],
    ),
    product(
        "mv",
        torch.mv,
        lambda m, k: ((m, k), (k,)),
        [(13, 37), (0, 3), (3, 0), (1, 1), (1100, 264), (2, 70001)],
    ),
    product(
        "outer", torch.outer, lambda m, n: ((m,), (n,)), [(13, 7), (0, 3), (1, 1), (260, 136)], error="each"
    ),
    rearranging(
        "transpose",
        lambda x, dim0=-2, dim1=-1: x.transpose(dim0, dim1),
        lambda shape, i, j: Sample(shape, **({} if i else {"dim0": j % 2, "dim1": 0})),
    ),
    rearranging("tril", torch.tril, lambda shape, i, j: Sample(shape, diagonal=j - i)),
    rearranging("swap_rows", swapped(-2), lambda shape, i, j: Sample(shape, i=i, j=j)),
    rearranging("swap_columns", swapped(-1), lambda shape, i, j: Sample(shape, i=i, j=j)),
    rearranging("get_column", lambda a, j: a[..., j], lambda shape, _, j: Sample(shape, j=j)),
    rearranging("set_column", set_column, lambda shape, _, j: Sample(shape, shape[:-1], j=j)),
    Row(
        "matmul",
        matmul,
        [
            Sample((13, 7), (7, 19), (19,)),
            Sample((2, 0), (0, 3)),
            Sample((0, 3), (3, 2)),
            Sample((1, 1), (1, 1)),
            Sample((260, 136), (136, 264)),
            Sample((136, 264), (72, 136), (72,), transpose_a=True, transpose_b=True),
            Sample((3, 40, 72), (3, 72, 520), (520,)),
            Sample((2, 264, 24), (264, 16), transpose_a=True),
            Sample((9, 520), (264, 520), transpose_b=True),
            Sample((1, 523), (37, 523), (37,), transpose_b=True),
            Sample((3, 128), (17, 128), transpose_b=True),
            Sample((300, 260), (260, 10)),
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
    Row(
        "scaled_matmul",
        lambda a, b, a_scale, b_scale: (a * a_scale.reshape(-1, 1)) @ (b * b_scale),
        [scaled(13, 7, 19), scaled(0, 3, 2), scaled(2, 0, 3), scaled(130, 272, 144), scaled(5, 48, 32, ())],
        lambda n: scaled(n(1, 40), n(1, 70), n(1, 40)),
        error="terms",
        result_dtypes=lambda dtype, attributes: "bf16",
    ),
]
