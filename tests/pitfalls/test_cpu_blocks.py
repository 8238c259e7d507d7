"""Sizes at which the CPU streams its results past the cache, or cuts a matmul into blocks."""

import pytest
import torch
import torch.nn.functional as F

import kernelry as kr

# Just over 16 MiB, in rows that start anywhere in a cache line.
MATRIX, IMAGES = (1403, 3001), (5, 84, 99, 103)
ROWS = torch.arange(MATRIX[0]).flip(0)


def ours(name, *inputs, **attributes):
    result = getattr(kr, name)(*(kr.asarray(x, device="cpu") for x in inputs), **attributes)
    return torch.from_dlpack(result)


def whole_numbers(*shape):
    """Their sums and products are exact, in any order."""
    return torch.randint(-4, 5, shape, generator=torch.Generator().manual_seed(sum(shape))).float()


STREAMED = {
    "add": (MATRIX, lambda x: (ours("add", x, x[0]), x + x[0])),
    "transpose": (MATRIX, lambda x: (ours("transpose", x), x.T)),
    "softmax": (MATRIX, lambda x: (ours("softmax", x), x.softmax(-1))),
    "softmax down": (MATRIX, lambda x: (ours("softmax", x, dim=0), x.softmax(0))),
    "embedding": (MATRIX, lambda x: (ours("embedding", x, ROWS), x[ROWS])),
    "matmul": (MATRIX, lambda x: (ours("matmul", x[:, :5], x[:5]), x[:, :5] @ x[:5])),
    "pad": (IMAGES, lambda x: (ours("pad", x, pad=(1, 2, 3, 0)), F.pad(x, (1, 2, 3, 0)))),
    "pixel_shuffle": (IMAGES, lambda x: (ours("pixel_shuffle", x, factor=2), F.pixel_shuffle(x, 2))),
    "max_pool2d": (IMAGES, lambda x: (ours("max_pool2d", x, kernel_size=2, stride=1), F.max_pool2d(x, 2, 1))),
}


@pytest.mark.parametrize("name", STREAMED)
def test_a_large_result_is_whole(name):
    shape, both = STREAMED[name]
    torch.testing.assert_close(*both(whole_numbers(*shape)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("m", "k", "n"), [(1045, 257, 33), (17, 530, 1041), (5, 1000, 15)])
def test_a_product_of_many_blocks_is_exact(m, k, n, dtype):
    a, b = whole_numbers(m, k).to(dtype), whole_numbers(k, n).to(dtype)
    for left, right in [(a, b), (a.T.contiguous().T, b.T.contiguous().T)]:
        assert torch.equal(ours("matmul", left, right), a @ b)


@pytest.mark.parametrize(("taps", "stride"), [(1, 1), (3, 1), (3, 2), (5, 3)])
def test_a_convolution_of_many_blocks_is_exact(taps, stride):
    window = {"stride": stride, "padding": taps // 2, "groups": 2}
    x, w, b = whole_numbers(3, 62, 19, 71), whole_numbers(34, 31, taps, taps), whole_numbers(34)
    y = F.conv2d(x.double(), w.double(), b.double(), **window)
    g = whole_numbers(*y.shape)
    dx = torch.nn.grad.conv2d_input(x.shape, w.double(), g.double(), **window)
    dw = torch.nn.grad.conv2d_weight(x.double(), w.shape, g.double(), **window)
    assert torch.equal(ours("conv2d", x, w, b, **window).double(), y)
    assert torch.equal(ours("conv2d_backward_input", g, w, input_shape=x.shape, **window).double(), dx)
    assert torch.equal(ours("conv2d_backward_weight", g, x, weight_shape=w.shape, **window).double(), dw)


@pytest.mark.parametrize("offset", [0, 3])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_users_kernel_writes_a_large_result_at_any_offset(offset, in_place):
    source = """kernel twice(in f32 x[], out f32 y[], index_t n) {
      if (global_id(0) < n) y[global_id(0)] = 2 * x[global_id(0)];
    }"""
    values = whole_numbers(MATRIX[0] * MATRIX[1])
    whole = torch.zeros(len(values) + 40)
    y = whole[offset : offset + len(values)]
    x = y.copy_(values) if in_place else values
    kr.Kernel(source)(kr.asarray(x), kr.asarray(y), len(values), items=len(values))
    assert torch.equal(whole, F.pad(2 * values, (offset, 40 - offset)))
