"""The operators that resize the last few dims, or sample them."""

import torch
import torch.nn.functional as F

from conformance.table import Data, Given, Row, Sample, backward

MODES = ["nearest", "nearest_exact", "linear", "cubic"]
PADDINGS = ["zeros", "border", "reflection"]


def as_planes(function, x, axes):
    """A function of [N, C, ...], for any leading dims."""
    y = function(x.reshape(-1, 1, *x.shape[-axes:]))
    return y.reshape(*x.shape[:-axes], *y.shape[-axes:])


def nearest_along(x, dim, size, mode, scale):
    """PyTorch picks the pixels of an f64 tensor by other arithmetic, so they are those of an f32 one."""
    if size == x.shape[dim]:
        return x
    resize = (
        torch.ops.aten.upsample_nearest1d if mode == "nearest" else torch.ops.aten._upsample_nearest_exact1d
    )
    return x.index_select(
        dim, resize(torch.arange(x.shape[dim]).float()[None, None], [size], scale)[0, 0].long()
    )


def interpolate(x, size, mode="nearest", align_corners=False, antialias=False, **given):
    scales = [given.get(f"scale_{axis}") for axis in "dhw"[-len(size) :]]
    axes = list(zip(range(-len(size), 0), size, scales, strict=True))
    if mode.startswith("nearest"):
        for dim, length, scale in axes:
            x = nearest_along(x, dim, length, mode, scale)
        return x
    if mode == "linear" and not antialias:
        resize = getattr(torch.ops.aten, f"upsample_{['', 'bi', 'tri'][len(size) - 1]}linear{len(size)}d")
        return as_planes(lambda planes: resize(planes, size, align_corners, *scales), x, len(size))
    resize = getattr(torch.ops.aten, f"_upsample_bi{mode}2d_aa" if antialias else "upsample_bicubic2d")
    if len(size) == 2:
        return as_planes(lambda planes: resize(planes, size, align_corners, *scales), x, 2)
    # PyTorch has these only for images, and a row is one.
    for dim, length, scale in axes:
        rows = x.movedim(dim, -1)
        resized = resize(rows.reshape(-1, 1, 1, rows.shape[-1]), (1, length), align_corners, None, scale)
        x = resized.reshape(*rows.shape[:-1], length).movedim(-1, dim)
    return x


def drawn_sizes(n):
    axes = n(1, 3)
    longest = 9 if axes == 3 else 30
    shape = (*(n(1, 3) for _ in range(n(0, 2))), *(n(1, longest) for _ in range(axes)))
    return shape, tuple(n(1, longest) for _ in range(axes))


def drawn_interpolation(n):
    (shape, size), mode = drawn_sizes(n), MODES[n(0, 3)]
    if mode.startswith("nearest"):
        return Sample(shape, size=size, mode=mode)
    # With antialiasing, PyTorch's CPU kernel errs on an image that is one pixel wide.
    antialias = bool(n(0, 1)) and size[-1] > 1
    return Sample(shape, size=size, mode=mode, align_corners=bool(n(0, 1)), antialias=antialias)


INTERPOLATE = Row(
    "interpolate",
    interpolate,
    [
        Sample((2, 3, 5, 7), size=(12, 4), mode="cubic"),
        Sample((0, 3, 3), size=(4,), mode="linear"),
        Sample((1,), size=(1,), mode="cubic"),
        Sample((2, 3, 5, 7), size=(12, 4)),
        Sample((2, 8, 5, 7), size=(10, 28), mode="nearest_exact"),
        Sample((2, 4, 3, 5, 7), size=(5, 3, 11), mode="nearest_exact", scale_d=1.7, scale_h=0.6, scale_w=1.7),
        Sample((2, 3, 26), size=(1066,)),
        Sample((2, 3, 5, 7), size=(12, 4), mode="linear", align_corners=True),
        Sample((2, 3, 5, 7), size=(8, 4), mode="linear", scale_h=1.7, scale_w=0.6),
        Sample((2, 2, 3, 5, 7), size=(7, 5, 3), mode="linear"),
        Sample((3, 1001), size=(1511,), mode="linear"),
        Sample((2, 3, 5, 7), size=(5, 11), mode="cubic", scale_h=1.1, scale_w=1.7),
        Sample((2, 3, 4, 5), size=(7, 1), mode="cubic", align_corners=True),
        Sample((2, 3, 60, 83), size=(13, 101), mode="cubic", antialias=True),
        Sample((2, 3, 9, 14), size=(5, 4), mode="linear", antialias=True, align_corners=True),
        Sample((2, 2, 9, 14), size=(5, 4), mode="linear", antialias=True, scale_h=0.6, scale_w=0.3),
        Sample((2, 1801), size=(3,), mode="linear", antialias=True),
        Sample((2, 2), size=(1201,), mode="linear"),
    ],
    drawn_interpolation,
    "largest",
    tells_nan_from_infinity=False,
    takes=lambda sample, dtype: (
        dtype != "u8" or sample.attributes.get("mode", "nearest").startswith("nearest")
    ),
)


def adaptive_avg_pool(x, size):
    if 0 in size:
        return x.new_zeros(*x.shape[: -len(size)], *size)
    return as_planes(lambda planes: getattr(F, f"adaptive_avg_pool{len(size)}d")(planes, size), x, len(size))


def adaptive_max_pool(x, size):
    pool = getattr(F, f"adaptive_max_pool{len(size)}d")
    results = pool(x.reshape(-1, 1, *x.shape[-len(size) :]), size, return_indices=True)
    return [each.reshape(*x.shape[: -len(size)], *size) for each in results]


def drawn_pooling(n):
    shape, size = drawn_sizes(n)
    return Sample(shape, size=size)


POOLINGS = [
    Sample((2, 3, 11, 13), size=(4, 5)),
    Sample((0, 2, 5, 5), size=(2, 2)),
    Sample((1,), size=(1,)),
    Sample((2, 8, 7, 7), size=(1, 1)),
    Sample((2, 3, 12), size=(4,)),
    Sample((2, 3, 4, 6, 8), size=(2, 6, 2)),
    Sample((2, 3, 5, 4, 9), size=(3, 7, 9)),
    Sample((2, 3, 100003), size=(3,)),
    Sample((2, 2), size=(1201,)),
]
AVERAGE = Row(
    "adaptive_avg_pool",
    adaptive_avg_pool,
    [*POOLINGS, Sample((2, 5, 5), size=(0, 2))],
    drawn_pooling,
    "terms",
)
MAXIMUM = Row("adaptive_max_pool", adaptive_max_pool, POOLINGS, drawn_pooling, "exact")


def grid_sample(x, grid, mode="linear", padding="zeros", align_corners=False):
    return F.grid_sample(x, grid, mode if mode == "nearest" else f"bi{mode}", padding, align_corners)


def points(shape, counts, reach=1.3, **attributes):
    # PyTorch's devices differ on a coordinate that is not finite.
    return Sample(
        shape, Data((shape[0], *counts, len(counts)), span=(-reach, reach), tame=True), **attributes
    )


def drawn_points(n):
    axes = n(2, 3)
    return points(
        (n(1, 3), n(1, 4), *(n(2, 9) for _ in range(axes))),
        [n(1, 7) for _ in range(axes)],
        mode=["linear", "nearest", "cubic"][n(0, 4 - axes)],
        padding=PADDINGS[n(0, 2)],
        align_corners=bool(n(0, 1)),
    )


# Far past a border, the oracle's dgrid is all rounding error.
REACHES = {"zeros": 2, "border": 1.5, "reflection": 4}
CORNERS = Given([[[[-1, -1], [1, 1], [0, 0], [3, -5]]]])
GRID_SAMPLE = Row(
    "grid_sample",
    grid_sample,
    [
        points((2, 3, 5, 7), (3, 9)),
        points((0, 2, 3, 3), (2, 2)),
        points((2, 0, 3, 3), (2, 2)),
        points((2, 2, 3, 3), (0, 2)),
        points((1, 1, 1, 1), (1, 1), mode="cubic", padding="reflection", align_corners=True),
        points((2, 5, 40, 48), (31, 37), mode="cubic"),
        *(
            points(shape, counts, REACHES[padding], mode=mode, padding=padding, align_corners=align_corners)
            for mode, shape, counts in [
                ("nearest", (2, 2, 4, 5), (5, 7)),
                ("cubic", (2, 2, 4, 5), (5, 7)),
                ("linear", (2, 2, 3, 4, 5), (3, 5, 7)),
            ]
            for padding, align_corners in zip([*PADDINGS, "reflection"], [True, False] * 2, strict=True)
        ),
        *(Sample((1, 2, 3, 5), CORNERS, padding=padding, align_corners=True) for padding in PADDINGS),
    ],
    drawn_points,
    "largest",
    tells_nan_from_infinity=False,
)

ROWS = [
    INTERPOLATE,
    backward("interpolate_backward", INTERPOLATE),
    AVERAGE,
    backward("adaptive_avg_pool_backward", AVERAGE, error="terms"),
    MAXIMUM,
    backward("adaptive_max_pool_backward", MAXIMUM),
    GRID_SAMPLE,
    backward("grid_sample_backward", GRID_SAMPLE, (0, 1)),
]
