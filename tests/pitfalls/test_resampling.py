"""Resampling and layout, at the inputs that other libraries got wrong."""

import numpy as np
import pytest

import kernelry as kr


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize(("width", "size"), [(7, 3), (3, 11), (21, 7), (49, 15), (1, 5), (5, 1)])
def test_resize_backward_credits_only_the_pixels_that_forward_reads(width, size, align_corners, device):
    def pixels(count):
        return kr.asarray(np.eye(count, dtype="f4")[:, None], device=device)

    read = kr.upsample_bilinear2d(pixels(width), size=(1, size), align_corners=align_corners).numpy()[:, 0]
    credited = kr.upsample_bilinear2d_backward(
        pixels(size), input_shape=(size, 1, width), align_corners=align_corners
    ).numpy()[:, 0]
    np.testing.assert_array_equal(credited.T == 0, read == 0)
    np.testing.assert_allclose(credited.T, read, atol=1e-6)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("shape", [(4, 4), (4, 3), (3, 4)])
def test_a_nan_gradient_stays_in_its_line_where_an_axis_keeps_its_size(shape, align_corners, device):
    g = np.ones((4, 4), "f4")
    g[1, 1] = np.nan
    dx = kr.upsample_bilinear2d_backward(
        kr.asarray(g, device=device), input_shape=shape, align_corners=align_corners
    )
    rows, columns = ([1] if size == 4 else [0, 1] for size in shape)
    assert np.argwhere(np.isnan(dx.numpy())).tolist() == [[r, c] for r in rows for c in columns]


def test_positions_in_a_wide_image_are_exact(device):
    # Their numerators pass 32 bits, and an f32 would hold few bits of their fractions.
    stripes = np.arange(70001, dtype="f4") % 2
    y = kr.upsample_bilinear2d(kr.asarray(stripes[None], device=device), size=(1, 90001), align_corners=True)
    expected = np.interp(np.linspace(0, 70000, 90001), np.arange(70001), stripes)
    np.testing.assert_allclose(y.numpy()[0], expected, atol=1e-6)


def test_an_output_at_a_whole_place_is_that_pixel_in_f64():
    stripes = np.arange(301.0) % 2
    y = kr.interpolate(kr.asarray(stripes, device="cpu"), size=(901,), mode="linear", align_corners=True)
    np.testing.assert_array_equal(y.numpy()[::3], stripes)


def test_moves_keep_every_bit(device):
    bits = np.array([[0x7C01, 0xFE55, 0x8000, 1]], "u2")
    x = kr.asarray(bits.view("f2"), device=device)
    np.testing.assert_array_equal(
        kr.upsample_nearest2d(x, scale=(1, 2)).numpy().view("u2"), bits.repeat(2, 1)
    )
    np.testing.assert_array_equal(kr.pad(x, pad=(1, 0)).numpy().view("u2"), np.pad(bits, ((0, 0), (1, 0))))


def test_a_pad_value_is_exact(device):
    x = kr.asarray([1], dtype="i64", device=device)
    assert kr.pad(x, pad=(0, 1), value=2**62 + 1).tolist() == [1, 2**62 + 1]


def test_cat_may_write_over_its_inputs(device):
    x = kr.asarray([1.0, 2, 3, 4], device=device)
    assert kr.concat([x[2:], x[:2]], out=x).tolist() == [3, 4, 1, 2]


def test_a_batch_may_pass_a_grid_axis(device):
    x = kr.full(shape=(70000, 2, 2), value=3, device=device)
    assert (kr.pad(x, pad=(1, 0)).numpy() == [0, 3, 3]).all()


@pytest.mark.parametrize(
    ("call", "match"),
    [
        (lambda x: kr.upsample_nearest2d(x, scale=0), "scale is"),
        (lambda x: kr.upsample_nearest2d(x[0, 0], scale=2), "2 dims or more"),
        (lambda x: kr.upsample_nearest2d_backward(x, scale=2), "multiples of scale"),
        (lambda x: kr.upsample_bilinear2d(x, size=(2, 0)), "size is"),
        (lambda x: kr.upsample_bilinear2d(x[:, :0], size=2), "height and width must be from 1"),
        (
            lambda x: kr.upsample_bilinear2d_backward(x, size=5, input_shape=(2, 1, 1)),
            r"must have \[2, 5, 5\]",
        ),
        (lambda x: kr.pixel_shuffle(x, factor=2), "no multiple of factor squared"),
        (lambda x: kr.pixel_shuffle(x, factor=2**40), "too large"),
        (lambda x: kr.pixel_shuffle_backward(x, factor=0), "factor is 0"),
        (lambda x: kr.crop(x, top=-1, left=0, height=1, width=1), "top and height are -1 and 1"),
        (lambda x: kr.crop(x, top=0, left=2, height=1, width=3), "left and width are 2 and 3"),
        (lambda x: kr.pad(x, pad=(1, 1, 1)), "must be pairs"),
        (lambda x: kr.pad(x, pad=(-3, -2)), "removes more"),
        (lambda x: kr.pad(x, pad=(2**63 - 1, 1)), "too large"),
        (lambda x: kr.pad(x, pad=(2**40,) * 4), "pad: the shape .* is too large"),
        (lambda x: kr.pad(x.astype("u8"), pad=(1, 1), value=256), "pad: value is 256"),
        (lambda x: kr.cat([]), "missing"),
        (lambda x: kr.cat([x, x[:, 1:]]), "differ only along dim 0"),
        (lambda x: kr.cat([x, x[0]]), "differ only along dim 0"),
        (lambda x: kr.cat([x, x.astype("f16")]), "cast"),
    ],
)
def test_bad_arguments(call, match):
    with pytest.raises(kr.Error, match=match):
        call(kr.asarray(np.ones((2, 3, 4), "f4"), device="cpu"))
