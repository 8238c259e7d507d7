"""The oracle draws from its own Philox, by the rules that docs/operators.md gives."""

import math

import numpy as np
import torch

from conformance.dtypes import widened
from conformance.rows.elementwise import SHAPES, drawn_shape
from conformance.table import Data, Row, Sample

WORD = np.uint64(0xFFFFFFFF)
HALF = np.uint64(32)
DIGITS = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}


def philox(seed, offset, blocks):
    block = np.arange(blocks, dtype=np.uint64)
    c = [
        block & WORD,
        block >> HALF,
        *(np.full(blocks, offset >> s & 0xFFFFFFFF, np.uint64) for s in (0, 32)),
    ]
    for step in range(10):
        key0 = np.uint64((seed + step * 0x9E3779B9) & 0xFFFFFFFF)
        key1 = np.uint64(((seed >> 32) + step * 0xBB67AE85) & 0xFFFFFFFF)
        first, second = c[0] * np.uint64(0xD2511F53), c[2] * np.uint64(0xCD9E8D57)
        c = [second >> HALF ^ c[1] ^ key0, second & WORD, first >> HALF ^ c[3] ^ key1, first & WORD]
    return np.stack(c, axis=1).reshape(-1)


# The generator's published answer for a zero key and counter.
assert philox(0, 0, 1).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def unit_draws(count, seed, offset, dtype):
    """At least `count` of them, and an even number."""
    words = philox(seed, offset, count // 2 + 1)
    if dtype == "f64":
        return torch.from_numpy(((words[1::2] << HALF | words[::2]) >> np.uint64(11)) / 2.0**53)
    return torch.from_numpy((words >> np.uint64(8)) / 2.0**24)


def shaped(values, shape):
    return values.reshape(-1)[: math.prod(shape)].reshape(shape)


def normal(shape, seed, dtype, offset=0):
    draws = unit_draws(math.prod(shape), seed, offset, dtype)
    radius, angle = (-2 * (1 - draws[::2]).log()).sqrt(), 2 * math.pi * draws[1::2]
    return shaped(torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1), shape)


def truncated(draws, digits):
    return (draws * 2.0**digits).floor() / 2.0**digits


def uniform(shape, seed, dtype, offset=0):
    draws = unit_draws(math.prod(shape), seed, offset, dtype)
    return shaped(truncated(draws, DIGITS[dtype]), shape)


def gumbel_noise(shape, seed, dtype, offset=0):
    digits = DIGITS[widened(dtype)]
    inside = truncated(unit_draws(math.prod(shape), seed, offset, dtype), digits - 1) + 2.0**-digits
    return shaped(-(-inside.log()).log(), shape)


def dropout(x, p, seed, dtype, offset=0):
    kept = shaped(unit_draws(x.numel(), seed, offset, dtype), x.shape) >= p
    return x * kept * (1 / (1 - p) if p < 1 else 0)


def sample(logits, temperature=1, top_k=0, top_p=1, seed=0, offset=0):
    if temperature == 0:
        return logits.argmax(-1)
    ranked, order = (logits / temperature).sort(descending=True, stable=True)
    ranked[..., top_k or logits.shape[-1] :] = -math.inf
    shares = ranked.softmax(-1)
    if top_p < 1:
        ranked[..., 1:][shares.cumsum(-1)[..., :-1] >= top_p] = -math.inf
    return (ranked.scatter(-1, order, ranked) + gumbel_noise(logits.shape, seed, "f32", offset)).argmax(-1)


def randint(shape, high, seed, dtype, low=0, offset=0):
    words = philox(seed, offset, math.prod(shape)).reshape(-1, 4).tolist()
    fractions = (sum(word << 32 * i for i, word in enumerate(block)) for block in words)
    return torch.tensor(
        [low + (fraction * (high - low) >> 128) for fraction in fractions], dtype=torch.int64
    ).reshape(shape)


def randperm(n, seed, dtype, offset=0):
    return randint((n,), 2**63 - 1, seed, dtype, offset=offset).argsort(stable=True)


def logits(*shape, **attributes):
    return Sample(Data(shape, scale=2, tame=True), **attributes)


def generator(name, oracle, **options):
    samples = [Sample(shape=shape, seed=7) for shape in SHAPES] + [
        Sample(shape=(9,), seed=-(2**40), offset=2**33 + 1)
    ]
    return Row(
        name,
        oracle,
        samples,
        lambda n: Sample(shape=drawn_shape(n), seed=n(0, 2**62), offset=n(0, 99)),
        **options,
    )


ROWS = [
    generator("normal", normal),
    generator("uniform", uniform, error="exact"),
    generator("gumbel_noise", gumbel_noise),
    Row(
        "randint",
        randint,
        [Sample(shape=shape, low=3, high=100, seed=7) for shape in SHAPES[:5]],
        lambda n: Sample(shape=drawn_shape(n), high=n(1, 128), seed=n(0, 2**62), offset=n(0, 99)),
    ),
    Row(
        "randperm",
        randperm,
        [Sample(n=n, seed=7) for n in (101, 0, 1)],
        lambda n: Sample(n=n(0, 128), seed=n(0, 2**62), offset=n(0, 99)),
    ),
    Row(
        "sample",
        sample,
        [
            logits(3, 11, 37, top_p=0.7, seed=7),
            logits(0, 5),
            logits(1),
            logits(40, 301, temperature=0),
            logits(40, 301, temperature=3, top_k=9, top_p=0.6, offset=2**33),
            logits(5, 50257, temperature=2, top_p=0.05, seed=-1),
        ],
        lambda n: logits(n(1, 30), n(1, 200), temperature=n(1, 20) / 10, top_k=n(0, 20), seed=n(0, 99)),
    ),
    Row(
        "dropout",
        dropout,
        [Sample(shape, p=0.3, seed=7) for shape in SHAPES]
        + [Sample((9,), p=p, seed=1, offset=5) for p in (0, 0.9, 1)],
        lambda n: Sample(drawn_shape(n), p=n(0, 10) / 10, seed=n(0, 2**62), offset=n(0, 99)),
        oracle_takes_dtype=True,
    ),
]
