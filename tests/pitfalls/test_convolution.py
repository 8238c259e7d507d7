"""Convolution, at the inputs that other libraries got wrong."""

import math
import os

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import kernelry as kr
from conformance.routes import is_hopper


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


def run(name, operands, device, **attributes):
    """The result, and the names of the kernels that made it."""
    placed = [kr.asarray(each, device=device) for each in operands]
    with kr.Profiler() as profiler:
        y = getattr(kr, name)(*placed, **attributes)
    return torch.from_dlpack(y.to("cpu")), profiler.summary()


def worst_error(y, oracle, operands):
    """As a share of the sum of the magnitudes of an output's own terms."""
    error = (y - oracle(*(each.double() for each in operands))).abs()
    return (error / oracle(*(each.abs().double() for each in operands))).nan_to_num(0, math.inf).max()


def normals(*shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator) for shape in shapes]


def skip_cpu_forms(device):
    if device.backend == "cpu" and not os.environ.get("KERNELRY_NO_CPU_FORMS"):
        pytest.skip("the CPU has one form for every precision")


@pytest.mark.parametrize("precision", ["full", "tf32"])
@pytest.mark.parametrize(
    ("name", "oracle", "shapes"),
    [("conv2d", F.conv2d, [(2, 8, 12, 12), (16, 8, 3, 3)]), ("matmul", torch.matmul, [(16, 144), (144, 16)])],
)
def test_only_tf32_may_drop_bits(name, oracle, shapes, precision, device):
    if precision == "tf32":
        skip_cpu_forms(device)
    operands = normals(*shapes)
    with kr.Choose("gemm=tensor_cores"):
        y, kernels = run(name, operands, device, precision=precision)
    assert worst_error(y, oracle, operands) <= (2**-10 if precision == "tf32" else 1.3e-6)
    if precision == "full" or is_hopper("cuda", "opencl")(device):
        assert ("gemm=tensor_cores" in kernels) == (precision == "tf32")


# A layer that is large enough for Winograd's algorithm.
IMAGES, FILTERS = (8, 48, 16, 16), (48, 48, 3, 3)
PASSES = {
    "conv2d": (lambda x, w: F.conv2d(x, w, padding=1), {"padding": 1}),
    "conv2d_backward_input": (
        lambda g, w: F.conv_transpose2d(g, w, padding=1),
        {"padding": 1, "input_shape": IMAGES},
    ),
    "conv_transpose2d": (lambda x, w: F.conv_transpose2d(x, w, padding=1), {"padding": 1}),
}


@pytest.mark.parametrize("name", PASSES)
def test_an_error_is_bounded_by_the_outputs_own_terms(name, device):
    (oracle, attributes), (x, w) = PASSES[name], normals(IMAGES, FILTERS)
    x[1, 2, 5, 6] = 1e6
    x[2, :, 3:7, 3:7] = 0
    w[0, 0, 0, 0] = 1e6
    # Where one term is all the size, each of the 432 additions rounds by as much as 6e-8 of it.
    assert worst_error(run(name, (x, w), device, **attributes)[0], oracle, (x, w)) <= 4e-6


@pytest.mark.parametrize("name", ["conv2d", "conv2d_backward_input"])
def test_winograd_runs_on_request(name, device):
    skip_cpu_forms(device)
    (oracle, attributes), operands = PASSES[name], normals(IMAGES, FILTERS)
    y, kernels = run(name, operands, device, precision="winograd", **attributes)
    assert "winograd" in kernels and worst_error(y, oracle, operands) <= 1.3e-6


@pytest.mark.parametrize("precision", ["full", "winograd"])
def test_an_infinity_spoils_only_the_outputs_that_read_it(precision, device):
    if precision == "winograd":
        skip_cpu_forms(device)
    x, w = torch.ones(IMAGES), torch.ones(FILTERS)
    x[1, 2, 5, 6] = torch.inf
    y, kernels = run("conv2d", (x, w), device, padding=1, precision=precision)
    assert ("winograd" in kernels) == (precision == "winograd")
    torch.testing.assert_close(y, F.conv2d(x.double(), w.double(), padding=1).float(), rtol=1e-5, atol=0)
