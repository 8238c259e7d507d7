"""Statistics of values so large that a sum, a square or a gap overflows on the way to a finite result."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose

import kernelry as kr
from conformance.dtypes import TOLERANCES, TORCH


@pytest.fixture(params=["bf16", "f32", "f64"])
def dtype(request, device):
    if not device.supports(request.param):
        pytest.skip(f"{device} has no {request.param}")
    return request.param


def top(dtype):
    """The largest power of two."""
    return 2.0**1023 if dtype == "f64" else 2.0**127


class Scaled:
    """Values below 2 in magnitude for the oracle, and the same times a power of two on the device."""

    def __init__(self, shape, scale, dtype, device, low=-1.9):
        generator = torch.Generator().manual_seed(0)
        drawn = torch.rand(shape, generator=generator, dtype=torch.float64) * (1.9 - low) + low
        self.small = drawn.to(TORCH[dtype]).double()
        self.large = kr.asarray((self.small * scale).to(TORCH[dtype]), device=device)


def check(actual, expected, dtype, scale=1.0):
    values = actual.astype("f64" if dtype == "f64" else "f32").numpy().astype("f8") / scale
    allowed = 4 * TOLERANCES[dtype][0] if dtype != "bf16" else 2**-8
    assert_allclose(values, expected.detach(), rtol=0, atol=allowed * float(expected.detach().abs().max()))


# Along rows, down columns, and in parts that are merged.
REDUCED = [((3, 1000), 1), ((1000, 24), 0), ((70001,), 0)]


@pytest.mark.parametrize(("shape", "dim"), REDUCED)
def test_mean(shape, dim, dtype, device):
    x = Scaled(shape, top(dtype), dtype, device, low=0)
    check(kr.mean(x.large, dim=dim), x.small.mean(dim), dtype, top(dtype))


@pytest.mark.parametrize(("shape", "dim"), REDUCED)
def test_var(shape, dim, dtype, device):
    scale = math.sqrt(top(dtype) / 2)
    x = Scaled(shape, scale, dtype, device)
    check(kr.var(x.large, dim=dim), x.small.var(dim), dtype, scale**2)


def test_var_at_both_ends_of_the_range(device):
    def var(values):
        return kr.var(kr.asarray(values, "f32", device)).item()

    assert var([1e18, -1e18] * 500) == pytest.approx(1.001001e36, rel=1e-5)
    assert var([1e20] + [0] * 9999) == pytest.approx(1e36, rel=1e-5)
    assert var([1e-18, -1e-18] * 500) == pytest.approx(1.001001e-36, rel=1e-5, abs=0)
    assert var([3e38, -3e38]) == math.inf


# The variance is finite at the first, and is not at the second.
@pytest.mark.parametrize("power", [0.5, 1])
@pytest.mark.parametrize("name", ["layer_norm", "batch_norm"])
def test_normalizations(name, power, dtype, device):
    scale = top(dtype) if power == 1 else math.sqrt(top(dtype) / 2)
    x = Scaled((3, 1001), scale, dtype, device, low=-1)
    if name == "layer_norm":
        y, mean, var = kr.layer_norm(x.large, kr.full(shape=1001, value=1, dtype=dtype, device=device))
    else:
        w, b = (kr.full(shape=3, value=value, dtype=dtype, device=device) for value in (1, 0))
        y, mean, var = (each.T for each in kr.batch_norm(x.large.T, w, b))
    check(y, F.layer_norm(x.small, (1001,), eps=0), dtype)
    check(mean, x.small.mean(1), dtype, scale)
    if power == 1:
        assert (var.numpy() == math.inf).all()
    else:
        check(var, x.small.var(1, correction=0), dtype, scale**2)


@pytest.mark.parametrize("name", ["layer_norm", "batch_norm"])
def test_gradients_where_a_product_of_the_operands_overflows(name, dtype, device):
    x_scale = math.sqrt(top(dtype) / 2)
    g_scale = x_scale * 1024
    x, g = Scaled((3, 1001), x_scale, dtype, device, low=-1), Scaled((1001, 3), g_scale, dtype, device)
    w = kr.full(shape=1001 if name == "layer_norm" else 3, value=1, dtype=dtype, device=device)
    if name == "layer_norm":
        dx = kr.layer_norm_backward(g.large.T, x.large, w, *kr.layer_norm(x.large, w)[1:])[0]
    else:
        dx = kr.batch_norm_backward(g.large, x.large.T, w, *kr.batch_norm(x.large.T, w, w)[1:])[0].T
    y = F.layer_norm(x.small.requires_grad_(), (1001,), eps=0)
    check(dx, torch.autograd.grad(y, x.small, g.small.T)[0], dtype, g_scale / x_scale)


@pytest.mark.parametrize("value", [0.1, 1e20, 3e38])
def test_equal_values_normalize_to_the_bias(value, device):
    x, ones = (kr.full(shape=(1, 1001), value=each, device=device) for each in (value, 1))
    for y, mean, var in (kr.layer_norm(x, ones[0], ones[0]), kr.batch_norm(x.T, ones[0, :1], ones[0, :1])):
        assert (y.numpy() == 1).all() and (mean.item(), var.item()) == (np.float32(value), 0)


def test_batch_norm_inference(device):
    x, w, b, mean, var = (kr.asarray([value], "f32", device) for value in (3e38, 1, 0, -3e38, 1e38))
    assert kr.batch_norm_inference(x[None], w, b, mean, var).item() == pytest.approx(6e19, rel=1e-6)


@pytest.mark.parametrize("power", [0.5, 0.75, 1])
def test_norms_and_their_gradients(power, dtype, device):
    scale = 2.0 ** int(math.log2(top(dtype)) * power)
    x, g = Scaled((3, 1001), scale, dtype, device), Scaled((1001, 3), 1, dtype, device)
    w = Scaled((1001,), 1, dtype, device, low=1)
    leaves = x.small.requires_grad_(), w.small.requires_grad_()
    y, sphere = F.rms_norm(x.small, (1001,), w.small, 0), F.normalize(x.small).softmax(1)
    check(kr.rms_norm(x.large, w.large), y, dtype)
    check(kr.spherical_softmax(x.large), sphere, dtype)
    dx, dw = kr.rms_norm_backward(g.large.T, x.large, w.large)
    expected = torch.autograd.grad(y, leaves, g.small.T)
    check(dw, expected[1], dtype)
    # At the top of the range, these are no normal numbers.
    if power < 1:
        check(dx, expected[0], dtype, 1 / scale)
        slope = torch.autograd.grad(sphere, x.small, g.small.T)[0]
        check(kr.spherical_softmax_backward(g.large.T, x.large), slope, dtype, 1 / scale)


@pytest.mark.parametrize(
    "window", [{"kernel_size": 3, "padding": 1, "count_include_pad": False}, {"kernel_size": 7}]
)
def test_average_pooling(window, dtype, device):
    x = Scaled((2, 14, 16), top(dtype), dtype, device, low=0)
    check(kr.avg_pool2d(x.large, **window), F.avg_pool2d(x.small, **window), dtype, top(dtype))


@pytest.mark.parametrize("weight", [0, 0.25, 0.75, 1])
def test_lerp(weight, dtype, device):
    x = Scaled((100,), top(dtype), dtype, device)
    check(kr.lerp(x.large, -x.large, weight=weight), x.small * (1 - 2 * weight), dtype, top(dtype))


def test_an_attribute_past_f32_is_infinite(device):
    x, ones = kr.asarray([[1.0, 2, 3]], device=device), kr.asarray([1.0] * 3, device=device)
    for y in (kr.layer_norm(x, ones, eps=1e300)[0], kr.rms_norm(x, ones, eps=1e300)):
        assert y.tolist() == [[0] * 3]
    assert kr.batch_norm(x.T, ones[:1], ones[:1], eps=1e300)[0].tolist() == [[1]] * 3
    for attributes, expected in [({"eps": 1e300}, 1), ({"lr": 1e300}, -math.inf)]:
        p, m, v = (kr.copy(ones) for _ in range(3))
        assert kr.adamw_step(p, ones, m, v, step=1, weight_decay=0, **attributes).tolist() == [expected] * 3
