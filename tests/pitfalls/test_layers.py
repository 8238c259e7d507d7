"""Group norm, resizing, sampling and losses: layouts, absent and mixed weights, and bad arguments."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import kernelry as kr


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("f4")


def channels_last(values, device="cpu"):
    rank = values.ndim
    stored = kr.asarray(np.ascontiguousarray(np.moveaxis(values, 1, -1)), device=device)
    return stored.permute((0, rank - 1, *range(1, rank - 1)))


def ints(*values, device="cpu"):
    return kr.asarray(values, dtype="i64", device=device)


KEEP_LAYOUT = {
    "group_norm": lambda x, axes: kr.group_norm(x, groups=2)[0],
    "adaptive_avg_pool": lambda x, axes: kr.adaptive_avg_pool(x, size=[3] * axes),
    "adaptive_max_pool": lambda x, axes: kr.adaptive_max_pool(x, size=[3] * axes)[1],
    "nearest": lambda x, axes: kr.interpolate(x, size=[7] * axes),
    "linear": lambda x, axes: kr.interpolate(x, size=[7] * axes, mode="linear"),
    "linear_backward": lambda g, axes: kr.interpolate_backward(
        g, input_shape=(2, 4, *[3] * axes), size=[5] * axes, mode="linear"
    ),
    "reflect": lambda x, axes: kr.pad(x, pad=[1, 2] * axes, mode="reflect"),
    "circular_backward": lambda g, axes: kr.pad_backward(g, pad=[1, 1] * axes, mode="circular"),
}


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("name", KEEP_LAYOUT)
def test_channels_stay_last(name, axes):
    values = normal(2, 4, *[5] * axes)
    y = KEEP_LAYOUT[name](channels_last(values), axes)
    assert y.strides[1] == 1
    expected = KEEP_LAYOUT[name](kr.asarray(values, device="cpu"), axes)
    np.testing.assert_allclose(y.numpy(), expected.numpy(), atol=1e-5)


def test_group_norm_backward_needs_no_weight(device):
    g, x = normal(2, 6, 5, seed=1), torch.tensor(normal(2, 6, 5), requires_grad=True)
    w, b = torch.ones(6, requires_grad=True), torch.zeros(6, requires_grad=True)
    expected = torch.autograd.grad(F.group_norm(x, 3, w, b), (x, w, b), torch.tensor(g))
    ours = kr.asarray(x.detach(), device=device)
    _, mean, var = kr.group_norm(ours, groups=3)
    found = kr.group_norm_backward(kr.asarray(g, device=device), ours, None, mean, var, groups=3)
    for actual, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(actual.numpy(), wanted, atol=1e-5)


def test_a_group_whose_variance_overflows_is_normalized():
    values = normal(2, 4, 3, 3)
    expected = F.group_norm(torch.tensor(values), 2, eps=0)
    for x in (kr.asarray(values * 1e30, device="cpu"), channels_last(values * 1e30)):
        np.testing.assert_allclose(kr.group_norm(x, groups=2)[0].numpy(), expected, atol=1e-5)


@pytest.mark.parametrize(("dtype", "weights"), [("f32", "f64"), ("f64", "f16")])
@pytest.mark.parametrize("name", ["layer_norm", "rms_norm", "batch_norm", "group_norm"])
def test_weights_may_have_any_float_dtype(name, dtype, weights):
    x = kr.asarray(normal(3, 4), device="cpu").astype(dtype)
    w = kr.asarray([0.5, 1.0, 1.5, -2.0], device="cpu")
    options = {"groups": 2} if name == "group_norm" else {}

    def results(w):
        found = getattr(kr, name)(x, w, **options)
        y, *statistics = [found] if name == "rms_norm" else found
        return y, *getattr(kr, f"{name}_backward")(x, x, w, *statistics, **options)

    mixed = results(w.astype(weights))
    assert [each.dtype for each in mixed] == [dtype, dtype, weights, weights][: len(mixed)]
    for actual, expected in zip(mixed, results(w.astype(dtype)), strict=True):
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), rtol=1e-3, atol=1e-5)


def test_places_along_a_long_signal_are_exact(device):
    stripes = np.arange(70001, dtype="f4") % 2
    y = kr.interpolate(kr.asarray(stripes, device=device), size=[90001], mode="linear", align_corners=True)
    expected = np.interp(np.linspace(0, 70000, 90001), np.arange(70001), stripes)
    np.testing.assert_allclose(y.numpy(), expected, atol=1e-6)


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
def test_a_coordinate_that_is_not_finite_stays_in_bounds(mode):
    x = kr.asarray(np.arange(1, 5, dtype="f4").reshape(1, 1, 2, 2), device="cpu")
    grid = kr.asarray(
        np.repeat(np.array([np.nan, np.inf, -np.inf], "f4"), 2).reshape(1, 1, 3, 2), device="cpu"
    )
    for padding, expected in {"zeros": [0, 0, 0], "border": [1, 4, 1], "reflection": [1, 1, 1]}.items():
        np.testing.assert_allclose(
            kr.grid_sample(x, grid, mode=mode, padding=padding).numpy().ravel(), expected
        )


@pytest.mark.parametrize(
    "call",
    [
        lambda x: kr.nll_loss(x, ints(0, 3, device=x.device))[0],
        lambda x: kr.nll_loss_backward(x[0, 0], ints(-1, 0, device=x.device), x[0, 0], input_shape=(2, 3)),
        lambda x: kr.adaptive_max_pool_backward(
            x[0], ints(0, 0, 3, device=x.device), input_shape=[4], size=[3]
        ),
    ],
)
def test_a_bad_index_is_reported(call, device):
    with pytest.raises(kr.Error, match="out of range|index_out_of_range"):
        call(kr.full(shape=(2, 3), value=1, device=device)).numpy()


@pytest.mark.parametrize(
    ("call", "match"),
    [
        (lambda x: kr.group_norm(x, groups=2), "positive divisor of the 3 channels"),
        (lambda x: kr.group_norm(x, x[0, 0], groups=3), r"w has shape \[4\]"),
        (lambda x: kr.group_norm(x, x[0, :, 0].astype("i32"), groups=3), "w is i32"),
        (lambda x: kr.conv1d(x, x, stride=(1, 1)), "stride is"),
        (lambda x: kr.conv_transpose3d(x, x), "must have 5 dims"),
        (lambda x: kr.adaptive_avg_pool(x, size=(1, 1, 1, 1)), "one, two or three integers"),
        (lambda x: kr.adaptive_max_pool(x[..., :0], size=[2]), "a size that is resized"),
        (lambda x: kr.interpolate(x, size=[0]), "size is"),
        (lambda x: kr.interpolate(x, size=[2], mode="area"), "mode is 'area'"),
        (lambda x: kr.interpolate(x, size=[2], antialias=True), "neither align_corners nor antialias"),
        (lambda x: kr.interpolate(x, size=[2], scale_h=2), "scale_h is set"),
        (lambda x: kr.interpolate(x.astype("u8"), size=[2], mode="linear"), "only the nearest modes"),
        (lambda x: kr.interpolate_backward(x, input_shape=(2, 3, 9), size=[5]), r"must have \[2, 3, 5\]"),
        (lambda x: kr.pad(x, pad=(4, 0), mode="reflect"), "can add 3 at most"),
        (lambda x: kr.pad(x, pad=(4, -1), mode="circular"), "can add 3 at most"),
        (lambda x: kr.pad(x[None], pad=[0] * 8, mode="replicate"), "three pairs at most"),
        (lambda x: kr.pad(x[..., :0], pad=(1, 0), mode="replicate"), "nothing to repeat"),
        (lambda x: kr.pad(x, pad=(1, 0), mode="reflect", value=1), "takes no value"),
        (lambda x: kr.pad_backward(x, pad=(3, 2)), "adds more than g"),
        (lambda x: kr.grid_sample(x, x), "four or five dims"),
        (lambda x: kr.grid_sample(x[None], x[None]), "grid has shape"),
        (
            lambda x: kr.grid_sample(x[None, None], x[None, None, ..., :3], mode="cubic"),
            "must have four dims",
        ),
        (lambda x: kr.mse_loss(x, x[..., :3]), "does not broadcast"),
        (lambda x: kr.mse_loss(x, x, reduction="batchmean"), "reduction is 'batchmean'"),
        (lambda x: kr.mse_loss_backward(x, x, x), r"g has shape \[2, 3, 4\], and must have \[\]"),
        (lambda x: kr.huber_loss(x, x, delta=0), "delta is 0"),
        (lambda x: kr.smooth_l1_loss(x, x, beta=-1), "beta is -1"),
        (lambda x: kr.binary_cross_entropy(x + x, x), "binary_cross_entropy.* invalid_argument"),
        (lambda x: kr.binary_cross_entropy(x[0], x[0], x), "weight has shape"),
        (lambda x: kr.nll_loss(x, ints(0, 1)), r"target has shape \[2\], and must have \[2, 4\]"),
    ],
)
def test_bad_arguments(call, match):
    with pytest.raises(kr.Error, match=match):
        call(kr.asarray(np.ones((2, 3, 4), "f4"), device="cpu"))
