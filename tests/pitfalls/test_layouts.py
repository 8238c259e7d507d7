"""A result lies in memory as its inputs do."""

import pytest
import torch

import kernelry as kr


def images(device, *shape):
    values = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    return kr.asarray(values.permute(0, 2, 3, 1).contiguous(), device=device).permute((0, 3, 1, 2))


def order(x):
    return sorted(range(x.ndim), key=lambda d: -x.strides[d])


LAYERS = {
    "add": lambda x, w, v: x + x,
    "add a channel": lambda x, w, v: x + v.reshape((8, 1, 1)),
    "cast": lambda x, w, v: kr.cast(x, dtype="f16"),
    "conv2d": lambda x, w, v: kr.conv2d(x, w, padding=1),
    "conv2d_backward_input": lambda x, w, v: kr.conv2d_backward_input(x, w, padding=1, input_shape=x.shape),
    "conv2d_backward_weight": lambda x, w, v: kr.conv2d_backward_weight(
        x, x, padding=1, weight_shape=w.shape
    ),
    "depthwise": lambda x, w, v: kr.conv2d(x, w[:, :1], padding=1, groups=8),
    "batch_norm": lambda x, w, v: kr.batch_norm(x, v, v)[0],
    "batch_norm_backward": lambda x, w, v: kr.batch_norm_backward(x, x, v, v, v)[0],
    "max_pool2d": lambda x, w, v: kr.max_pool2d(x, kernel_size=2),
    "avg_pool2d": lambda x, w, v: kr.avg_pool2d(x, kernel_size=2),
    "upsample_nearest2d": lambda x, w, v: kr.upsample_nearest2d(x, scale=2),
}


@pytest.mark.parametrize("name", LAYERS)
def test_channels_last_stays_so(device, name):
    x, w = images(device, 2, 8, 6, 6), images(device, 8, 8, 3, 3)
    v = kr.full(shape=8, value=1, device=device)
    y = LAYERS[name](x, w, v)
    plain = LAYERS[name](x.contiguous(), w.contiguous(), v)
    assert (order(y), order(plain)) == ([0, 2, 3, 1], [0, 1, 2, 3])
    torch.testing.assert_close(
        *(torch.from_dlpack(each.to("cpu")) for each in (y, plain)), atol=1e-4, rtol=1e-5
    )


def test_a_kernels_plain_buffer_takes_such_a_result(device):
    y = kr.relu(images(device, 2, 8, 3, 3))
    expected = torch.from_dlpack(y.to("cpu")) + torch.arange(y.size).reshape(y.shape)
    number = kr.Kernel("kernel number(inout f32 x[]) { x[global_id(0)] += global_id(0); }", workgroup_size=16)
    number(y, items=y.size)
    assert torch.equal(torch.from_dlpack(y.to("cpu")), expected)


@pytest.mark.parametrize(("taps", "stride"), [((7, 7), 1), ((5, 3), 2)])
def test_a_large_depthwise_window_takes_channels_last_images(device, taps, stride):
    layer = {"stride": stride, "padding": (3, 1), "groups": 6}
    x, w = images(device, 2, 6, 9, 15), images(device, 6, 1, *taps)
    host_x, host_w = (torch.from_dlpack(each.to("cpu")).double().requires_grad_() for each in (x, w))
    expected = torch.conv2d(host_x, host_w, **layer)
    g = images(device, *expected.shape)
    expected.backward(torch.from_dlpack(g.to("cpu")).double())
    with kr.Choose("convolution=depthwise"), kr.Profiler() as profiler:
        results = [
            kr.conv2d(x, w, **layer),
            kr.conv2d_backward_input(g, w, input_shape=x.shape, **layer),
            kr.conv2d_backward_weight(g, x, weight_shape=w.shape, **layer),
        ]
    for kernel in ("window_weighted", "window_weighted_backward", "depthwise_backward_weight"):
        assert f"{kernel}_f32__channels" in profiler.summary() or device.backend == "cpu"
    for actual, right in zip(results, [expected, host_x.grad, host_w.grad], strict=True):
        torch.testing.assert_close(torch.from_dlpack(actual.to("cpu")).double(), right, rtol=0, atol=1e-4)


GROWING = {
    "pad": lambda x: kr.pad(x, pad=(1, 0, 0, 2, 1, 0, 0, 1)),
    "upsample_nearest2d": lambda x: kr.upsample_nearest2d(x, scale=2),
    "upsample_bilinear2d": lambda x: kr.upsample_bilinear2d(x, size=(3, 5)),
    "pixel_shuffle": lambda x: kr.pixel_shuffle(x, factor=2),
    "avg_pool2d": lambda x: kr.avg_pool2d(x, kernel_size=2, stride=1, padding=1),
}


@pytest.mark.parametrize("name", GROWING)
@pytest.mark.parametrize("shape", [(1, 8, 1, 4), (2, 8, 4, 1), (1, 8, 3, 4)])
def test_a_dim_of_size_1_may_grow(device, name, shape):
    x = images(device, *shape)
    y, plain = GROWING[name](x), GROWING[name](x.contiguous())
    assert order(y) == [0, 2, 3, 1]
    torch.testing.assert_close(*(torch.from_dlpack(each.to("cpu")) for each in (y, plain)))
