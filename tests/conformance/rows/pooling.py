import torch.nn.functional as F

from conformance.table import Row, Sample, backward

SAMPLES = {
    2: [
        Sample((2, 3, 11, 13), kernel_size=3, stride=2, padding=1),
        Sample((0, 2, 4, 4), kernel_size=2),
        Sample((1, 1, 1, 1), kernel_size=1),
        Sample((2, 5, 56, 64), kernel_size=3, stride=2, padding=1),
        Sample((3, 10, 16), kernel_size=(3, 2), stride=(2, 3), padding=(1, 0), ceil_mode=True),
        Sample((2, 2, 19, 23), kernel_size=(7, 8), stride=(5, 6), padding=(3, 2), ceil_mode=True),
        Sample((1, 2, 50, 70), kernel_size=(50, 70)),
    ],
    3: [
        Sample((2, 2, 5, 7, 9), kernel_size=(3, 2, 3), stride=2, padding=1, ceil_mode=True),
        Sample((0, 1, 2, 2, 2), kernel_size=2),
        Sample((1, 1, 1, 1), kernel_size=1),
        Sample((2, 3, 12, 20, 24), kernel_size=2),
        Sample((1, 2, 9, 10, 11), kernel_size=(6, 5, 4), stride=(2, 5, 1), padding=(3, 0, 2)),
    ],
}


def drawn(rank, **choices):
    def draw(n):
        kernel_size = [n(1, 5) for _ in range(rank)]
        return Sample(
            (n(1, 3), n(1, 3), *(n(2 * size, 24) for size in kernel_size)),
            kernel_size=kernel_size,
            stride=[n(1, 5) for _ in range(rank)],
            padding=[n(0, size // 2) for size in kernel_size],
            ceil_mode=bool(n(0, 1)),
            **{name: values[n(0, 1)] for name, values in choices.items()},
        )

    return draw


def rows(rank):
    max_pool, avg_pool = getattr(F, f"max_pool{rank}d"), getattr(F, f"avg_pool{rank}d")
    shape = (2, 2, *(9, 10, 12)[-rank:])
    small = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}
    large = {"kernel_size": 4, "stride": 5, "padding": 2, "ceil_mode": True}
    max_samples = SAMPLES[rank] + [Sample(shape, **window, dilation=2) for window in (small, large)]
    avg_samples = SAMPLES[rank] + [Sample(shape, **each, count_include_pad=False) for each in (small, large)]
    draw_max = drawn(rank, dilation=(1, 2))

    def with_indices(x, **window):
        return max_pool(x, **window, return_indices=True)

    indexed = Row(f"max_pool{rank}d_with_indices", with_indices, max_samples, draw_max, error="exact")
    average = Row(
        f"avg_pool{rank}d", avg_pool, avg_samples, drawn(rank, count_include_pad=(True, False)), error="terms"
    )
    return [
        Row(f"max_pool{rank}d", max_pool, max_samples, draw_max, error="exact"),
        indexed,
        backward(f"max_pool{rank}d_backward", indexed),
        average,
        backward(f"avg_pool{rank}d_backward", average),
    ]


ROWS = rows(2) + rows(3)
