"""Indexing, rows and columns, and neural fields, at the inputs that other libraries got wrong."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelry as kr

# Each takes a table [10, 4], an index [1] and a source [1, 4], and may write only to `out`.
INDEXED = {
    "index_select": lambda x, at, src, out: kr.index_select(x, at, out=out[:1]),
    "embedding": lambda x, at, src, out: kr.embedding(x, at, out=out[:1]),
    "gather": lambda x, at, src, out: kr.gather(x, at[None], dim=0, out=out[:1, :1]),
    "scatter": lambda x, at, src, out: kr.scatter(x, at[None], src, dim=0, out=out),
    "scatter_add": lambda x, at, src, out: kr.scatter_add(x, at[None], src, dim=0, out=out),
    "index_copy": lambda x, at, src, out: kr.index_copy(x, at, src, out=out),
    "index_add": lambda x, at, src, out: kr.index_add(x, at, src, out=out),
    "embedding_backward": lambda x, at, src, out: kr.embedding_backward(src, at, num_embeddings=10, out=out),
}


def filled(shape, value, device, dtype="f32"):
    return kr.asarray(np.full(shape, value), dtype, device)


def expect_out_of_range(call, device):
    with pytest.raises(kr.Error) as caught:
        call()
        if device.backend != "cpu":
            device.synchronize()
    assert caught.value.code == "index_out_of_range"


@pytest.mark.parametrize("name", INDEXED)
def test_a_bad_index_touches_nothing(name, device):
    x, guarded = filled((32, 4), 7, device), filled((32, 4), 0, device)
    x[12:22] = filled((10, 4), 0, device)
    arguments = {"x": x[12:22], "src": filled((1, 4), 1, device), "out": guarded[12:22]}
    for bad in (10, -1, -11, 2**32 + 1):
        at = kr.asarray([bad], device=device)
        expect_out_of_range(lambda at=at: INDEXED[name](at=at, **arguments), device)
        assert not guarded.numpy().any()
    INDEXED[name](at=kr.asarray([9], device=device), **arguments)
    device.synchronize()


@pytest.mark.parametrize(
    "name", ["index_select", "embedding", "index_copy", "index_add", "embedding_backward"]
)
def test_an_index_of_empty_slices_is_checked(name, device):
    arguments = {
        "x": filled((10, 0), 0, device),
        "src": filled((1, 0), 0, device),
        "out": filled((10, 0), 0, device),
    }
    expect_out_of_range(lambda: INDEXED[name](at=kr.asarray([10], device=device), **arguments), device)
    assert INDEXED[name](at=kr.asarray([9], device=device), **arguments).shape[1] == 0
    device.synchronize()


def test_each_axis_is_checked(device):
    x, one = filled((3, 10), 0, device), filled((1, 1), 1, device)
    expect_out_of_range(lambda: kr.scatter(x, filled((1, 1), 10, device, "i64"), one, dim=1, out=x), device)
    expect_out_of_range(lambda: kr.set_slice(x, one, start=(0, 10), out=x), device)
    expect_out_of_range(lambda: kr.slice(x, start=(-1, 0), length=(1, 1)), device)
    expect_out_of_range(lambda: kr.set_column(x, filled(3, 1, device), j=10), device)
    expect_out_of_range(lambda: kr.swap_rows(x, i=0, j=-1), device)
    assert not x.numpy().any()


def test_duplicates(device):
    x, at, src = filled(2, 0, device), filled(3, 0, device, "i64"), kr.asarray([1.0, 2, 3], device=device)
    assert kr.scatter_add(x, at, src, dim=0).tolist() == kr.index_add(x, at, src).tolist() == [6, 0]
    assert kr.scatter(x, at, src, dim=0).tolist() == kr.index_copy(x, at, src).tolist() == [3, 0]


# Short lines, a claim for each row, and claims in a hash table whose values are multiples of its size.
@pytest.mark.parametrize(("rows", "count", "step"), [(5, 20, 1), (50, 3000, 1), (40960, 200, 512)])
def test_the_last_of_repeated_rows_is_copied_whole(rows, count, step, device):
    at = np.random.default_rng(0).integers(0, rows // step, count) * step
    src = np.arange(count * 37, dtype="f4").reshape(count, 37)
    expected = np.full((rows, 37), -1, "f4")
    for place, row in zip(at, src, strict=True):
        expected[place] = row
    x, at, src = filled((rows, 37), -1, device), kr.asarray(at, device=device), kr.asarray(src, device=device)
    assert_array_equal(kr.index_copy(x, at, src), expected)
    assert_array_equal(kr.index_copy(x.T, at, src.T, dim=1), expected.T)
    spread = at[:, None].expand(src.shape)
    for index in (spread, spread.contiguous()):
        assert_array_equal(kr.scatter(x, index, src, dim=0), expected)


@pytest.mark.parametrize("count", [1, 20, 100])
def test_a_bad_index_among_written_rows_is_skipped(count, device):
    at = kr.asarray([7] + [0] * (count - 1), device=device)
    x = filled((2, 3), 0, device)
    expect_out_of_range(lambda: kr.index_copy(x, at, filled((count, 3), 1, device), out=x), device)
    assert x.tolist() == [[count > 1] * 3, [0] * 3]


# Each reads a table [2, 5] of ones and an index [3], and writes to `out`.
READERS = {
    "embedding": lambda x, at, out: kr.embedding(x, at, out=out),
    "index_select": lambda x, at, out: kr.index_select(x, at, out=out),
    "strided index_select": lambda x, at, out: kr.index_select(x.T, at, dim=1, out=out.T),
    "gather": lambda x, at, out: kr.gather(x, at[:, None].expand((3, 5)), dim=0, out=out),
    "cross_entropy": lambda x, at, out: kr.cross_entropy(x[:1].expand((3, 5)), at, out=out[:, 0]),
    "cross_entropy_backward": lambda x, at, out: kr.cross_entropy_backward(
        x[0, :3], kr.asarray([[1.0] * 5, [math.nan] * 5, [1.0] * 5], device=x.device), at, out=out
    ),
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("bad", [7, -1, 2**32])
def test_a_bad_index_gives_zeros(name, bad, device):
    x, out = filled((2, 5), 1, device), filled((3, 5), math.nan, device)
    expect_out_of_range(lambda: READERS[name](x, kr.asarray([1, bad, 0], device=device), out), device)
    written = out.numpy()[:, : 1 if name == "cross_entropy" else 5]
    assert (written[1] == 0).all() and (np.abs(written[::2]) > 0.1).all()


def test_f16_duplicates_add_in_f32(device):
    at, ones = filled(3000, 0, device, "i64"), filled(3000, 1, device, "f16")
    assert kr.scatter_add(filled(1, 0, device, "f16"), at, ones, dim=0).item() == 3000
    assert kr.embedding_backward(ones[:, None], at, num_embeddings=1).item() == 3000


def test_embedding_backward_of_rows_of_every_popularity(device):
    counts = [270001, 0, 1, 63, 64, 65, 127, 128, 4095, 4097, 8192]
    at = np.random.default_rng(0).permutation(np.repeat(range(len(counts)), counts))
    g = np.stack([np.ones(len(at)), np.arange(len(at)) % 7, at, -at], 1).astype("f4")
    dw = kr.embedding_backward(kr.asarray(g, device=device), kr.asarray(at, device=device), num_embeddings=11)
    assert_array_equal(dw, np.stack([np.bincount(at, column) for column in g.T], 1))


def test_embedding_of_a_table_that_is_read_in_bands(device):
    w = np.random.default_rng(0).integers(0, 256, (33000, 272), "u1")
    at = np.random.default_rng(1).integers(0, len(w), len(w) + 1)
    assert_array_equal(kr.embedding(kr.asarray(w, device=device), kr.asarray(at, device=device)), w[at])


def test_a_result_may_overlap_its_inputs(device):
    x, at = kr.asarray([0.0, 1, 2, 3], device=device), kr.asarray([1, 2, 3], device=device)
    assert kr.index_copy(x, at, x[:3], out=x).tolist() == [0, 0, 1, 2]
    assert kr.index_add(x, at, x[:3], out=x).tolist() == [0, 0, 1, 3]
    assert kr.set_slice(x, x[1:], start=0, out=x).tolist() == [0, 1, 3, 3]
    square = x.reshape((2, 2))
    assert kr.transpose(square, out=square).tolist() == [[0, 3], [1, 3]]


def test_moves_keep_every_bit(device):
    bits = np.array([[0x7C01, 0xFDFF], [0x0001, 0x8000]], "u2")
    x, at = kr.asarray(bits.view("f2"), device=device), kr.asarray([[0, 1], [0, 1]], device=device)
    for y in (kr.copy(x), kr.gather(x, at, dim=1), kr.index_select(x, at[0]), kr.tril(x, diagonal=2**62)):
        assert_array_equal(y.numpy().view("u2"), bits)


def test_positions_outside_the_grid(device):
    grid = kr.asarray(np.arange(8, dtype="f4").reshape(2, 2, 2, 1), device=device)
    pos = kr.asarray([[math.inf, 1e30, 9], [-math.inf, -1, 0.5], [0, math.nan, 0]], device=device)
    assert_array_equal(kr.trilinear_interpolate(grid, pos), [[7], [0.5], [math.nan]])


def test_an_opaque_sample_hides_the_rest_and_a_faint_one_counts(device):
    rgb, t = kr.asarray([[[2.0], [5], [7]]] * 2, device=device), kr.asarray([[0.0, 1, 2]] * 2, device=device)
    density = kr.asarray([[0, math.inf, 1], [1e-9, 0, 0]], device=device)
    assert_allclose(kr.volume_rendering(rgb, density, t), [[5], [2e-9]], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, at: kr.gather(x, at, dim=0), "must have as many dims"),
        (lambda x, at: kr.gather(x, at.expand((3, 2)), dim=1), r"passes x's shape \[2, 3\] along dim 0"),
        (lambda x, at: kr.gather(x, x, dim=0), "index is f32, and must be i64 or i32"),
        (lambda x, at: kr.scatter(x, at[None], x[:, :1], dim=1), "passes src's shape"),
        (lambda x, at: kr.index_add(x, at, x.T), r"src has shape \[3, 2\], and must have \[2, 3\]"),
        (lambda x, at: kr.index_copy(x, at[None], x), "must have one dim"),
        (lambda x, at: kr.slice(x, start=0, length=1), "must have 2 dims"),
        (lambda x, at: kr.slice(x, start=(0, 0), length=(1, -1)), "negative size"),
        (lambda x, at: kr.embedding(x[0], at), "must have two dims"),
        (lambda x, at: kr.embedding_backward(x.T, at, num_embeddings=2), "the index's shape"),
        (lambda x, at: kr.embedding_backward(x, at, num_embeddings=-1), "num_embeddings is -1"),
        (lambda x, at: kr.bmm(x, x), "three dims"),
        (lambda x, at: kr.bmm(x[None], x[None]), r"b has shape \[1, 2, 3\], and must have \[1, 3, 3\]"),
        (lambda x, at: kr.mv(x, x[:, 0]), r"v has shape \[2\], and must have \[3\]"),
        (lambda x, at: kr.outer(x, x[0]), "one dim"),
        (lambda x, at: kr.tril(x[0]), "2 dims or more"),
        (lambda x, at: kr.set_column(x, x[0], j=0), r"v has shape \[3\], and must have \[2\]"),
        (lambda x, at: kr.swap_rows(x[:1].expand((2, 3)), i=0, j=1), "share memory"),
        (lambda x, at: kr.positional_encoding(x, frequencies=-1), "frequencies is -1"),
        (lambda x, at: kr.positional_encoding_backward(x, x, frequencies=1), r"must have \[2, 6\]"),
        (lambda x, at: kr.volume_rendering(x[..., None], x, x.T), r"t has shape \[3, 2\]"),
        (lambda x, at: kr.trilinear_interpolate(x[None, None], x.T), r"must be \[P, 3\]"),
        (lambda x, at: kr.trilinear_interpolate_backward(x, x, grid_shape=(0, 1, 1, 3)), "no voxels"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(kr.Error, match=message):
        call(filled((2, 3), 1, "cpu"), kr.asarray([0, 1], device="cpu"))


@pytest.mark.parametrize("rows", [7, 300, 70_000])
def test_sums_of_repeated_indices_have_the_same_bits_on_each_run(device, rows):
    generator = np.random.default_rng(rows)
    places = generator.integers(rows, size=20_000) // generator.choice([1, 50], 20_000)
    terms = (generator.normal(size=(20_000, 3)) * 10.0 ** generator.integers(-3, 3, (20_000, 1))).astype(
        np.float32
    )
    expected, sizes = np.zeros((2, rows, 3))
    np.add.at(expected, places, terms)
    np.add.at(sizes, places, abs(terms))
    x, at, src = (
        kr.asarray(each, device=device) for each in (np.zeros((rows, 3), np.float32), places, terms)
    )
    wide = at[:, None].expand(20_000, 3)
    for add in (
        lambda: kr.index_add(x, at, src),
        lambda: kr.embedding_backward(src, at, num_embeddings=rows),
        lambda: kr.scatter_add(x, wide, src, dim=0),
        lambda: kr.scatter_add(x, wide.contiguous(), src, dim=0),
    ):
        first = add().numpy()
        assert (abs(first - expected) <= 1e-5 * sizes).all()
        assert all(add().numpy().tobytes() == first.tobytes() for _ in range(3))


def test_a_staged_sum_is_as_exact_in_any_order(device):
    """Each row has all its terms for one place."""
    large, tiny = 3e38, 2.0**-120
    rows = [
        [1e8, 1, -1e8, 0.5],
        [large, large, -large, -large / 2],
        [large, large, 0, 0],
        [tiny, 3 * tiny, -tiny, 0],
        [math.inf, 1, math.inf, -large],
        [math.inf, -math.inf, 0, 0],
        [-math.inf, 2, math.nan, 0],
        [0, 0, 0, 0],
    ]
    terms = np.array(rows, np.float32)
    x, at = (
        kr.full(shape=(8, 2), value=-0.0, device=device),
        kr.full(shape=(8, 4), value=1, dtype="i32", device=device),
    )
    with np.errstate(all="ignore"), kr.Choose("scatter=staged"):
        for order in terms, terms[:, ::-1].copy():
            y = kr.scatter_add(x, at, kr.asarray(order, device=device), dim=1).numpy()
            assert_array_equal(y[:, 1], terms.sum(1, np.float64).astype(np.float32))
            assert np.signbit(y[:, 0]).all()


@pytest.mark.parametrize("dtype", ["f32", "i32"])
def test_a_scan_in_one_pass_has_the_same_bits_on_each_run(device, dtype):
    if device.backend not in ("cpu", "cuda", "hip"):
        pytest.skip("its groups may not wait for each other")
    values = np.random.default_rng(0).integers(-3, 9, (2, 4_400_001)) * (0.1 if dtype == "f32" else 1)
    x = kr.asarray(values, dtype, device)
    with kr.Choose("cumsum=single_pass"):
        assert {it["name"]: it["chosen"] for it in kr.choices_of(lambda: kr.cumsum(x))}[
            "cumsum"
        ] == "single_pass"
        first, second = (kr.cumsum(x).numpy() for _ in range(2))
    assert_array_equal(first, second)
    assert_allclose(first, values.cumsum(-1), rtol=1e-6 * (dtype == "f32"), atol=1e-4)
