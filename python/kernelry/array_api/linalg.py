"""The standard's linear algebra. Eigenvalues and singular values are found on the host, by NumPy."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from .. import _arrays, _core
from .._core import Tensor
from .._dtypes import DType
from .._error import Error
from . import _statistics
from ._base import Axes, counting, filled_like, inexact, ops
from ._creation import eye
from ._dtypes import finfo, result_type
from ._elementwise import conj, where
from ._manipulation import matrix_transpose, moveaxis, stack, take_along_axis
from ._products import matmul, tensordot, vecdot

__all__ = [
    "LinAlgError", "cholesky", "cross", "det", "diagonal", "eigh", "eigvalsh", "inv", "matmul",
    "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "outer", "pinv", "qr", "slogdet",
    "solve", "svd", "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip


class Eigh(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class Qr(NamedTuple):
    Q: Tensor
    R: Tensor


class Slogdet(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class Svd(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


def _square(x: Tensor) -> Tensor:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"the shape is {list(x.shape)}, and the matrices must be square")
    return x


def _identity_like(x: Tensor) -> Tensor:
    return eye(x.shape[-1], dtype=x.dtype, device=x.device).expand(x.shape)


def diagonal(x: Tensor, /, *, offset: int = 0) -> Tensor:
    """A copy, of each matrix."""
    top, left = max(-offset, 0), max(offset, 0)
    places = counting(max(min(x.shape[-2] - top, x.shape[-1] - left), 0), x)
    return x[..., top:, left:][..., places, places]


def trace(x: Tensor, /, *, offset: int = 0, dtype: DType | None = None) -> Tensor:
    return _statistics.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def outer(x1: Tensor, x2: Tensor, /) -> Tensor:
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer: the shapes are {list(x1.shape)} and {list(x2.shape)}, and must be vectors'")
    return x1[:, None] * x2


def cross(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    a, b = moveaxis(x1, axis, 0), moveaxis(x2, axis, 0)
    if len(a) != 3 or len(b) != 3:
        raise ValueError(f"cross: axis {axis} has sizes {len(a)} and {len(b)}, and must have 3")
    return stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)], axis=axis)


def cholesky(x: Tensor, /, *, upper: bool = False) -> Tensor:
    """It waits, to raise LinAlgError for a matrix that is not positive definite."""
    x = inexact(_square(x))
    x.device.synchronize()
    try:
        result: Tensor = ops.cholesky(conj(matrix_transpose(x)) if upper else x, upper=upper)
        x.device.synchronize()
    except Error as error:
        raise (
            LinAlgError("the matrix is not positive definite") if error.code == "invalid_argument" else error
        ) from None
    return result


def qr(x: Tensor, /, *, mode: str = "reduced") -> Qr:
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr: mode is {mode!r}, and must be 'reduced' or 'complete'")
    return Qr(*ops.qr(inexact(x), complete=mode == "complete"))


def solve(x1: Tensor, x2: Tensor, /) -> Tensor:
    """x2 is a vector, or matrices. It waits, to raise LinAlgError for a singular x1."""
    dtype = result_type(inexact(x1), inexact(x2))
    lu, rows, _ = ops.lu_factor(_square(x1).astype(dtype))
    b = (x2[:, None] if x2.ndim == 1 else x2).astype(dtype)
    if b.ndim < 2 or b.shape[-2] != lu.shape[-1]:
        raise ValueError(f"solve: the shapes are {list(x1.shape)} and {list(x2.shape)}, whose rows differ")
    if not ops.all(diagonal(lu)):
        raise LinAlgError("the matrix is singular")
    batch = np.broadcast_shapes(lu.shape[:-2], b.shape[:-2])
    b = take_along_axis(
        b.expand(batch + b.shape[-2:]), rows.expand(batch + rows.shape[-1:])[..., None], axis=-2
    )
    result: Tensor = ops.solve_triangular(lu, ops.solve_triangular(lu, b, unitriangular=True), upper=True)
    return result[..., 0] if x2.ndim == 1 else result


def inv(x: Tensor, /) -> Tensor:
    return solve(x, _identity_like(inexact(_square(x))))


def slogdet(x: Tensor, /) -> Slogdet:
    lu, _, sign = ops.lu_factor(inexact(_square(x)))
    pivots = diagonal(lu)
    return Slogdet(ops.prod(ops.sign(pivots), dim=-1) * sign, ops.sum(ops.log(abs(pivots)), dim=-1))


def det(x: Tensor, /) -> Tensor:
    lu, _, sign = ops.lu_factor(inexact(_square(x)))
    pivots = diagonal(lu)
    plain = ops.prod(pivots, dim=-1)
    # A partial product may leave the range where the whole does not.
    by_logs = ops.prod(ops.sign(pivots), dim=-1) * ops.exp(ops.sum(ops.log(abs(pivots)), dim=-1))
    return where(ops.isfinite(plain) & (plain != 0), plain, by_logs) * sign  # type: ignore[no-any-return]


def matrix_power(x: Tensor, n: int, /) -> Tensor:
    square, result = inv(x) if n < 0 else _square(x), None
    for place, bit in enumerate(reversed(f"{abs(n):b}")):
        square = square @ square if place else square
        if bit == "1":
            result = square if result is None else result @ square
    return ops.copy(_identity_like(x) if result is None else result)  # type: ignore[no-any-return]


def _on_host(function: Callable[..., Any], x: Tensor, **options: Any) -> list[Tensor]:
    if x.device.backend != "cpu":
        _core.report_fallback(function.__name__, x.device, "only the host has this factorization")
    results = function(inexact(x).numpy(), **options)
    return [
        _arrays.asarray(each, device=x.device)
        for each in (results if isinstance(results, tuple) else [results])
    ]


def eigh(x: Tensor, /) -> Eigh:
    return Eigh(*_on_host(np.linalg.eigh, x))


def eigvalsh(x: Tensor, /) -> Tensor:
    return _on_host(np.linalg.eigvalsh, x)[0]


def svd(x: Tensor, /, *, full_matrices: bool = True) -> Svd:
    return Svd(*_on_host(np.linalg.svd, x, full_matrices=full_matrices))


def svdvals(x: Tensor, /) -> Tensor:
    return _on_host(np.linalg.svd, x, compute_uv=False)[0]


def _significant(x: Tensor, values: Tensor, rtol: float | Tensor | None) -> Tensor:
    """Which of x's singular values count."""
    share = max(x.shape[-2:]) * finfo(values).eps if rtol is None else rtol
    return values > values[..., :1] * (share[..., None] if isinstance(share, Tensor) else share)


def matrix_rank(x: Tensor, /, *, rtol: float | Tensor | None = None) -> Tensor:
    return _statistics.count_nonzero(_significant(x, svdvals(x), rtol), axis=-1)


def pinv(x: Tensor, /, *, rtol: float | Tensor | None = None) -> Tensor:
    u, values, vh = svd(x, full_matrices=False)
    return conj(matrix_transpose(u * where(_significant(x, values, rtol), 1 / values, 0)[..., None, :] @ vh))


def _greatest(sizes: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    """Of none, it is 0."""
    return (_statistics.max if sizes.size else _statistics.sum)(sizes, axis=axis, keepdims=keepdims)


def vector_norm(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Tensor:
    if x.dtype in ("f16", "bf16"):
        return vector_norm(x.astype("f32"), axis=axis, keepdims=keepdims, ord=ord).astype(x.dtype)
    sizes = abs(inexact(x))
    if ord == math.inf:
        return _greatest(sizes, axis, keepdims)
    if ord == -math.inf:
        return _statistics.min(sizes, axis=axis, keepdims=keepdims)
    if ord in (0, 1):
        return _statistics.sum(sizes if ord else sizes != 0, axis=axis, keepdims=keepdims).astype(sizes.dtype)
    # Powers of the values themselves could leave the range.
    peak = _greatest(sizes, axis, True) if ord > 0 else filled_like(sizes, 1, (1,) * x.ndim)
    scale = where(ops.isfinite(peak) & (peak > 0), peak, 1)
    total = _statistics.sum((sizes / scale) ** ord, axis=axis, keepdims=True) ** (1 / ord) * scale
    return total if keepdims else _statistics.sum(total, axis=axis)


def matrix_norm(x: Tensor, /, *, keepdims: bool = False, ord: float | str = "fro") -> Tensor:
    if ord == "fro":
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord in ("nuc", 2, -2):
        values = svdvals(x)
    elif ord in (1, -1, math.inf, -math.inf):
        values = _statistics.sum(abs(inexact(x)), axis=-2 if ord in (1, -1) else -1)
    else:
        raise ValueError(
            f"matrix_norm: ord is {ord!r}, and must be 'fro', 'nuc', or 1, 2 or inf with either sign"
        )
    result = vector_norm(values, axis=-1, ord=1 if isinstance(ord, str) else math.copysign(math.inf, ord))
    return result[..., None, None] if keepdims else result
