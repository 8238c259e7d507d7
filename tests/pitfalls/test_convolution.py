"""Convolution, at the inputs that other libraries got wrong."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import kernelry as kr


def ones(*shape, device="cpu", dtype="f32"):
    return kr.full(shape=shape, value=1, dtype=dtype, device=device)


def test_narrow_products_are_summed_wide(device):
    x = ones(1, 3000, 1, 1, device=device, dtype="f16")
    assert kr.conv2d(x, x).item() == 3000
    batch = x.reshape(3000, 1, 1, 1)
    assert kr.depthwise_conv2d_backward_weight(batch, batch, weight_shape=(1, 1, 1, 1)).item() == 3000
    assert kr.conv_backward_bias(batch).item() == 3000


def test_inputs_that_no_window_reads_are_written(device):
    out = kr.full(shape=(1, 2, 1, 4), value=math.nan, device=device)
    g, w = ones(1, 1, 1, 2, device=device), ones(1, 2, 1, 1, device=device)
    kr.conv2d_backward_input(g, w, stride=3, input_shape=out.shape, out=out)
    assert out.tolist() == [[[[1, 0, 0, 1]]] * 2]


def test_no_channels_leave_the_bias(device):
    y = kr.conv2d(ones(1, 0, 1, 2, device=device), ones(2, 0, 1, 1, device=device), ones(2, device=device))
    assert y.tolist() == [[[[1, 1]]] * 2]


def test_an_unread_pixel_does_not_reach_the_weight_gradient(device):
    x = kr.asarray([[[[1, 2, 3, math.nan]]] * 2], device=device)
    g = ones(1, 2, 1, 1, device=device)
    dw = kr.conv2d_backward_weight(g, x, stride=2, weight_shape=(2, 2, 1, 3))
    assert dw.tolist() == [[[[1, 2, 3]]] * 2] * 2
    dw = kr.depthwise_conv2d_backward_weight(g, x, stride=2, weight_shape=(2, 1, 1, 3))
    assert dw.tolist() == [[[[1, 2, 3]]]] * 2


@pytest.mark.parametrize("groups", [1, 2])
def test_a_window_may_be_nearly_all_padding(groups, device):
    x, w = ones(1, 2, 200, 3, device=device), ones(2, 2 // groups, 3, 3, device=device)
    # Only the middle tap is inside.
    window = {"dilation": 2**25, "padding": 2**25, "groups": groups}
    assert (kr.conv2d(x, w, **window).numpy() == 2 // groups).all()
    assert (kr.conv2d_backward_input(x, w, input_shape=x.shape, **window).numpy() == 2 // groups).all()
    dw = kr.conv2d_backward_weight(x, x, weight_shape=w.shape, **window)
    assert (dw.numpy() == [[0, 0, 0], [0, 600, 0], [0, 0, 0]]).all()


def test_the_output_may_be_the_input(device):
    x = ones(1, 2, 1, 1, device=device)
    assert kr.conv2d(x, ones(2, 2, 1, 1, device=device), out=x).numpy().ravel().tolist() == [2, 2]


def test_a_batch_may_pass_a_grid_axis(device):
    x, w = ones(70000, 2, 1, 1, device=device), ones(2, 2, 1, 1, device=device)
    assert (kr.conv2d(x, w).numpy() == 2).all()
    np.testing.assert_array_equal(kr.conv2d_backward_weight(x, x, weight_shape=w.shape).numpy(), 70000)


@pytest.mark.parametrize(
    ("call", "match"),
    [
        (lambda x, w: kr.conv2d(x[0], w), "x has shape .* must have 4 dims"),
        (lambda x, w: kr.conv3d(x[None], w), "w has shape .* must have 5 dims"),
        (lambda x, w: kr.conv2d(x, w[:, :1]), "takes 1 channels"),
        (lambda x, w: kr.conv2d(x, w, groups=0), "groups is 0"),
        (lambda x, w: kr.conv2d(x, w, groups=3), "groups is 3"),
        (lambda x, w: kr.conv2d(x, w, ones(3)), r"b has shape \[3\], and must have \[2\]"),
        (lambda x, w: kr.conv2d(x, w, stride=0), "stride is"),
        (lambda x, w: kr.conv2d(x, w, padding=-1), "padding is"),
        (lambda x, w: kr.conv2d(x, w, dilation=2), "spans 5"),
        (lambda x, w: kr.conv2d(x, w[..., :0]), "width is 0"),
        (lambda x, w: kr.conv2d(x, w, precision="fast"), "full, tf32"),
        (lambda x, w: kr.conv2d_backward_input(x, w, input_shape=x.shape), r"must have \[1, 2, 2, 2\]"),
        (lambda x, w: kr.conv2d_backward_weight(x, x, weight_shape=(2**40,) * 4), "weight: .* too large"),
        (lambda x, w: kr.conv_transpose2d(x, w, output_padding=1), "less than the stride"),
        (lambda x, w: kr.conv_transpose2d(x, w, padding=3), "leaves no result"),
        (lambda x, w: kr.depthwise_conv2d(x, w[:1]), "takes 1 channels"),
        (lambda x, w: kr.locally_connected2d(x, w[None, None]), "height and width, 2 and 2"),
        (lambda x, w: kr.conv2d(ones(1, 0, 2, 2), ones(0, 4, 1, 1), groups=2**62), "too large"),
        (lambda x, w: kr.conv_backward_bias(ones(3)), "2 dims or more"),
    ],
)
def test_bad_arguments(call, match):
    with pytest.raises(kr.Error, match=match):
        call(ones(1, 2, 4, 4), ones(2, 2, 3, 3))


@pytest.mark.parametrize("precision", ["full", "tf32"])
def test_only_tf32_may_drop_bits(precision, device):
    generator = torch.Generator().manual_seed(0)
    x, w = torch.randn(2, 8, 12, 12, generator=generator), torch.randn(16, 8, 3, 3, generator=generator)
    a, b = x.flatten(0, 1).flatten(1), x.flatten(0, 1).flatten(1).T
    for name, oracle, operands in [("conv2d", F.conv2d, (x, w)), ("matmul", torch.matmul, (a, b))]:
        y = getattr(kr, name)(*(kr.asarray(each, device=device) for each in operands), precision=precision)
        error = (torch.from_dlpack(y.to("cpu")) - oracle(*(each.double() for each in operands))).abs()
        terms = oracle(*(each.abs().double() for each in operands))
        assert (error <= (2**-10 if precision == "tf32" else 1.3e-6) * terms).all()


def test_an_infinity_spoils_only_the_outputs_that_read_it(device):
    x, w = torch.ones(8, 48, 16, 16), torch.ones(48, 48, 3, 3)
    x[1, 2, 5, 6] = torch.inf
    y = kr.conv2d(kr.asarray(x, device=device), kr.asarray(w, device=device), padding=1)
    torch.testing.assert_close(
        torch.from_dlpack(y.to("cpu")), F.conv2d(x.double(), w.double(), padding=1).float(), rtol=1e-5, atol=0
    )
