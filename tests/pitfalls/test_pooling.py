"""Pooling, at the inputs that other libraries got wrong."""

import math
from functools import partial

import numpy as np
import pytest

import kernelry as kr

PAIRS = {"kernel_size": (1, 2), "stride": (1, 2)}
# A stride that is too long for the kernel of small windows.
WINDOWS = [{"kernel_size": (1, 3)}, {"kernel_size": (1, 3), "stride": 9}]


def row(values, device, dtype="f32"):
    return kr.asarray([values], dtype=dtype, device=device)


@pytest.mark.parametrize("window", WINDOWS)
def test_a_maximum_keeps_nan_and_starts_at_minus_infinity(window, device):
    x = kr.asarray([[[1, math.nan, 3]], [[-math.inf] * 3], [[2, 5, 5]]], device=device)
    y, indices = kr.max_pool2d_with_indices(x, **window)
    for values in (y, kr.max_pool2d(x, **window)):
        np.testing.assert_array_equal(values.numpy().ravel(), [math.nan, -math.inf, 5])
    assert indices.numpy().ravel().tolist() == [1, 0, 1]


def test_lanes_that_share_a_window_agree_on_the_first_maximum(device):
    x = np.zeros((3, 9, 9), "f4")
    x[1], x[2, 4:] = -math.inf, 1
    _, indices = kr.max_pool2d_with_indices(kr.asarray(x, device=device), kernel_size=9)
    assert indices.numpy().ravel().tolist() == [0, 0, 36]


def test_padding_never_wins_a_maximum(device):
    y, indices = kr.max_pool2d_with_indices(row([-1, -2], device), **PAIRS, padding=(0, 1))
    assert (y.tolist(), indices.tolist()) == ([[-1, -2]], [[0, 1]])
    _, indices = kr.max_pool2d_with_indices(row([-math.inf] * 2, device), **PAIRS, padding=(0, 1))
    assert indices.tolist() == [[0, 1]]


def test_ceil_mode(device):
    x = row([1, 2, 3, 4, 5], device)
    assert kr.avg_pool2d(x, **PAIRS, ceil_mode=True).tolist() == [[1.5, 3.5, 5]]
    assert kr.max_pool2d(x, **PAIRS, padding=(0, 1), ceil_mode=True).tolist() == [[1, 3, 5]]


def test_a_ceil_mode_window_may_be_far_larger_than_the_input(device):
    x = kr.asarray(np.array([[[1, 7], [3, 5]], [[2, 0], [8, 6]]], "f4"), device=device)
    window = {"kernel_size": 2**26, "ceil_mode": True}
    assert [each.item() for each in kr.max_pool3d_with_indices(x, **window)] == [8, 6]
    mean = kr.avg_pool3d(x, **window)
    assert mean.item() == 4
    assert (kr.avg_pool3d_backward(mean, input_shape=x.shape, **window).numpy() == 0.5).all()
    assert kr.avg_pool3d(x, padding=1, **window).item() == 32 / 4**3


@pytest.mark.parametrize("stride", [1, 2**25])
def test_a_window_may_be_nearly_all_padding(stride, device):
    x = kr.asarray(np.array([[[1, 7], [3, 5]], [[2, 0], [8, 6]]], "f4"), device=device)
    # Every window holds the whole input.
    window = {"kernel_size": 2**26, "padding": 2**25, "stride": stride, "ceil_mode": True}
    y, indices = kr.max_pool3d_with_indices(x, **window)
    assert (y.numpy() == 8).all() and (indices.numpy() == 6).all()
    dx = kr.max_pool3d_backward(y, indices, input_shape=x.shape, **window)
    assert dx.numpy().ravel().tolist() == [0] * 6 + [y.numpy().sum(), 0]
    mean = kr.avg_pool3d(x, count_include_pad=False, **window)
    assert (mean.numpy() == 4).all()
    dx = kr.avg_pool3d_backward(mean, input_shape=x.shape, count_include_pad=False, **window)
    assert (dx.numpy() == mean.numpy().sum() / 8).all()
    assert kr.avg_pool3d(x, **window).numpy()[0, 0, 0] == 32 / 2**78


def test_a_narrow_mean_is_summed_wide(device):
    assert kr.avg_pool2d(row([40000] * 3000, device, "f16"), kernel_size=(1, 3000)).item() == 40000


def test_a_whole_large_plane_is_one_window(device):
    ones = kr.full(shape=(512, 512), value=1, device=device)
    y = kr.avg_pool2d(ones, kernel_size=512)
    assert y.item() == 1
    assert (kr.avg_pool2d_backward(y, kernel_size=512, input_shape=ones.shape).numpy() == 2**-18).all()


def test_windows_that_share_a_maximum_add(device):
    indices = row([1, 1], device, "i32")
    dx = kr.max_pool2d_backward(
        row([1, 2], device), indices, kernel_size=(1, 2), stride=1, input_shape=(1, 3)
    )
    assert dx.tolist() == [[0, 3, 0]]


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("index", [3, -1, 2**32 + 1])
def test_an_index_out_of_range(index, window, device):
    def gradient(index):
        return kr.max_pool2d_backward(
            row([7], device), row([index], device, "i64"), **window, input_shape=(1, 3)
        )

    with pytest.raises(kr.Error, match=f"{index}") as raised:
        gradient(index).tolist()
    assert raised.value.code == "index_out_of_range"
    assert gradient(1).tolist() == [[0, 7, 0]]


def expect_outside_window(index, call):
    with pytest.raises(kr.Error, match=f" {index}\\b") as raised:
        call().tolist()
    assert raised.value.code == "index_out_of_range"


def test_an_index_in_another_window_is_out_of_range(device):
    g, indices = row([1, 2], device), row([7, 2], device, "i64")
    expect_outside_window(7, lambda: kr.max_pool2d_backward(g, indices, kernel_size=2, input_shape=(2, 4)))
    narrow = row([0, -1], device, "i32")
    expect_outside_window(-1, lambda: kr.max_pool2d_backward(g, narrow, kernel_size=2, input_shape=(2, 4)))


@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((4, 20), {"kernel_size": 3, "stride": 2, "padding": 1}),
        ((4, 4), {"kernel_size": 2, "stride": 2, "padding": 1}),
        ((5, 6), {"kernel_size": 2, "stride": 1, "dilation": 2}),
        ((7, 8), {"kernel_size": 2, "stride": 5}),
        ((4, 3, 4), {"kernel_size": 2, "stride": (2, 1, 2), "padding": (1, 0, 0)}),
    ],
)
def test_each_index_is_held_to_its_own_window(shape, window, device):
    name, inputs = f"max_pool{len(shape)}d", math.prod(shape)
    # Plane i has its one maximum at place i, so it wins just where a window reads that place.
    reads = (
        getattr(kr, name)(kr.asarray(np.eye(inputs, dtype="f4").reshape(-1, *shape)), **window).numpy() > 0
    )
    g = kr.full(shape=reads.shape[1:], value=1, device=device)
    generator = np.random.default_rng(0)
    for output in np.ndindex(g.shape):
        indices = reads.argmax(0)
        indices[output] = generator.choice(np.flatnonzero(~reads[(..., *output)]))
        moved = kr.asarray(indices, device=device)
        gradient = partial(getattr(kr, f"{name}_backward"), g, moved, **window, input_shape=shape)
        expect_outside_window(indices[output], gradient)


def test_a_batch_may_pass_a_grid_axis(device):
    x = kr.full(shape=(70000, 2, 2), value=3, device=device)
    assert (kr.max_pool2d(x, kernel_size=2).numpy() == 3).all()


@pytest.mark.parametrize(
    ("call", "match"),
    [
        (lambda x: kr.max_pool2d(x, kernel_size=0), "kernel_size is .0., and must be from 1"),
        (lambda x: kr.max_pool2d(x, kernel_size=(1, 2, 3)), "one integer or 2"),
        (lambda x: kr.max_pool2d(x, kernel_size=2, stride=2**40), "stride is"),
        (lambda x: kr.max_pool2d(x, kernel_size=5), "spans 5, and the input's height"),
        (lambda x: kr.max_pool2d(x, kernel_size=2, padding=1, dilation=5), "only padding"),
        (lambda x: kr.avg_pool2d(x, kernel_size=3, padding=2), "at most half"),
        (lambda x: kr.avg_pool2d(x[:0], kernel_size=2, padding=1), "height is 0"),
        (lambda x: kr.avg_pool3d(x, kernel_size=1), "3 dims or more"),
        (lambda x: kr.avg_pool2d_backward(x, kernel_size=2, input_shape=(4, 4)), r"must have \[2, 2\]"),
    ],
)
def test_bad_arguments(call, match):
    with pytest.raises(kr.Error, match=match):
        call(kr.asarray(np.ones((4, 4), "f4"), device="cpu"))
