"""The softmax family, the normalizations and the transforms, at the inputs that other libraries got wrong."""

import math

import numpy as np
import pytest

import kernelry as kr


@pytest.mark.parametrize("name", ["softmax", "sparsemax"])
def test_a_row_may_start_with_many_masked_values(name, device):
    y = getattr(kr, name)(kr.asarray([-math.inf] * 4095 + [0.0], device=device))
    assert y.tolist() == [0] * 4095 + [1]


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "sparsemax"])
def test_a_fully_masked_row_is_nan(name, device):
    assert np.isnan(getattr(kr, name)(kr.asarray([-math.inf] * 2, device=device)).numpy()).all()


@pytest.mark.parametrize(("dtype", "tau"), [("f16", 1e-40), ("f32", 1e-40), ("f64", 1e-320)])
def test_a_vanishing_tau_gives_the_maximum(dtype, tau, device):
    if not device.supports(dtype):
        pytest.skip(f"{device} has no {dtype}")
    x = kr.asarray([1.0, 3, 2], dtype=dtype, device=device)
    _, soft = kr.gumbel_softmax(x, x, tau=tau)
    assert soft.tolist() == [0, 1, 0]
    assert kr.gumbel_softmax_backward(x, soft, tau=tau).tolist() == [0, 0, 0]


def test_sparsemax_shifts_first(device):
    assert kr.sparsemax(kr.asarray([1.4e8, 1.6e8], device=device)).tolist() == [0, 1]


def test_sparsemax_of_a_long_flat_row(device):
    y = kr.sparsemax(kr.asarray(np.linspace(0, 1e-3, 50257, dtype="f4"), device=device)).numpy()
    assert abs(y.sum(dtype="f8") - 1) < 1e-5 and 9000 < np.count_nonzero(y) < 11000


def test_spherical_softmax_of_zeros(device):
    assert kr.spherical_softmax(kr.asarray([0.0] * 4, device=device)).tolist() == [0.25] * 4


def test_variances_are_centred(device):
    x, ones = (
        kr.asarray([[40000.0, 40001, 40002, 40003]], device=device),
        kr.asarray([1.0] * 4, device=device),
    )
    assert kr.layer_norm(x, ones)[2].item() == 1.25
    assert kr.batch_norm(x.T, ones[:1], ones[:1])[2].item() == pytest.approx(1.25, rel=1e-6)


def test_statistics_of_f16_are_wide(device):
    x, one = kr.asarray([[40000], [40000]], "f16", device), kr.asarray([1], "f16", device)
    _, mean, var = kr.batch_norm(x, one, one)
    assert (mean.dtype, mean.item(), var.item()) == ("f32", 40000, 0)


def test_more_lines_than_a_grid_axis_holds(device):
    y = kr.fft(kr.full(shape=(65536 * 130, 2), value=1, dtype="c32", device=device))
    assert y[-1].tolist() == y[0].tolist() == [2, 0]


@pytest.mark.parametrize(
    ("match", "call"),
    [
        ("gumbel_softmax: tau is 0", lambda x: kr.gumbel_softmax(x, x, tau=0)),
        ("gumbel_softmax: noise has shape", lambda x: kr.gumbel_softmax(x, x[0])),
        ("taylor_softmax: order is -1", lambda x: kr.taylor_softmax(x, order=-1)),
        ("sparsemax_backward: g has shape", lambda x: kr.sparsemax_backward(x[0], x)),
        ("batch_norm: x has shape", lambda x: kr.batch_norm(x[0], x[0], x[0])),
        ("batch_norm: w has shape", lambda x: kr.batch_norm(x, x[:, 0], x[0])),
        ("rms_norm: w has shape", lambda x: kr.rms_norm(x, x[:, 0])),
        ("fft2d: x has shape", lambda x: kr.fft2d(x[0].astype("c32"))),
        ("fft: .*f32", lambda x: kr.fft(x)),
    ],
)
def test_bad_arguments(match, call):
    with pytest.raises(kr.Error, match=match):
        call(kr.asarray(np.ones((2, 3), "f4")))
