"""Attention's edges. tests/conformance has its ordinary cases."""

import math
import os

import pytest
import torch

import kernelry as kr
from conformance.dtypes import TOLERANCES, TORCH
from conformance.routes import is_hopper
from conformance.rows import attention as oracle


def normal(*shapes, dtype="f16"):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator).to(TORCH[dtype]) for shape in shapes]


def read(*tensors):
    return [torch.from_dlpack(x.to("cpu")) for x in tensors]


def both_ways(device, g, q, k, v, mask=None, **attributes):
    """y, lse, dq, dk and dv."""
    g, q, k, v, mask = (x if x is None else kr.asarray(x, device=device) for x in (g, q, k, v, mask))
    y, lse = kr.attention(q, k, v, mask, **attributes)
    return read(y, lse, *kr.attention_backward(g, q, k, v, y, lse, mask, **attributes))


def expected(g, q, k, v, mask=None, **attributes):
    leaves = [x.double().requires_grad_() for x in (q, k, v)]
    y, lse = oracle.attention(*leaves, mask, **attributes)
    return [y.detach(), lse.detach(), *torch.autograd.grad(y, leaves, g.double())]


def assert_near(actual, wanted):
    """As the conformance suite's rounded terms."""
    for ours, exact in zip(actual, wanted, strict=True):
        relative, absolute = TOLERANCES[str(kr.asarray(ours).dtype)]
        largest = exact.nan_to_num(0, 0, 0).abs().max().item()
        assert largest > 100 * absolute
        torch.testing.assert_close(ours.double(), exact, rtol=relative, atol=absolute + relative * largest)


def operands(queries, keys, width=32, dtype="f16"):
    return normal(*[(2, 2, queries, width)] * 2, *[(2, 1, keys, width)] * 2, dtype=dtype)


def as_mask(seen, is_additive):
    return torch.zeros(seen.shape).where(seen, -math.inf) if is_additive else seen


@pytest.mark.parametrize("is_additive", [False, True])
def test_masked_keys_count_for_nothing(device, is_additive):
    g, q, k, v = operands(8, 300)
    seen = torch.ones(2, 1, 8, 300, dtype=torch.bool)
    seen[..., 3, :] = seen[0, ..., :200] = seen[1, ..., 250:] = False
    wanted = expected(g, q, k, v, seen)
    k[0, :, :200] = v[0, :, :200] = v[1, :, 250:] = math.nan
    k[1, :, 250:] = math.inf
    y, lse, dq, dk, dv = actual = both_ways(device, g, q, k, v, as_mask(seen, is_additive))
    assert_near(actual, wanted)
    assert not y[:, :, 3].any() and not dq[:, :, 3].any() and lse[:, :, 3].eq(-math.inf).all()
    assert not dk[0, :, :200].any() and not dv[1, :, 250:].any()


def test_the_lowest_float_masks_as_in_a_plain_softmax(device):
    inputs, mask = operands(8, 40), torch.zeros(8, 40)
    mask[3] = mask[:, 30:] = torch.finfo(torch.float32).min
    assert_near(both_ways(device, *inputs, mask), expected(*inputs, mask))


def test_keys_outside_every_window_are_not_read(device):
    g, q, k, v = operands(8, 300)
    wanted = expected(g, q, k, v, causal=True, window=21)
    k[:, :, :272] = v[:, :, :272] = math.nan
    assert_near(both_ways(device, g, q, k, v, causal=True, window=21), wanted)


def test_scores_that_overflow_f16_stay_in_f32(device):
    g, q, k, v = operands(8, 40)
    q, k = 300 * q.sign(), 300 * k.sign()
    y, lse, *gradients = both_ways(device, g, q, k, v)
    assert_near([y, lse], expected(g, q, k, v)[:2])
    assert all(x.isfinite().all() for x in gradients)


def test_a_nan_reaches_the_queries_that_see_it(device):
    g, q, k, v = operands(8, 40)
    k[0, 0, 36, 1] = math.nan
    y, lse, dq, *_ = both_ways(device, g, q, k, v, causal=True)
    for result in (y, lse, dq):
        assert result[0, :, 4:].isnan().all() and result[1].isfinite().all()
    assert y[0, :, :4].isfinite().all()


@pytest.mark.parametrize("parts", [1, 4, 32])
def test_the_last_query_sees_every_key(device, parts):
    inputs = operands(5, 1031)
    with kr.Choose(f"attention parts={parts}"), kr.Profiler() as profiler:
        assert_near(both_ways(device, *inputs, causal=True), expected(*inputs, causal=True))
    assert device.backend == "cpu" or ("attention_f16__merge" in profiler.summary()) == (parts > 1)
    has_tensor_cores = is_hopper("cuda", "opencl", "vulkan")(device) or os.environ.get(
        "KERNELRY_TEST_MATRICES"
    )
    assert "attention=tensor_cores" in profiler.summary() or not has_tensor_cores


def test_gradients_have_the_same_bits_each_time(device):
    inputs, attributes = operands(130, 200), {"causal": True, "p": 0.2, "seed": 3}
    first = both_ways(device, *inputs, **attributes)
    assert_near(first, expected(*inputs, **attributes))
    for _ in range(3):
        assert all(map(torch.equal, both_ways(device, *inputs, **attributes), first))


def test_memory_is_linear_in_the_length(device):
    length = 8192 if device.properties["is_gpu"] else 1024
    x = kr.full(shape=(1, 1, length, 16), value=0.5, dtype="f16", device=device)
    device.trim_memory()
    before = kr.stats()
    y, lse = kr.attention(x, x, x, causal=True)
    dv = kr.attention_backward(x, x, x, x, y, lse, causal=True)[2]
    assert y.numpy().min() == 0.5 and dv.numpy().sum(dtype=float) == pytest.approx(length * 8, rel=1e-3)
    taken = sum(kr.stats()[name] - before[name] for name in ("bytes_in_use", "bytes_pooled"))
    # A GPU splits the keys of fewer queries, with memory that is bounded by its own size.
    assert 0 < taken < 512 * length


@pytest.mark.parametrize("dtype", ["f16", "f32"])
@pytest.mark.parametrize("width", [1, 17, 48, 72, 80, 100, 128, 160, 192, 255, 256])
def test_every_width_fits_the_device(device, dtype, width, pytestconfig):
    if (width, dtype) != (256, "f32") and not pytestconfig.getoption("all"):
        pytest.skip("each width is three more kernels: use --all")
    inputs, attributes = operands(70, 150, width, dtype), {"p": 0.1, "softcap": 20}
    assert_near(both_ways(device, *inputs, **attributes), expected(*inputs, **attributes))


@pytest.mark.parametrize("block", range(1, 9))
def test_every_block_is_right(device, block, pytestconfig):
    if not pytestconfig.getoption("all"):
        pytest.skip("each block is three more kernels: use --all")
    inputs = operands(150, 333)
    with kr.Choose(f"attention block={block}"):
        assert_near(
            both_ways(device, *inputs, causal=True, window=190), expected(*inputs, causal=True, window=190)
        )


def patterns(queries, keys):
    """Each query of the first three sees one run of keys. The others have holes, or a bias."""
    ahead = torch.arange(keys) - torch.arange(queries)[:, None]
    padded = (torch.arange(keys) < torch.tensor([keys - 3, 70])[:, None])[:, None, None]
    holed = ahead <= 100
    holed[140, 20] = holed[70] = False
    biased = as_mask(ahead <= 100, True)
    biased[140, 20] = 3
    return [
        padded,
        as_mask(ahead <= 0, True),
        (ahead - 90).abs() < torch.tensor([150, 99])[:, None, None],
        holed,
        biased,
    ]


def test_a_mask_counts_wherever_whole_tiles_are_plain_or_hidden(device):
    inputs = operands(270, 400)
    for mask in patterns(270, 400):
        assert_near(both_ways(device, *inputs, mask), expected(*inputs, mask))


class Cache:
    """Two sequences, with three pages of 16 each. All that is not written is NaN."""

    def __init__(self, device, table=((4, 0, 2), (1, 5, 3))):
        self.pages = [kr.full(shape=(6, 1, 16, 32), value=math.nan, dtype="f16", device=device) for _ in "kv"]
        self.table = kr.asarray(table, "i32", device)
        self.lengths = kr.asarray([0, 0], "i32", device)

    def append(self, k, v):
        self.lengths += k.shape[2]
        kr.write_kv_cache(*self.pages, k, v, self.table, self.lengths)

    def attend(self, q):
        return kr.paged_attention(q, *self.pages, self.table, self.lengths)


def test_one_graph_serves_every_step(device):
    _, q, k, v = operands(40, 40)
    cache, held = Cache(device), [kr.asarray(x[:, :, :1].clone(), device=device) for x in (q, k, v)]
    with kr.Graph(device) as graph:
        cache.append(*held[1:])
        y = cache.attend(held[0])
    steps = []
    for place in range(40):
        for tensor, x in zip(held, (q, k, v), strict=True):
            tensor.copy_from(kr.asarray(x[:, :, place : place + 1]))
        graph.replay()
        steps.append(read(y)[0].clone())
    assert_near([torch.cat(steps, 2)], oracle.attention(q.double(), k.double(), v.double(), causal=True)[:1])


@pytest.mark.parametrize(
    ("table", "lengths"), [([[4, 6, 2]], 17), ([[-1, 0, 2]], 1), ([[4, 0, 2]], 49), ([[4, 0, 2]], -1)]
)
def test_a_bad_page_or_length_is_out_of_range(device, table, lengths):
    cache, x = Cache(device, table), kr.full(shape=(1, 1, 1, 32), value=1, dtype="f16", device=device)
    cache.lengths = kr.asarray([lengths], "i32", device)
    for call in (
        lambda: cache.attend(x),
        lambda: kr.write_kv_cache(*cache.pages, x, x, cache.table, cache.lengths),
    ):
        with pytest.raises(kr.Error) as caught:
            call()
            device.synchronize()
        assert caught.value.code == "index_out_of_range"


def test_pages_past_the_length_may_be_anything(device):
    cache, x = (
        Cache(device, [[4, -1, 99], [0, 6, 6]]),
        kr.full(shape=(2, 1, 16, 32), value=3, dtype="f16", device=device),
    )
    cache.append(x, x)
    assert (cache.attend(x).numpy() == 3).all()


@pytest.mark.parametrize(
    ("shapes", "attributes", "message"),
    [
        ([(2, 3, 4)] * 3, {}, "must be \\[batch, heads, length, dim\\]"),
        ([(1, 3, 4, 8), *[(1, 2, 4, 8)] * 2], {}, "3 heads, which the keys' 2 must share"),
        ([(1, 1, 4, 257)] * 3, {}, "the most is 256"),
        ([*[(1, 1, 4, 8)] * 3, (2, 4, 4)], {}, "must broadcast to \\[1, 1, 4, 4\\]"),
        ([(1, 1, 4, 8)] * 3, {"window": 0}, "window is 0"),
        ([(1, 1, 4, 8)] * 3, {"softcap": -1}, "softcap is -1"),
        ([(1, 1, 4, 8)] * 3, {"p": 2}, "p is 2"),
    ],
)
def test_bad_arguments_are_named(shapes, attributes, message):
    with pytest.raises(kr.Error, match=message):
        kr.attention(*normal(*shapes), **attributes)
