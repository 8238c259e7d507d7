import torch

from conformance.table import Row, Sample

# One pass of each kind of radix, four steps, primes short and long, and both at once.
LENGTHS = [1, 2, 7, 26, 143, 1024, 1080, 2048, 15360, 17, 4099]


def transform(name, forward, backward, shapes, draw):
    def oracle(x, inverse=False):
        return (backward if inverse else forward)(x) if x.numel() else x

    samples = [Sample(shape, inverse=inverse) for shape in shapes for inverse in (False, True)]
    return Row(name, oracle, samples, draw, "largest", tells_nan_from_infinity=False)


ROWS = [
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
