import torch
import torch.nn.functional as F

from conformance.table import Row, Sample, backward


def nearest(x, scale):
    down, across = (scale, scale) if isinstance(scale, int) else scale
    return x.repeat_interleave(down, -2).repeat_interleave(across, -1)


def bilinear(x, size, align_corners=False):
    y = F.interpolate(x.reshape(-1, 1, *x.shape[-2:]), size, mode="bilinear", align_corners=align_corners)
    return y.reshape(*x.shape[:-2], *y.shape[-2:])


def unshuffle(g, factor):
    """F.pixel_unshuffle, which leaves the shape of an empty tensor as it was."""
    cells = g.unflatten(-1, (-1, factor)).unflatten(-3, (-1, factor))
    return cells.movedim((-3, -1), (-4, -3)).flatten(-5, -3)


def padded(x, pad, value=0, mode="constant"):
    """The modes that repeat x pad each dim's positions, so that they take any dtype and any leading dims."""
    if mode == "constant":
        return F.pad(x, pad, value=value)
    for dim in range(-1, -1 - len(pad) // 2, -1):
        positions = torch.arange(x.shape[dim]).double()[None]
        x = x.index_select(dim, F.pad(positions, pad[-2 * dim - 2 : -2 * dim], mode)[0].long())
    return x


def images(n):
    return (*(n(1, 3) for _ in range(n(0, 3))), n(1, 20), n(1, 20))


def drawn_crop(n):
    shape = images(n)
    top, left = n(0, shape[-2]), n(0, shape[-1])
    return Sample(shape, top=top, left=left, height=n(0, shape[-2] - top), width=n(0, shape[-1] - left))


def drawn_pad(n):
    shape = images(n)
    sizes = shape[::-1][: n(1, len(shape))]
    if len(sizes) <= 3 and n(0, 1):
        amounts = [n(-((size - 1) // 3), (size - 1) // 2) for size in sizes for _ in range(2)]
        return Sample(shape, pad=amounts, mode=["reflect", "replicate", "circular"][n(0, 2)])
    return Sample(shape, pad=[n(-((size - 1) // 2), 4) for size in sizes for _ in range(2)], value=n(0, 1))


def drawn_cat(n):
    shape = images(n)
    dim = n(0, len(shape) - 1)
    return Sample([(*shape[:dim], n(0, 9), *shape[dim + 1 :]) for _ in range(n(1, 4))], dim=dim)


def shuffles(name, oracle, shape_of):
    shapes = [((2, 3, 5, 7), 2), ((0, 1, 2, 2), 2), ((1, 1, 1), 1), ((2, 5, 40, 48), 2), ((2, 1, 2, 3, 4), 3)]

    def sample(shape, factor):
        return Sample((*shape[:-3], *shape_of(*shape[-3:], factor)), factor=factor)

    return Row(
        name,
        lambda x, factor: oracle(x, factor),
        [sample(*each) for each in shapes],
        lambda n: sample((n(1, 3), *images(n)), n(1, 4)),
        error="exact",
    )


NEAREST = Row(
    "upsample_nearest2d",
    nearest,
    [
        Sample((2, 3, 5, 7), scale=2),
        Sample((0, 3, 3), scale=2),
        Sample((1, 1), scale=1),
        Sample((2, 5, 40, 48), scale=2),
        Sample((2, 1, 2, 3, 4), scale=(3, 7)),
        Sample((3, 4, 1), scale=(2, 1)),
    ],
    lambda n: Sample(images(n), scale=(n(1, 5), n(1, 5))),
    error="exact",
)
BILINEAR = Row(
    "upsample_bilinear2d",
    bilinear,
    [
        Sample((2, 3, 5, 7), size=(12, 18)),
        Sample((0, 3, 3), size=4),
        Sample((1, 1), size=1),
        Sample((2, 3, 150, 200), size=(301, 400)),
        Sample((2, 1, 2, 9, 14), size=(4, 5), align_corners=True),
        Sample((2, 6, 9), size=(6, 1), align_corners=True),
        Sample((2, 3, 4), size=(20, 24), align_corners=True),
        Sample((2, 1, 2), size=(70, 90)),
    ],
    lambda n: Sample(images(n), size=(n(1, 40), n(1, 40)), align_corners=bool(n(0, 1))),
    error="terms",
)
PAD = Row(
    "pad",
    padded,
    [
        Sample((2, 3, 5, 7), pad=(1, 2, 3, 0), value=1),
        Sample((0, 3), pad=(1, 1, 2, 0), value=1),
        Sample((1,), pad=(0, 0)),
        Sample((2, 5, 96, 112), pad=(1, 1, 1, 1)),
        Sample((3, 4, 5, 6), pad=(0, 0, 0, 0, -1, 2, 1, -1)),
        Sample((70001,), pad=(40000, -3)),
        Sample((2, 8, 5, 37), pad=(3, 36, 4, -3), mode="reflect"),
        Sample((2, 3, 2, 1, 5), pad=(7, -1, 2, 3, -1, 2), mode="replicate"),
        Sample((2, 3, 5, 7), pad=(7, 7, -1, 3), mode="circular"),
        Sample((0, 3), pad=(1, 2), mode="reflect"),
    ],
    drawn_pad,
    error="exact",
)

ROWS = [
    NEAREST,
    backward("upsample_nearest2d_backward", NEAREST, error="terms"),
    BILINEAR,
    backward("upsample_bilinear2d_backward", BILINEAR, error="terms", tells_nan_from_infinity=False),
    shuffles("pixel_shuffle", F.pixel_shuffle, lambda c, h, w, r: (c * r * r, h, w)),
    # It takes integers too, which autograd does not.
    shuffles("pixel_shuffle_backward", unshuffle, lambda c, h, w, r: (c, h * r, w * r)),
    Row(
        "crop",
        lambda x, top, left, height, width: x[..., top : top + height, left : left + width],
        [
            Sample((2, 3, 9, 13), top=1, left=2, height=7, width=9),
            Sample((3, 4), top=3, left=0, height=0, width=4),
            Sample((1, 1), top=0, left=0, height=1, width=1),
            Sample((2, 5, 100, 120), top=3, left=5, height=90, width=96),
        ],
        drawn_crop,
        error="exact",
    ),
    PAD,
    backward("pad_backward", PAD, error="terms"),
    Row(
        "cat",
        torch.cat,
        [
            Sample([(3, 5, 7), (3, 1, 7), (3, 4, 7)], dim=1),
            Sample([(0, 3), (2, 3), (0, 3)]),
            Sample([(1,)]),
            Sample([(300, 64), (300, 128)], dim=-1),
            Sample([(2, count) for count in range(1, 12)], dim=1),
        ],
        drawn_cat,
        error="exact",
    ),
]
