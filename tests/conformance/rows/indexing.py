import torch
import torch.nn.functional as F

from conformance.table import Given, Index, Row, Sample, backward


def drawn_dim(n):
    shape = tuple(n(1, 20) for _ in range(n(1, 3)))
    return shape, n(0, len(shape) - 1)


def with_size(shape, dim, size):
    return tuple(size if d == dim % len(shape) else each for d, each in enumerate(shape))


def by_slices(name, oracle, has_source=False, **options):
    def sample(shape, dim, count, dtype="i64"):
        index = Index((count,), shape[dim], dtype)
        return Sample(shape, index, *[with_size(shape, dim, count)] * has_source, dim=dim)

    samples = [
        sample((3, 11, 7), 1, 9),
        sample((4, 3), 0, 0),
        sample((1,), 0, 1),
        sample((500, 64), 0, 999, "i32"),
        sample((3, 5), -1, 4),
        sample((2, 3, 8), 1, 13001),
        Sample((), Index((), 1), *[()] * has_source),
    ]
    return Row(name, oracle, samples, lambda n: sample(*drawn_dim(n), n(0, 30)), **options)


def by_elements(name, oracle, has_source=False, **options):
    def sample(shape, dim, indices, dtype="i64", margin=0):
        index = Index(indices, shape[dim], dtype)
        return Sample(shape, index, *[tuple(size + margin for size in indices)] * has_source, dim=dim)

    def draw(n):
        shape, dim = drawn_dim(n)
        return sample(shape, dim, with_size([n(1, size) for size in shape], dim, n(0, 30)), margin=n(0, 1))

    samples = [
        sample((3, 11, 7), 1, (3, 9, 7)),
        sample((4, 3), 0, (0, 3)),
        sample((1,), 0, (1,)),
        sample((37, 1024), -1, (37, 2001), "i32"),
        sample((300, 131), 0, (700, 130)),
        sample((3, 4, 5, 6), 2, (2, 3, 4, 5), margin=1),
        Sample((), Index((), 1), *[()] * has_source, dim=0),
    ]
    return Row(name, oracle, samples, draw, **options)


def box(start, length):
    return tuple(slice(first, first + size) for first, size in zip(start, length, strict=True))


def set_slice(x, src, start):
    x = x.clone()
    x[box(start, src.shape)] = src
    return x


def drawn_box(n):
    shape, _ = drawn_dim(n)
    start = tuple(n(0, size) for size in shape)
    return shape, start, tuple(n(0, size - first) for size, first in zip(shape, start, strict=True))


def by_boxes(name, oracle, sample):
    boxes = [
        ((3, 5, 7), (1, 0, 2), (2, 5, 3)),
        ((4, 3), (4, 0), (0, 3)),
        ((), (), ()),
        ((300, 264), (7, 8), (290, 128)),
    ]
    return Row(
        name, oracle, [sample(*each) for each in boxes], lambda n: sample(*drawn_box(n)), error="exact"
    )


def lookup(rows, width, shape, dtype="i64"):
    return Sample((rows, width), Index(shape, rows, dtype))


EMBEDDING = Row(
    "embedding",
    lambda w, index: F.embedding(index, w),
    [
        lookup(11, 7, (3, 5)),
        lookup(4, 3, (0,)),
        lookup(1, 1, ()),
        lookup(500, 64, (9, 111), "i32"),
        Sample((3, 16), Given([1] * 9000 + [2, 0, 2], "i64")),
    ],
    lambda n: lookup(n(1, 20), n(1, 40), (n(0, 300),)),
    error="exact",
)

ROWS = [
    by_slices("index_select", lambda x, index, dim=0: x.index_select(dim, index), error="exact"),
    # On one thread, PyTorch writes repeated indices in order too.
    by_slices(
        "index_copy",
        lambda x, index, src, dim=0: x.index_copy(dim, index, src),
        has_source=True,
        error="exact",
    ),
    by_slices(
        "index_add", lambda x, index, src, dim=0: x.index_add(dim, index, src), has_source=True, error="terms"
    ),
    by_elements("gather", lambda x, index, dim: x.gather(dim, index), error="exact"),
    by_elements(
        "scatter",
        lambda x, index, src, dim: x.scatter(dim, index, src),
        has_source=True,
        error="exact",
    ),
    by_elements(
        "scatter_add",
        lambda x, index, src, dim: x.scatter_add(dim, index, src),
        has_source=True,
        error="terms",
    ),
    Row(
        "copy",
        torch.clone,
        [Sample(shape) for shape in [(3, 5, 7), (0, 3), (), (70001,)]],
        lambda n: Sample(drawn_dim(n)[0]),
        error="exact",
    ),
    by_boxes(
        "slice",
        lambda x, start, length: x[box(start, length)],
        lambda shape, start, length: Sample(shape, start=start, length=length),
    ),
    by_boxes("set_slice", set_slice, lambda shape, start, length: Sample(shape, length, start=start)),
    EMBEDDING,
    backward("embedding_backward", EMBEDDING, error="terms"),
]
