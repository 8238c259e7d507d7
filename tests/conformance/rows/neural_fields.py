import math

import torch
import torch.nn.functional as F

from conformance.table import Data, Row, Sample, backward


def positional_encoding(x, frequencies, include_input=False):
    # Whole turns come off first, or the oracle would be the less accurate for large angles.
    angles = math.pi * (x[..., None] * 2.0 ** torch.arange(frequencies)).fmod(2)
    waves = torch.stack([angles.sin(), angles.cos()], -1).flatten(2)
    return (torch.cat([x[..., None], waves], -1) if include_input else waves).flatten(1)


def volume_rendering(rgb, density, t, last_delta=0.01):
    delta = F.pad(t.diff().clamp(min=0), (0, 1), value=last_delta)[:, : t.shape[1]]
    alpha = -torch.expm1(-density.clamp(min=0) * delta)
    light = F.pad(1 - alpha, (1, 0), value=1).cumprod(1)[:, :-1]
    return ((alpha * light)[..., None] * rgb).sum(1)


def trilinear_interpolate(grid, pos, normalized=False):
    if not normalized:
        pos = pos / (torch.tensor(grid.shape[:3]) - 1).clamp(min=1)
    places, volume = (2 * pos.flip(-1) - 1)[None, None, None], grid.permute(3, 0, 1, 2)[None]
    return F.grid_sample(volume, places, padding_mode="border", align_corners=True)[0, :, 0, 0].T


def rays(count, samples, channels, **attributes):
    # Half of the steps go backwards, and the light lasts for most of the ray.
    density = Data((count, samples), scale=8 / max(samples, 1))
    return Sample((count, samples, channels), density, (count, samples), **attributes)


def points(grid, count, normalized=False):
    span = (-0.2, 1.2) if normalized else (-1, max(grid[:3]))
    return Sample(grid, Data((count, 3), span=span, tame=True), normalized=normalized)


ENCODING = Row(
    "positional_encoding",
    positional_encoding,
    [
        Sample((37, 3), frequencies=5),
        Sample((0, 3), frequencies=5),
        Sample((1, 1), frequencies=1, include_input=True),
        Sample((4001, 2), frequencies=16),
        Sample((7, 3), frequencies=4, include_input=True),
        Sample((7, 3), frequencies=0, include_input=True),
        Sample((7, 3), frequencies=0),
    ],
    lambda n: Sample((n(1, 70), n(1, 4)), frequencies=n(1, 10), include_input=bool(n(0, 1))),
)
TRILINEAR = Row(
    "trilinear_interpolate",
    trilinear_interpolate,
    [
        points((5, 6, 7, 3), 37),
        points((2, 2, 2, 4), 0),
        points((1, 1, 1, 1), 1),
        points((9, 1, 8, 16), 3001, normalized=True),
    ],
    lambda n: points((n(1, 9), n(1, 9), n(1, 9), n(1, 12)), n(1, 70), bool(n(0, 1))),
    error="largest",
)

ROWS = [
    ENCODING,
    backward("positional_encoding_backward", ENCODING, tells_nan_from_infinity=False),
    Row(
        "volume_rendering",
        volume_rendering,
        [
            rays(7, 37, 3),
            rays(0, 4, 3),
            rays(2, 0, 3),
            rays(1, 1, 1, last_delta=1e10),
            rays(300, 64, 3),
            rays(2, 2500, 11, last_delta=0.5),
        ],
        lambda n: rays(n(1, 40), n(1, 200), n(1, 10)),
        error="largest",
        tells_nan_from_infinity=False,
    ),
    TRILINEAR,
    backward("trilinear_interpolate_backward", TRILINEAR),
]
