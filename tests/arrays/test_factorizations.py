"""Matrices that need their pivots, whose factors are judged by their product."""

import numpy as np
import pytest

import kernelry as kr


@pytest.mark.parametrize("shape", [(2, 75, 75), (40, 100), (4200, 37)])
def test_lu_swaps_rows_across_panels(device, shape):
    a = np.random.default_rng(0).normal(size=shape).astype("f4")
    lu, rows, sign = (x.numpy() for x in kr.lu_factor(kr.asarray(a, device=device)))
    side = min(shape[-2:])
    lower = np.tril(lu, -1)[..., :side] + np.eye(shape[-2], side)
    assert abs(lower).max() <= 1
    assert (np.sort(rows) == np.arange(shape[-2])).all()
    np.testing.assert_allclose(
        lower @ np.triu(lu)[..., :side, :], np.take_along_axis(a, rows[..., None], -2), atol=1e-4
    )
    if shape[-2] < 100:
        assert (np.linalg.det(np.eye(shape[-2])[rows]).round() == sign).all()


def test_qr_takes_a_column_whose_norm_nearly_overflows(device):
    q, r = (x.numpy() for x in kr.qr(kr.asarray([[2.4e38], [1.8e38]], "f32", device)))
    np.testing.assert_allclose([*q[:, 0], r[0, 0]], [-0.8, -0.6, -3e38], rtol=1e-5)


@pytest.mark.parametrize("pivot", [2.0**-140, 2.0**-126, 2.0**127])
def test_cholesky_takes_pivots_at_the_ends_of_the_range(device, pivot):
    if pivot < 2.0**-126 and device.backend == "vulkan":
        pytest.skip("Vulkan may flush denormals")
    lower = np.array([[pivot**0.5, 0], [2.0**62, 2.0**63]])
    a = kr.asarray(lower @ lower.T, "f32", device)
    np.testing.assert_allclose(kr.cholesky(a).numpy(), lower, rtol=1e-5)
