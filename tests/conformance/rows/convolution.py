import torch
import torch.nn.functional as F

from conformance.table import Data, Row, Sample, backward


def layer(x, w, b=None, **attributes):
    # Whether a weight that is not finite meets the zeros around an image is left open.
    return Sample(x, Data(w, tame=True), b, **attributes)


def conv2d(x, w, b=None, precision=None, **attributes):
    return F.conv2d(x, w, b, **attributes)


def depthwise_conv2d(x, w, b=None, **attributes):
    return F.conv2d(x, w.flatten(0, 1)[:, None], b, groups=len(w), **attributes)


def locally_connected2d(x, w, b=None, stride=1):
    down, across = (stride, stride) if isinstance(stride, int) else stride
    patches = x.unfold(2, w.shape[4], down).unfold(3, w.shape[5], across)
    y = torch.einsum("ijocuv,ncijuv->noij", w, patches)
    return y if b is None else y + b[:, None, None]


def drawn_window(n, rank):
    """An input's sizes, a window's, and its attributes."""
    taps, dilation = [n(1, 4) for _ in range(rank)], [n(1, 2) for _ in range(rank)]
    sizes = [n(size * step, 20 if rank == 2 else 9) for size, step in zip(taps, dilation, strict=True)]
    steps = {"stride": [n(1, 3) for _ in range(rank)], "padding": [n(0, 2) for _ in range(rank)]}
    return sizes, taps, {**steps, "dilation": dilation}


def drawn_conv(rank):
    def draw(n):
        (sizes, taps, window), groups, channels, filters = drawn_window(n, rank), n(1, 3), n(1, 5), n(1, 12)
        x, w = (n(1, 3), groups * channels, *sizes), (groups * filters, channels, *taps)
        return layer(x, w, w[:1] if n(0, 1) else None, groups=groups, **window)

    return draw


def drawn_depthwise(n):
    (sizes, taps, window), channels, multiplier = drawn_window(n, 2), n(1, 5), n(1, 3)
    return layer(
        (n(1, 3), channels, *sizes), (channels, multiplier, *taps), (channels * multiplier,), **window
    )


def drawn_transposed(rank):
    def draw(n):
        (sizes, taps, window), groups, channels, filters = drawn_window(n, rank), n(1, 3), n(1, 5), n(1, 5)
        extra = [n(0, max(pair) - 1) for pair in zip(window["stride"], window["dilation"], strict=True)]
        x, w = (
            (n(1, 3), groups * channels, *(size + 4 for size in sizes)),
            (groups * channels, filters, *taps),
        )
        return layer(x, w, (groups * filters,), groups=groups, output_padding=extra, **window)

    return draw


def local(x, filters, taps, stride, bias=True):
    positions = [(size - tap) // step + 1 for size, tap, step in zip(x[2:], taps, stride, strict=True)]
    return layer(x, (*positions, filters, x[1], *taps), (filters,) if bias else None, stride=stride)


def drawn_local(n):
    x = (n(1, 20), n(1, 4), n(3, 9), n(3, 9))
    return local(x, n(1, 9), (n(1, 3), n(1, 3)), (n(1, 4), n(1, 4)))


def with_gradients(name, oracle, samples, draw):
    forward = Row(name, oracle, samples, draw, error="terms")
    return [
        forward,
        backward(f"{name}_backward_input", forward, error="terms"),
        backward(f"{name}_backward_weight", forward, positions=(1,), error="terms"),
    ]


ROWS = [
    *with_gradients(
        "conv1d",
        F.conv1d,
        [
            layer((2, 3, 11), (5, 3, 3), (5,), padding=1),
            layer((0, 2, 4), (3, 2, 3)),
            layer((2, 6, 31), (6, 1, 4), (6,), stride=2, padding=3, dilation=2, groups=6),
        ],
        drawn_conv(1),
    ),
    *with_gradients(
        "conv2d",
        conv2d,
        [
            layer((2, 3, 9, 11), (5, 3, 3, 3), (5,), padding=1),
            layer((0, 2, 4, 4), (3, 2, 3, 3), padding=1),
            layer((1, 1, 1, 1), (1, 1, 1, 1)),
            layer((3, 36, 20, 24), (70, 36, 3, 3), (70,), padding=1),
            layer(
                (2, 6, 13, 10), (4, 3, 3, 2), (4,), stride=(2, 3), padding=(1, 2), dilation=(1, 2), groups=2
            ),
            layer((5, 50, 18, 21), (48, 50, 3, 3), padding=(1, 2)),
            layer((5, 50, 18, 21), (48, 50, 3, 3), padding=(1, 2), precision="winograd"),
            layer((5, 66, 18, 21), (64, 66, 3, 3), padding=(1, 2), precision="winograd"),
            layer((2, 4, 7, 8), (3, 4, 1, 1), stride=2),
            layer((3, 32, 6, 12), (48, 16, 1, 1), (48,), groups=2),
            layer((3, 16, 14, 10), (24, 16, 3, 3), (24,), stride=2, padding=1),
        ],
        drawn_conv(2),
    ),
    *with_gradients(
        "conv3d",
        F.conv3d,
        [
            layer((2, 3, 5, 6, 7), (4, 3, 2, 3, 3), (4,), padding=(0, 1, 1)),
            layer((0, 2, 3, 3, 3), (3, 2, 2, 2, 2)),
            layer((1, 1, 1, 1, 1), (1, 1, 1, 1, 1)),
            layer((2, 12, 8, 10, 12), (20, 12, 3, 3, 3), padding=1),
            layer(
                (1, 4, 9, 5, 6), (6, 2, 3, 1, 2), stride=(2, 1, 1), padding=2, dilation=(3, 1, 2), groups=2
            ),
            layer((2, 3, 7, 6, 8), (6, 1, 3, 2, 2), (6,), stride=(2, 1, 2), padding=1, groups=3),
        ],
        drawn_conv(3),
    ),
    *with_gradients(
        "depthwise_conv2d",
        depthwise_conv2d,
        [
            layer((2, 3, 9, 11), (3, 2, 3, 3), (6,), padding=1),
            layer((0, 2, 4, 4), (2, 1, 3, 3)),
            layer((1, 1, 1, 1), (1, 1, 1, 1)),
            layer((9, 3, 96, 104), (3, 1, 3, 3), padding=1),
            layer((3, 24, 13, 10), (24, 1, 3, 3), (24,), stride=(1, 2), padding=1),
            layer((2, 8, 9, 12), (8, 1, 7, 7), (8,), padding=3),
            layer((2, 3, 13, 16), (3, 1, 3, 2), (3,), stride=(3, 2), padding=(4, 1), dilation=(2, 3)),
            layer((2, 2, 15, 17), (2, 2, 11, 13), (4,), stride=(1, 2), padding=6),
        ],
        drawn_depthwise,
    ),
    *with_gradients(
        "conv_transpose2d",
        F.conv_transpose2d,
        [
            layer((2, 3, 5, 7), (3, 5, 3, 3), (5,), stride=(1, 2), padding=1, output_padding=(0, 1)),
            layer((0, 2, 3, 3), (2, 3, 2, 2)),
            layer((1, 1, 1, 1), (1, 1, 1, 1)),
            layer((2, 40, 12, 16), (40, 24, 4, 4), stride=2, padding=1),
            layer(
                (2, 4, 5, 4), (4, 3, 2, 2), (6,), stride=(3, 1), output_padding=2, dilation=(1, 3), groups=2
            ),
            layer((2, 6, 5, 4), (6, 1, 4, 4), (3,), stride=2, padding=1, groups=3),
        ],
        drawn_transposed(2),
    ),
    *with_gradients(
        "conv_transpose1d",
        F.conv_transpose1d,
        [
            layer((2, 3, 7), (3, 5, 3), (5,), stride=2, padding=1, output_padding=1),
            layer((0, 2, 3), (2, 3, 2)),
            layer((2, 4, 9), (4, 1, 2), (2,), stride=3, output_padding=2, dilation=2, groups=2),
        ],
        drawn_transposed(1),
    ),
    *with_gradients(
        "conv_transpose3d",
        F.conv_transpose3d,
        [
            layer(
                (2, 3, 3, 4, 5), (3, 5, 2, 3, 3), (5,), stride=(2, 1, 1), padding=1, output_padding=(1, 0, 0)
            ),
            layer((0, 2, 3, 3, 3), (2, 3, 2, 2, 2)),
            layer(
                (2, 4, 3, 2, 4),
                (4, 1, 2, 2, 3),
                (2,),
                stride=2,
                output_padding=1,
                dilation=(2, 1, 1),
                groups=2,
            ),
        ],
        drawn_transposed(3),
    ),
    *with_gradients(
        "locally_connected2d",
        locally_connected2d,
        [
            local((3, 2, 7, 8), 5, (3, 2), (2, 1)),
            local((0, 2, 3, 3), 2, (2, 2), (1, 1)),
            local((1, 1, 1, 1), 1, (1, 1), (1, 1), bias=False),
            local((70, 8, 6, 6), 66, (3, 3), (1, 1)),
            local((2, 3, 9, 9), 4, (2, 2), (3, 4), bias=False),
        ],
        drawn_local,
    ),
    Row(
        "conv_backward_bias",
        lambda g: g.sum([0, *range(2, g.ndim)]),
        [Sample(shape) for shape in [(3, 5, 7, 9), (0, 3, 2, 2), (1, 1), (9, 4, 60, 64), (2, 3, 4, 5, 6)]],
        lambda n: Sample(tuple(n(1, 12) for _ in range(n(2, 5)))),
        error="terms",
    ),
]
