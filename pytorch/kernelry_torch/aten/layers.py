"""Log-sigmoid, embeddings, group and weight norm, and recurrent cells."""

from typing import Any

import torch
from torch import Tensor

import kernelry as kr

from .. import _C
from .._registration import kernel
from .indexing import combine_at

SUM, MEAN, MAX = range(3)


@kernel("log_sigmoid_forward", is_described=False)
def log_sigmoid(x: Tensor) -> tuple[Tensor, Tensor]:
    """Only the CPU's backward needs the second result."""
    return torch.nn.functional.softplus(x, -1, 40), x.new_empty(0)


@kernel("embedding_dense_backward")
def embedding_backward(g: Tensor, index: Tensor, count: int, padding: int, scales_by_count: bool) -> Tensor:
    sums = _C.adopt(kr.embedding_backward(g.reshape(*index.shape, g.size(-1)), index, num_embeddings=count))
    if scales_by_count:
        sums /= torch.bincount(index.flatten(), minlength=count).clamp(min=1)[:, None]
    if 0 <= padding < count:
        sums[padding].zero_()
    return sums


@kernel("embedding_renorm_")
def embedding_renorm(w: Tensor, index: Tensor, most: float, order: float) -> None:
    rows = w[index.flatten()]
    norms = torch.linalg.vector_norm(rows, order, -1, keepdim=True)
    w[index.flatten()] = torch.where(norms > most, rows * (most / (norms + 1e-7)), rows)


@kernel("_embedding_bag _embedding_bag_forward_only", is_described=False)
def embedding_bag(
    w: Tensor,
    index: Tensor,
    offsets: Tensor,
    _: bool,
    mode: int,
    is_sparse: bool,
    weights: Tensor | None,
    has_end: bool,
    padding: int,
) -> tuple[Tensor, ...]:
    count, width = len(offsets) - has_end, w.size(1)
    places = torch.arange(len(index), device=w.device)
    bags = torch.searchsorted(offsets[:count].long(), places, right=True) - 1
    counts = (index != padding) & (bags >= 0)
    kept, in_bag = index[counts], bags[counts]
    rows = w.index_select(0, kept) if weights is None else w.index_select(0, kept) * weights[counts, None]
    sizes = torch.bincount(in_bag, minlength=count)
    pooled = w.new_zeros(count, width)
    winners = sizes.new_zeros(0)
    if mode == MAX:
        cells = in_bag[:, None] * width + torch.arange(width, device=w.device)
        pooled = combine_at(pooled, cells, rows, "amax", False).to(w.dtype)
        turns = torch.where(rows == pooled[in_bag], places[: len(kept), None], len(kept))
        firsts = combine_at(sizes.new_full(pooled.shape, len(kept)), cells, turns, "amin", True)
        winners = torch.cat([kept, kept.new_zeros(1)])[firsts]
    else:
        pooled.index_add_(0, in_bag, rows)
    if mode == MEAN:
        pooled /= sizes.clamp(min=1)[:, None]
    return pooled, bags.to(index.dtype), sizes.to(index.dtype), winners.to(index.dtype)


@kernel("_embedding_bag_backward", is_described=False)
def embedding_bag_backward(
    g: Tensor,
    index: Tensor,
    _: Tensor,
    bags: Tensor,
    sizes: Tensor,
    winners: Tensor,
    count: int,
    scales_by_count: bool,
    mode: int,
    is_sparse: bool,
    weights: Tensor | None,
    padding: int,
) -> Tensor:
    if mode == MAX:
        return g.new_zeros(count, g.size(1)).scatter_add(0, winners.long(), g * (sizes > 0)[:, None])
    rows = (g / sizes.clamp(min=1)[:, None] if mode == MEAN else g).index_select(0, bags)
    return embedding_backward(
        rows if weights is None else rows * weights[:, None], index, count, padding, scales_by_count
    )


@kernel("_embedding_bag_per_sample_weights_backward", is_described=False)
def bag_weights_backward(
    g: Tensor, w: Tensor, index: Tensor, _: Tensor, bags: Tensor, mode: int, padding: int
) -> Tensor:
    return (g.index_select(0, bags) * w.index_select(0, index)).sum(1) * (index != padding)


@kernel("_native_batch_norm_legit.no_stats")
def batch_norm_alone(x: Tensor, w: Tensor | None, b: Tensor | None, *options: Any) -> Any:
    return torch.native_batch_norm(x, w, b, None, None, *options)


@kernel("_batch_norm_with_update")
def batch_norm_with_update(x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    return *torch.native_batch_norm(x, *arguments[:4], True, *arguments[4:]), x.new_empty(
        0, dtype=torch.uint8
    )


@kernel("native_group_norm")
def group_norm(x: Tensor, w: Tensor | None, b: Tensor | None, *sizes: Any) -> tuple[Any, ...]:
    *_, groups, eps = sizes
    y, mean, var = kr.group_norm(x, w, b, groups=groups, eps=eps)
    return y, mean, _C.adopt(var).add_(eps).rsqrt_()


@kernel("native_group_norm_backward", is_described=False)
def group_norm_backward(
    g: Tensor, x: Tensor, mean: Tensor, rstd: Tensor, w: Tensor | None, *sizes: Any
) -> list[Any]:
    *_, groups, wanted = sizes
    wide = torch.promote_types(x.dtype, torch.float32)
    found = kr.group_norm_backward(g, x, w, mean.to(wide), rstd.to(wide).pow(-2), groups=groups, eps=0)
    return [each if is_wanted else None for each, is_wanted in zip(found, wanted, strict=True)]


@kernel("_weight_norm_interface_backward", is_described=False)
def weight_norm_backward(g: Tensor, v: Tensor, gains: Tensor, norms: Tensor, dim: int) -> list[Tensor]:
    return list(torch.ops.aten._weight_norm_differentiable_backward(g.contiguous(), v, gains, norms, dim))


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


@kernel("_thnn_fused_lstm_cell", is_described=False)
def lstm_cell(
    x: Tensor, h: Tensor, c: Tensor, x_bias: Tensor | None, h_bias: Tensor | None
) -> tuple[Tensor, ...]:
    sums = _biased(x, x_bias) + _biased(h, h_bias)
    gates = sums.sigmoid()
    admit, keep, fresh, emit = gates.chunk(4, 1)
    torch.tanh(sums.chunk(4, 1)[2], out=fresh)
    cell = torch.addcmul(keep * c, admit, fresh)
    return emit * cell.tanh(), cell, gates


@kernel("_thnn_fused_lstm_cell_backward_impl", is_described=False)
def lstm_cell_backward(
    dh: Tensor | None, dc: Tensor | None, c: Tensor, cell: Tensor, gates: Tensor, has_bias: bool
) -> tuple[Any, ...]:
    aten = torch.ops.aten
    admit, keep, fresh, emit = gates.chunk(4, 1)
    dh = torch.zeros_like(cell) if dh is None else dh
    squashed = cell.tanh()
    dcell = _biased(aten.tanh_backward(dh * emit, squashed), dc)
    parts = [
        aten.sigmoid_backward(dcell * fresh, admit),
        aten.sigmoid_backward(dcell * c, keep),
        aten.tanh_backward(dcell * admit, fresh),
        aten.sigmoid_backward(dh * squashed, emit),
    ]
    dgates = torch.cat(parts, 1)
    return dgates, dcell * keep, dgates.sum(0) if has_bias else None


@kernel("_thnn_fused_gru_cell", is_described=False)
def gru_cell(
    x: Tensor, h: Tensor, state: Tensor, x_bias: Tensor | None, h_bias: Tensor | None
) -> tuple[Tensor, ...]:
    x_reset, x_keep, x_fresh = _biased(x, x_bias).chunk(3, 1)
    h_reset, h_keep, h_fresh = _biased(h, h_bias).chunk(3, 1)
    reset, keep = (x_reset + h_reset).sigmoid(), (x_keep + h_keep).sigmoid()
    fresh = torch.addcmul(x_fresh, reset, h_fresh).tanh()
    return fresh.lerp(state, keep), torch.cat([reset, keep, fresh, state, h_fresh], 1)


@kernel("_thnn_fused_gru_cell_backward", is_described=False)
def gru_cell_backward(g: Tensor, saved: Tensor, has_bias: bool) -> tuple[Any, ...]:
    aten = torch.ops.aten
    reset, keep, fresh, state, h_fresh = saved.chunk(5, 1)
    dfresh = aten.tanh_backward(g * (1 - keep), fresh)
    shared = [
        aten.sigmoid_backward(dfresh * h_fresh, reset),
        aten.sigmoid_backward(g * (state - fresh), keep),
    ]
    dx, dh = torch.cat([*shared, dfresh], 1), torch.cat([*shared, dfresh * reset], 1)
    return dx, dh, g * keep, *(each.sum(0) if has_bias else None for each in (dx, dh))
