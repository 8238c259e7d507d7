"""The GEMM engine's dtypes and precisions."""

import pytest
import torch

import kernelry as kr
from conformance.routes import is_hopper


def product(device, a, b, choices="", **attributes):
    """The result, and whether tensor cores made it."""
    operands = [kr.asarray(x, device=device) for x in (a, b)]
    with kr.Choose(f"matmul=portable,{choices}".strip(",")), kr.Profiler() as profiler:
        c = kr.matmul(*operands, **attributes)
    return torch.from_dlpack(c.to("cpu")), "gemm=tensor_cores" in profiler.summary()


def moved(x, dtype, device, is_channels_last):
    if not is_channels_last or x.ndim < 4:
        return kr.asarray(x.to(dtype), device=device)
    return kr.asarray(x.to(dtype).permute(0, 2, 3, 1), device=device).permute([0, 3, 1, 2])


def test_i8_sums_are_whole(device):
    generator = torch.Generator().manual_seed(0)
    a, b = (torch.randint(-128, 128, shape, generator=generator) for shape in [(33, 2100), (2100, 40)])
    a[0], b[:, 0] = -128, -127
    c, on_tensor_cores = product(device, a.to(torch.int8), b.to(torch.int8), dtype="i32")
    assert torch.equal(c.long(), a @ b)
    assert on_tensor_cores or not is_hopper("cuda", "opencl", "vulkan")(device)


@pytest.mark.parametrize("spread", [0, 30])
def test_split_f32_keeps_every_bit(device, spread):
    generator = torch.Generator().manual_seed(spread)
    a, b = (
        torch.randn(shape, generator=generator)
        * 2.0 ** torch.randint(-spread, spread + 1, shape, generator=generator)
        for shape in [(40, 300), (300, 24)]
    )
    c, on_tensor_cores = product(device, a, b, precision="split")
    assert ((c - a.double() @ b.double()).abs() / (a.abs().double() @ b.abs().double())).max() <= 1.3e-6
    assert on_tensor_cores or not is_hopper("cuda", "opencl", "vulkan")(device)


def test_split_f32_passes_infinities_and_nan_on(device):
    a, b = torch.ones(32, 32), torch.full((32, 32), 1.1)
    a[0, 0], a[1, 1], a[2, 2], a[3, 3] = torch.inf, -torch.inf, torch.nan, 3e38
    torch.testing.assert_close(product(device, a, b, precision="split")[0], a @ b, equal_nan=True)


@pytest.mark.parametrize("parts", [1, 4])
def test_odd_sizes_and_strides_take_tensor_cores(device, parts):
    generator = torch.Generator().manual_seed(1)
    a, b = (torch.randint(-3, 4, shape, generator=generator).half() for shape in [(37, 601), (45, 601)])
    c, on_tensor_cores = product(device, a, b, f"gemm parts={parts}", transpose_b=True, dtype="f32")
    assert torch.equal(c, a.float() @ b.float().T)
    assert on_tensor_cores or not is_hopper("cuda", "opencl", "vulkan")(device)


@pytest.mark.parametrize(("dtype", "is_channels_last"), [(torch.half, True), (torch.float, False)])
def test_a_row_of_taps_folds_into_channels(device, dtype, is_channels_last):
    generator = torch.Generator().manual_seed(2)
    x, w, g = (
        torch.randint(-2, 3, shape, generator=generator).double()
        for shape in [(2, 3, 9, 30), (8, 3, 3, 7), (2, 8, 5, 12)]
    )
    window = {"stride": (2, 2), "padding": (1, 3), "dilation": (1, 2)}

    def folded(operator, *operands, **attributes):
        tensors = [moved(each, dtype, device, is_channels_last) for each in operands]
        with kr.Choose("convolution=folded"), kr.Profiler() as profiler:
            result = operator(*tensors, **window, **attributes)
        assert "convolution_fold" in profiler.summary()
        return torch.from_dlpack(result.to("cpu")).double()

    dw = torch.nn.grad.conv2d_weight(x, w.shape, g, **window)
    assert torch.equal(folded(kr.conv2d_backward_weight, g, x, weight_shape=w.shape), dw)
    # The zeros that fill a pack must not meet it.
    x[1, 0, 4, 15], w = torch.inf, w.abs() + 1
    assert torch.equal(folded(kr.conv2d, x, w), torch.conv2d(x, w, **window))


@pytest.mark.parametrize(("name", "dtype"), [("conv2d", torch.half), ("conv_transpose2d", torch.float)])
def test_a_pointwise_layer_is_a_matmul(device, name, dtype):
    generator = torch.Generator().manual_seed(3)
    x, g, w, bias = (
        torch.randint(-2, 3, shape, generator=generator).double()
        for shape in [(2, 24, 5, 7), (2, 40, 5, 7), (40, 24, 1, 1), (40,)]
    )

    def as_matmul(operator, *operands, **attributes):
        tensors = [moved(each, dtype, device, True) for each in operands]
        with kr.Choose("convolution=matmul"), kr.Profiler() as profiler:
            result = operator(*tensors, **attributes)
        assert "convolution_" not in profiler.summary()
        return torch.from_dlpack(result.to("cpu")).double()

    operands = (x, w, bias) if name == "conv2d" else (g, w, bias[:24])
    assert torch.equal(as_matmul(getattr(kr, name), *operands), getattr(torch, name)(*operands))
    dw = torch.nn.grad.conv2d_weight(x, w.shape, g)
    assert torch.equal(as_matmul(kr.conv2d_backward_weight, g, x, weight_shape=w.shape), dw)
