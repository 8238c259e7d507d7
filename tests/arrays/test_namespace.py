"""The same array code on NumPy and on kernelry.array_api."""

import numpy as np
import pytest

import kernelry as kr
import kernelry.array_api as xp

# x is f32 [4, 6], s is a square of it, v is its first row, and n is i64 [6].
LINES = """
x[(x > 0) & ~(x > 1) | (x < -1)]; n // 2 + n % 3 - (n << 2) + (n ^ 5); x.sum(0) / x.max()
x.std(axis=1, ddof=1, keepdims=True); x.argmax(); (x > 0).mean(1); (x > 0).sum(); (x > 3).any(); n.prod()
x.cumsum(); n.cumprod(); x.clip(-1, None); x.round(1); +x; x.T.flatten(); x[None].squeeze()
x.transpose(1, 0); x.swapaxes(0, 1).ravel(); x.argsort(0); n.nonzero()[0]; x.mT @ x; n @ n
(x + 1j * v).conj().imag; xp.exp(1j * x).sum(); xp.sqrt(x - 0j); xp.where(x > 0, x, 0)
xp.where(x > 0, 1, -1); xp.maximum(x, 0); xp.logaddexp(x, v); xp.atan2(x, 2); xp.sign(x); xp.floor(n)
xp.isfinite(n); xp.logical_xor(x > 0, n); xp.clip(x, v, 1); xp.pow(2, x); xp.sort(x, axis=0)
xp.searchsorted(xp.sort(v), x, side="right"); xp.unique_inverse(n % 3).inverse_indices
xp.count_nonzero(x > 0, axis=1); xp.stack([v, v], axis=1); xp.concat([x, x], axis=None)
xp.roll(x, (1, -2), axis=(0, 1)); xp.roll(x, 3); xp.flip(x); xp.tile(v, (2, 2)); xp.repeat(x, 2, axis=0)
xp.repeat(v, n % 3); xp.moveaxis(x[None], 0, -1); xp.unstack(x, axis=1)[2]; xp.expand_dims(x, axis=-1)
xp.take(x, n % 2 - 1, axis=1); xp.take_along_axis(x, xp.argsort(x), axis=1); xp.meshgrid(v, v[:2])[1]
xp.triu(x, k=1); xp.tril(x, k=-1); xp.diff(x, n=2, prepend=x[:, :1])
xp.cumulative_sum(x, axis=1, include_initial=True); xp.sum(x, axis=()); xp.var(x + 1j * v); xp.zeros_like(n)
xp.full((2,), True, device=x.device); xp.eye(3, 4, k=1, device=x.device)
xp.arange(9, 0, -2, device=x.device); xp.linspace(0, 1, 7, device=x.device); xp.asarray([v, v])
xp.tensordot(x, x, axes=([0], [0])); xp.vecdot(x * 1j, v); xp.fft.rfft(x)
xp.fft.irfft(xp.fft.rfft(x, n=5), n=5); xp.fft.fftshift(xp.fft.fftn(x, norm="ortho")); xp.fft.hfft(x + 1j)
xp.fft.ihfft(v); xp.fft.fftfreq(5, d=0.5, device=x.device); xp.linalg.inv(s); xp.linalg.det(s)
xp.linalg.solve(s, v[:4]); xp.linalg.matrix_power(s, -3); xp.linalg.cholesky(x @ x.T, upper=True)
xp.linalg.trace(x, offset=1); xp.linalg.cross(x[:, :3], v[3:]); xp.linalg.outer(v, n)
xp.linalg.vector_norm(x * 1e30, axis=1) / 1e30; xp.linalg.vector_norm(x, ord=-1)
xp.linalg.matrix_norm(x, ord=1); xp.linalg.pinv(x); xp.linalg.matrix_rank(x.T @ x, rtol=1e-5)
xp.linalg.matrix_norm(x, ord="nuc")
"""


@pytest.mark.parametrize("line", LINES.strip().splitlines(), ids=lambda line: line.partition(";")[0])
def test_everyday_expressions_give_what_numpy_gives(line, device, own_settings, pytestconfig):
    if device.backend == "opencl" and not pytestconfig.getoption("all"):
        pytest.skip("its driver is slow to compile so many kernels: use --all")
    kr.configure(strict=not any(name in line for name in ("pinv", "rank", "nuc")))
    x = np.random.default_rng(0).normal(size=(4, 6)).astype("f4")
    given = {"x": x, "s": x[:, :4], "v": x[0], "n": np.array([3, -1, 0, 7, 2, 5])}
    tensors = {name: kr.asarray(each, device=device) for name, each in given.items()}
    wide = {name: each.astype("f8") if each.dtype == "f4" else each for name, each in given.items()}
    for code in line.split("; "):
        wanted, actual = np.asarray(eval(code, {"xp": np, **wide})), eval(code, {"xp": xp, **tensors})
        assert (actual.device, actual.shape, actual.dtype.kind) == (
            device,
            wanted.shape,
            wanted.dtype.kind,
        ), code
        np.testing.assert_allclose(
            actual.numpy(), wanted, rtol=2e-5, atol=2e-6 * np.abs(wanted).max(), err_msg=code
        )


def test_numpys_own_functions_still_give_numpys_arrays():
    x = kr.asarray([[1.0, 2.0], [3.0, 4.0]])
    assert x.__array_namespace__() is xp and 3 in x and 5 not in x
    for function in (
        np.sum,
        np.mean,
        np.std,
        np.amax,
        np.argmin,
        np.cumsum,
        np.round,
        np.real,
        np.transpose,
        np.ravel,
        np.sort,
    ):
        assert isinstance(function(x), np.ndarray | np.generic) and np.array_equal(
            function(x), function(x.numpy())
        )
    assert np.concatenate([x, x]).shape == (4, 2) and np.shape(x) == (2, 2) and np.clip(x, 2, 3).max() == 3
    for result in (np.moveaxis(x, 0, 1), np.unstack(x)[0], np.sum(a=x, axis=0), x % np.float32([2])):
        assert isinstance(result, np.ndarray)
    with pytest.raises(TypeError):
        np.copyto(x, 0)


def test_writes_reach_the_tensor(device):
    z = xp.asarray([1 + 2j, 3 + 4j], device=device)
    z.real[0], z.imag = 7, 0
    z.real += 1
    a = same = xp.eye(2, device=device) * 2
    a @= a
    same.real[0, 1] = 1
    assert z.tolist() == [8, 4] and a is same and a.tolist() == [[4, 1], [0, 4]]


def test_large_integers_keep_their_bits():
    x = xp.asarray([1700000001, 1700000005, 1700000015, -25], device="cpu")
    assert x.round(-1).tolist() == [1700000000, 1700000000, 1700000020, -20]
    assert xp.searchsorted(x[:3], 1700000005.5).item() == 2 and x[:2].std().item() == 2
    assert x.clip(-24.5, 1700000004.5).tolist() == [1700000001, 1700000004, 1700000004, -24]
    assert (
        (x == x.tolist()).all()
        and x.astype(float).dtype == "f64"
        and x[None].argsort(None).tolist() == [3, 0, 1, 2]
    )


def test_a_finite_answer_does_not_overflow_on_the_way():
    half = xp.asarray([0, 1000] * 2048, dtype=xp.float16, device="cpu")
    assert (
        half.std().item(),
        xp.linalg.vector_norm(xp.ones(2**18, dtype=xp.float16, device="cpu")).item(),
    ) == (500, 512)
    z = np.array([89.6 + 0.8j, -89.6 + 2.4j])
    for name in ("sinh", "cosh"):
        np.testing.assert_allclose(
            getattr(xp, name)(kr.asarray(z, "c32")).numpy(), getattr(np, name)(z), rtol=1e-5
        )
