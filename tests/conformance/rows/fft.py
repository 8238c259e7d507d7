import numpy as np
import torch

from conformance.table import Row, Sample

# One pass of each kind of radix, four steps, primes short and long, and both at once.
LENGTHS = [1, 2, 7, 26, 143, 1024, 1080, 2048, 15360, 17, 4099]


def transform(name, forward, backward, shapes, draw):
    def oracle(x, inverse=False):
        return (backward if inverse else forward)(x) if x.numel() else x

    samples = [Sample(shape, inverse=inverse) for shape in shapes for inverse in (False, True)]
    return Row(name, oracle, samples, draw, "largest", tells_nan_from_infinity=False)


def along_dims(name):
    def oracle(x, dim=None, size=None, norm="backward"):
        if x.numel() == 0:
            return oracle(x.new_ones(1, *x.shape[1:]), dim, size, norm)[:0]
        # PyTorch leaves open what becomes of the parts that a real signal's spectrum cannot have.
        with np.errstate(invalid="ignore"):
            return torch.from_numpy(
                getattr(np.fft, name)(x.numpy(), size, dim or range(-len(size or x.shape), 0), norm).copy()
            )

    samples = [
        Sample((3, 5, 14)),
        Sample((0, 4), dim=[1]),
        Sample((2,)),
        Sample((5, 9), norm="ortho"),
        Sample((7, 6, 5), dim=[2, 0], size=[8, 5], norm="forward"),
        Sample((3, 1025), size=[2048]),
    ]
    return Row(
        name,
        oracle,
        samples,
        lambda n: Sample((n(1, 9), n(2, 60)), size=[n(1, 60)]),
        "largest",
        tells_nan_from_infinity=False,
    )


ROWS = [
    *map(along_dims, ["fftn", "ifftn", "rfftn", "irfftn"]),
    transform(
        "fft",
        torch.fft.fft,
        torch.fft.ifft,
        [(3, 5, 45), (0, 4), (12,), *((3, length) for length in LENGTHS)],
        lambda n: Sample((n(1, 5), n(1, 300))),
    ),
    transform(
        "fft2d",
        torch.fft.fft2,
        torch.fft.ifft2,
        [(3, 9, 35), (0, 2, 2), (1, 1), (64, 19), (2, 1, 1080, 24), (1024, 40), (8192, 3)],
        lambda n: Sample((n(1, 3), n(1, 40), n(1, 40)), inverse=bool(n(0, 1))),
    ),
]
