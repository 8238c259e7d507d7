import math

import numpy as np
import torch

from conformance.rows.random import philox
from conformance.table import Condition, Data, Given, Index, Made, Row, Sample, backward


def kept_weights(shape, p, seed, offset):
    """Each row starts a block, and each key takes 16 of its bits."""
    blocks = -(-shape[3] // 8)
    draws = philox(seed, offset, math.prod(shape[:3]) * blocks).astype("<u4").view("<u2")
    return torch.from_numpy(
        draws.reshape(*shape[:3], 8 * blocks)[..., : shape[3]].astype(np.int64) >= round(p * 2**16)
    )


def attention(q, k, v, mask=None, causal=False, scale=None, window=None, softcap=None, p=0, seed=0, offset=0):
    k, v = (x.repeat_interleave(q.shape[1] // max(k.shape[1], 1), 1) for x in (k, v))
    scores = q @ k.mT * (max(q.shape[3], 1) ** -0.5 if scale is None else scale)
    if softcap:
        scores = softcap * (scores / softcap).tanh()
    ahead = torch.arange(k.shape[2]) - torch.arange(k.shape[2] - q.shape[2], k.shape[2])[:, None]
    seen = ((ahead <= 0) | (not causal)) & (ahead.abs() < (window or math.inf))
    if mask is not None:
        seen = seen & (mask if mask.dtype == torch.bool else mask != -math.inf)
        scores = scores if mask.dtype == torch.bool else scores + mask
    has_key = seen.any(-1, keepdim=True)
    scores = scores.where(seen, -math.inf)
    weights = scores.where(has_key, 0).softmax(-1) * has_key
    if p:
        weights = weights * kept_weights(scores.shape, p, seed, offset) * (1 / (1 - p) if p < 1 else 0)
    return weights @ v, scores.logsumexp(-1)


def heads(batch, query_heads, key_heads, queries, keys, width, value_width=None, mask=None, **attributes):
    """tests/pitfalls has the special values, since an infinite score and a masked one differ in few ways."""
    shapes = [
        (query_heads, queries, width),
        (key_heads, keys, width),
        (key_heads, keys, width if value_width is None else value_width),
    ]
    return Sample(*(Data((batch, *shape), tame=True) for shape in shapes), mask, **attributes)


def drawn_heads(n):
    key_heads, queries, keys = n(1, 2), n(1, 40), n(8, 150)
    mask = [None, Condition((queries, keys))][n(0, 1)]
    return heads(
        n(1, 2),
        key_heads * 2,
        key_heads,
        queries,
        keys,
        8 * n(3, 4),
        mask=mask,
        causal=bool(n(0, 1)),
        window=n(4, 160),
    )


ATTENTION = Row(
    "attention",
    attention,
    [
        heads(2, 4, 2, 19, 37, 24, causal=True),
        heads(0, 4, 2, 19, 37, 24),
        heads(1, 4, 2, 0, 37, 24),
        heads(1, 4, 2, 19, 0, 24),
        heads(1, 4, 2, 37, 19, 24, causal=True),
        heads(1, 4, 2, 150, 301, 32, window=40),
        heads(1, 2, 2, 1, 3, 1),
        heads(1, 3, 1, 1, 1031, 13, 21, softcap=2.0, scale=-0.7),
        heads(2, 4, 2, 19, 37, 24, mask=Condition((2, 4, 19, 37)), p=0.3, seed=7, offset=2**33),
        heads(2, 1, 1, 9, 21, 256, mask=Data((2, 1, 1, 21), tame=True)),
    ],
    drawn_heads,
    "rounded",
)


def places_of(page_table, length, page_size):
    places = torch.arange(length)
    return page_table[places // page_size], places % page_size


def paged_attention(q, k_pages, v_pages, page_table, lengths, causal=True, **attributes):
    y = q.new_zeros(*q.shape[:3], v_pages.shape[3])
    for b, length in enumerate(lengths.tolist()):
        pages, slots = places_of(page_table[b], length, k_pages.shape[2])
        k, v = (x[pages, :, slots].transpose(0, 1)[None] for x in (k_pages, v_pages))
        y[b] = attention(q[b : b + 1], k, v, causal=causal, **attributes)[0][0]
    return y


def write_kv_cache(k_pages, v_pages, k, v, page_table, lengths):
    caches = k_pages.clone(), v_pages.clone()
    for b, length in enumerate(lengths.tolist()):
        pages, slots = places_of(page_table[b], length, k_pages.shape[2])
        count = min(length, k.shape[2])
        for cache, added in zip(caches, (k, v), strict=True):
            cache[pages[length - count :], :, slots[length - count :]] = added[
                b, :, k.shape[2] - count :
            ].transpose(0, 1)
    return caches


def shuffled_pages(batch, width, dtype, generator):
    return torch.randperm(batch * width, generator=generator).reshape(batch, width).to(dtype)


def cache(lengths, key_heads, page_size, width, value_width, dtype=torch.int64):
    """The pages, and then the table and the lengths."""
    table_width = max(lengths, default=0) // page_size + 1
    pages = [
        Data((len(lengths) * table_width, key_heads, page_size, w), tame=True) for w in (width, value_width)
    ]
    return pages, [Made(shuffled_pages, (len(lengths), table_width, dtype)), Given(lengths, "i32")]


def paged(lengths, queries, page_size, width=24, dtype=torch.int64, **attributes):
    pages, table = cache(lengths, 2, page_size, width, width, dtype)
    return Sample(Data((len(lengths), 6, queries, width), tame=True), *pages, *table, **attributes)


def written(lengths, count, page_size, width=24, value_width=24, dtype=torch.int64):
    pages, table = cache(lengths, 2, page_size, width, value_width, dtype)
    return Sample(*pages, *((len(lengths), 2, count, w) for w in (width, value_width)), *table)


def rope(x, positions, frequencies=None, base=10000, factor=1, pairing="halves"):
    if frequencies is None:
        frequencies = base ** (torch.arange(x.shape[-1] // 2).double() / -(x.shape[-1] // 2))
    if x.ndim == 4 and positions.ndim == 2:
        positions = positions[:, None]
    angles, pairs = positions[..., None] * (frequencies / factor), torch.arange(len(frequencies))
    first, second = (pairs, pairs + len(pairs)) if pairing == "halves" else (2 * pairs, 2 * pairs + 1)
    y = x.clone()
    y[..., first] = x[..., first] * angles.cos() - x[..., second] * angles.sin()
    y[..., second] = x[..., second] * angles.cos() + x[..., first] * angles.sin()
    return y


def frequencies(count):
    return Data((count,), span=(-0.5, 2), statistic=True, tame=True)


ROPE = Row(
    "rope",
    rope,
    [
        Sample((2, 3, 5, 14), Index((2, 5), 100)),
        Sample((0, 3, 5, 14), Index((5,), 100)),
        Sample((1, 2), Index((1,), 100, "i32"), pairing="adjacent"),
        Sample((2, 5, 3, 16), Index((2, 5, 1), 131072), base=5e5, factor=8, pairing="adjacent"),
        Sample((3, 5, 22), Index((5,), 131072), frequencies(4), factor=2),
        Sample((3, 5, 22), Index((3, 5), 100), frequencies(7), pairing="adjacent"),
        Sample((2, 19, 55, 128), Index((55,), 131072)),
        Sample((2, 19, 55, 128), Index((55,), 131072), frequencies(16), pairing="adjacent"),
    ],
    lambda n: Sample(
        (n(1, 3), n(1, 20), 7, 2 * n(1, 40)), Index((7,), 5000), pairing=["halves", "adjacent"][n(0, 1)]
    ),
    "largest",
    tells_nan_from_infinity=False,
)

ROWS = [
    ATTENTION,
    backward("attention_backward", ATTENTION, (0, 1, 2), error="rounded"),
    Row(
        "paged_attention",
        paged_attention,
        [
            paged([37, 0, 2, 64], 3, 16),
            paged([], 1, 16),
            paged([700, 301], 1, 5, dtype=torch.int32, window=200),
            paged([50, 9], 23, 1, 13, causal=False, softcap=3.0, scale=0.5),
        ],
        lambda n: paged([n(0, 200) for _ in range(n(1, 3))], n(1, 5), n(1, 40)),
        "rounded",
    ),
    Row(
        "write_kv_cache",
        write_kv_cache,
        [written([37, 0, 2, 64], 3, 16), written([], 1, 16), written([70, 31], 30, 5, 7, 40, torch.int32)],
        lambda n: written([n(0, 50) for _ in range(n(1, 3))], n(0, 9), n(1, 20)),
        "exact",
    ),
    ROPE,
    backward("rope_backward", ROPE),
]
