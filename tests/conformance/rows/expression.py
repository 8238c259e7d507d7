import torch

from conformance.rows.elementwise import PAIRS, SHAPES, drawn_shape
from conformance.table import Row, Sample


def sample(a, b):
    return Sample([a, b, a], expression="(a - b) * y + a", names="a, b, y")


ROWS = [
    Row(
        "elementwise",
        lambda x, **_: torch.addcmul(x[0], x[0] - x[1], x[2]),
        [sample(*pair) for pair in [(shape, shape) for shape in SHAPES] + PAIRS],
        lambda n: sample(drawn_shape(n), ()),
        "largest",
        tells_nan_from_infinity=False,
    )
]
