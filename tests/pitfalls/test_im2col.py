"""The form of a 16-bit convolution that large layers take on tensor cores."""

import pytest
import torch
import torch.nn.functional as F

import kernelry as kr


def whole_numbers(*shape):
    """Small enough that bf16 holds every sum exactly."""
    return torch.randint(-2, 3, shape, generator=torch.Generator().manual_seed(len(shape))).double()


@pytest.fixture
def by_im2col(device):
    if str(device) == "cpu":
        pytest.skip("the CPU has its own implementation")

    def call(operator, dtype, *operands, **attributes):
        inputs = [kr.asarray(each.float(), device=device).astype(dtype) for each in operands]
        with kr.Choose("correlation=im2col"), kr.Profiler() as profiler:
            y = operator(*inputs, **attributes)
        assert "convolution_im2col" in profiler.summary()
        return torch.from_dlpack(y.astype("f32").to("cpu")).double()

    return call


@pytest.mark.parametrize(
    ("dtype", "x", "w", "window"),
    [
        ("bf16", (7, 5, 33, 38), (9, 5, 3, 3), {"padding": 1}),
        ("f16", (9, 3, 37, 61), (17, 3, 2, 3), {"stride": (3, 2), "padding": (2, 3), "dilation": (1, 2)}),
    ],
)
def test_im2col_gives_the_convolution(by_im2col, dtype, x, w, window):
    x, w, b = whole_numbers(*x), whole_numbers(*w), whole_numbers(w[0])
    assert torch.equal(by_im2col(kr.conv2d, dtype, x, w, b, **window), F.conv2d(x, w, b, **window))


def test_im2col_adds_the_bias_before_rounding(by_im2col):
    x, w, b = torch.ones(7, 5, 33, 38), torch.full((9, 5, 3, 3), 7.0), torch.full((9,), -300.0)
    assert by_im2col(kr.conv2d, "bf16", x, w, b, padding=1)[0, 0, 1, 1] == 315 - 300


def test_im2col_gives_each_phase_of_a_transposed_convolution(by_im2col):
    x, w = whole_numbers(7, 5, 17, 38), whole_numbers(5, 9, 4, 3)
    window = {"stride": (2, 1), "padding": (3, 1)}
    y = by_im2col(kr.conv_transpose2d, "bf16", x, w, **window)
    assert torch.equal(y, F.conv_transpose2d(x, w, **window))
