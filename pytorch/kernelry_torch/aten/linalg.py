"""Factorizations, distances, Fourier transforms and products of narrow types."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

import kernelry as kr

from .. import _C
from .._registration import Refusal, kernel, kernels


@kernel("linalg_cholesky_ex")
def cholesky(a: Tensor, upper: bool, checks: bool) -> tuple[Any, ...]:
    """Only the CPU tells where a matrix fails, so a failure must show here, and none of other work."""
    torch.accelerator.synchronize(a.device)
    factor = kr.cholesky(a.mH.resolve_conj() if upper else a, upper=upper)
    factor.device.synchronize()
    return factor, a.new_zeros(a.shape[:-2], dtype=torch.int32)


@kernel("linalg_qr")
def qr(a: Tensor, mode: str) -> tuple[Any, ...]:
    q, r = kr.qr(a, complete=mode == "complete")
    return a.new_empty(0) if mode == "r" else q, r


@kernel("linalg_solve_triangular")
def solve_triangular(a: Tensor, b: Tensor, upper: bool, left: bool, is_unit: bool) -> Tensor:
    if not left:
        return solve_triangular(a.mT, b.mT, not upper, True, is_unit).mT
    return _C.adopt(
        kr.solve_triangular(a.resolve_conj(), b.resolve_conj(), upper=upper, unitriangular=is_unit)
    )


@kernel("triangular_solve")
def triangular_solve(b: Tensor, a: Tensor, upper: bool, transpose: bool, is_unit: bool) -> tuple[Tensor, ...]:
    x = solve_triangular(a.mT if transpose else a, b, upper != transpose, True, is_unit)
    return x, a.expand(*x.shape[:-2], *a.shape[-2:])


@kernel("_cholesky_solve_helper", is_described=False)
def cholesky_solve(b: Tensor, factor: Tensor, upper: bool) -> Tensor:
    lower = factor.mH if upper else factor
    return (
        solve_triangular(lower.mH, solve_triangular(lower, b, False, True, False), True, True, False)
        .mT.contiguous()
        .mT
    )


kernel("cholesky_inverse")(
    lambda a, upper: cholesky_solve(torch.eye(a.size(-1), device=a.device).to(a), a, upper)
)


def _norm(scaling: int, is_forward: bool) -> str:
    """PyTorch numbers the divisors: 1, the root of the count, and the count."""
    return ("backward", "ortho", "forward")[scaling if is_forward else 2 - scaling]


@kernel("_fft_c2c")
def fft(x: Tensor, dims: list[int], scaling: int, is_forward: bool) -> Any:
    transform = kr.fftn if is_forward else kr.ifftn
    return transform(x.resolve_conj(), dim=dims, norm=_norm(scaling, is_forward)) if dims else x


@kernel("_fft_r2c")
def real_fft(x: Tensor, dims: list[int], scaling: int, is_halved: bool) -> Any:
    if not is_halved:
        return fft(x.to(x.dtype.to_complex()), dims, scaling, True)
    return kr.rfftn(x, dim=dims, norm=_norm(scaling, True))


@kernel("_fft_c2r")
def inverse_real_fft(x: Tensor, dims: list[int], scaling: int, last: int) -> kr.Tensor:
    return kr.irfftn(x, dim=dims, size=[-1] * (len(dims) - 1) + [last], norm=_norm(scaling, False))


kernels(
    {
        "dot": lambda a, b: torch.mm(a[None], b[:, None]),
        "vdot": lambda a, b: torch.dot(a.conj(), b),
        "addmv": lambda x, a, v, beta, alpha: torch.addmm(x, v[None], a.T, beta=beta, alpha=alpha),
        "addbmm": lambda x, a, b, beta, alpha: torch.addmm(
            x, a.movedim(0, 1).flatten(1), b.flatten(0, 1), beta=beta, alpha=alpha
        ),
        "_int_mm": lambda a, b: kr.matmul(a, b, dtype="i32"),
        "cholesky": lambda a, upper: torch.linalg.cholesky(a, upper=upper),
    }
)


@kernel("_scaled_mm", is_described=False)
def scaled_matmul(
    a: Tensor, b: Tensor, a_scale: Tensor, b_scale: Tensor, bias: Tensor | None, *rest: Any
) -> Tensor:
    y = _C.adopt(kr.scaled_matmul(a, b, a_scale.flatten(), b_scale.flatten(), dtype=rest[1] or a.dtype))
    return y if bias is None else y.add_(bias)


@functools.cache
def _over_pairs(dtype: torch.dtype, inputs: str, term: str, combined: str, finished: str) -> _C.Generated:
    """The differences of all pairs of rows are never in memory."""
    parameters = ", ".join(f"real {name}" for name in inputs.split(", "))
    source = f"""
        Total identity() {{ return Total(0); }}
        Total lift({parameters}, real p, index_t position) {{ const real gap = a - b; return Total({term}); }}
        Total combine(Total a, Total b) {{ return Total({combined}); }}
        void finish(out real y, real p, Total total, index_t count) {{ y = {finished}; }}"""
    parts = {
        "name": "cdist",
        "source": source,
        "inputs": inputs,
        "numbers": "p",
        "state": "sum",
        "outputs": "y",
    }
    return _C.Generated("reduction", dtype, parts)


def _pairs(a: Tensor, b: Tensor) -> list[Tensor]:
    return list(torch.broadcast_tensors(a.unsqueeze(-2), b.unsqueeze(-3)))


@kernel("_cdist_forward")
def distances(a: Tensor, b: Tensor, p: float, mode: int | None) -> Tensor:
    forms = {
        0: ("real(gap != 0)", "a.sum + b.sum", "total.sum"),
        math.inf: ("fabs(gap)", "max(a.sum, b.sum)", "total.sum"),
        2: ("gap * gap", "a.sum + b.sum", "sqrt(total.sum)"),
    }
    form = forms.get(p, ("pow(fabs(gap), p)", "a.sum + b.sum", "pow(total.sum, 1 / p)"))
    pairs = _pairs(a, b)
    y = a.new_empty(pairs[0].shape[:-1])
    _over_pairs(a.dtype, "a, b", *form)(pairs, [y], [p], 1 << y.dim())
    return y


@kernel("_cdist_backward", is_described=False)
def distances_backward(g: Tensor, a: Tensor, b: Tensor, p: float, y: Tensor) -> Tensor:
    share = "real(fabs(gap) == far)" if p == math.inf else "pow(fabs(gap) / far, p - 1)"
    term = f"gap == 0 || far == 0 || p == 0 ? 0 : g * copysign({share}, gap)"
    pairs = _pairs(a, b)
    da = a.new_empty(*pairs[0].shape[:-2], a.size(-1))
    inputs = [*pairs, g.unsqueeze(-1), y.unsqueeze(-1)]
    _over_pairs(a.dtype, "a, b, g, far", term, "a.sum + b.sum", "total.sum")(
        inputs, [da], [p], 1 << da.dim() - 1
    )
    return da


def _above_diagonal(x: Tensor) -> Tensor:
    if x.dim() != 2:
        raise Refusal("it is no matrix")
    return torch.ones(len(x), len(x), dtype=torch.bool, device=x.device).triu(1)


@kernel("_pdist_forward")
def own_distances(x: Tensor, p: float) -> Tensor:
    return distances(x, x, p, None)[_above_diagonal(x)]


@kernel("_pdist_backward")
def own_distances_backward(g: Tensor, x: Tensor, p: float, y: Tensor) -> Tensor:
    halves = [x.new_zeros(len(x), len(x)).masked_scatter_(_above_diagonal(x), each) for each in (g, y)]
    return distances_backward(halves[0] + halves[0].T, x, x, p, halves[1] + halves[1].T)
