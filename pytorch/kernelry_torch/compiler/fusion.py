"""Puts one kernel in the place of each group. It takes its sizes from its tensors."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule

from .. import _C
from .groups import RESHAPES, Engine, Group, aten, dim_order, find_groups, reduced_dims, value
from .sources import Source

# The GEMM engine needs its functions to live on, and a model's layers repeat the same few.
_functions: dict[tuple[Any, ...], _C.Generated] = {}


def _broadcast(tensors: Sequence[Tensor]) -> list[int]:
    columns = itertools.zip_longest(*(reversed(it.shape) for it in tensors), fillvalue=1)
    return [0 if 0 in sizes else max(sizes) for sizes in columns][::-1]


def _launcher(group: Group, source: Source) -> Callable[..., list[Tensor]]:
    function = _functions.setdefault(source.key(), source.function())
    engine = group.engine
    layouts = [(value(it).dtype, dim_order(value(it)), group.is_per_row(it)) for it in source.outputs]
    dims = reduced_dims(source.outputs[0]) if engine is Engine.reduction else [len(group.shape) - 1]
    mask = sum(1 << dim for dim in dims if dim >= 0)
    row_inputs = source.row_input_count if engine is Engine.rows else 0

    def fused(tensors: list[Tensor], numbers: list[float]) -> list[Tensor]:
        shape = _broadcast(tensors)
        reduced = [1 if dim in dims else size for dim, size in enumerate(shape)]
        outputs = []
        for dtype, order, is_per_row in layouts:
            sizes = reduced if is_per_row or engine is Engine.reduction else shape
            sizes = (
                sizes if len(order) == len(shape) else [it for dim, it in enumerate(shape) if dim not in dims]
            )
            outputs.append(torch.empty_permuted(sizes, order, dtype=dtype, device=tensors[0].device))
        if engine is not Engine.elementwise:
            tensors = [
                it.expand(shape if i < len(tensors) - row_inputs else reduced) for i, it in enumerate(tensors)
            ]
        function(tensors, outputs, numbers, mask)
        return outputs

    def fused_matmul(
        tensors: list[Tensor], numbers: list[float], viewed: list[int] | None = None
    ) -> list[Tensor]:
        a, b, *others = tensors
        flat = len(a), b.size(1)
        shape = flat if viewed is None else torch.empty(flat, device="meta").view(viewed).shape
        results = [a.new_empty(flat, dtype=dtype) for dtype, _, _ in layouts]
        others = [
            it if it.dim() < 2 or is_flat else it.expand(shape).reshape(flat)
            for it, is_flat in zip(others, flat_inputs, strict=True)
        ]
        function([a, b, *others], results, numbers)
        return [
            it if is_flat else aten._unsafe_view(it, shape)
            for it, is_flat in zip(results, flat_outputs, strict=True)
        ]

    if engine is not Engine.matmul:
        return fused
    flat_inputs = [it is source.product.args[0] for it in source.tensors[2:]]
    flat_outputs = [it is source.product for it in source.outputs]
    return fused_matmul


def _drop_aliases(module: GraphModule) -> None:
    for node in list(module.graph.nodes):
        if node.target in (aten.detach.default, aten.alias.default):
            node.replace_all_uses_with(node.args[0], delete_user_cb=lambda user: user.op != "output")
        elif node.target in RESHAPES:
            # An operator's real result may have other strides than its trace had.
            node.target = aten.reshape.default
    module.graph.eliminate_dead_code()


def fuse(module: GraphModule) -> None:
    _drop_aliases(module)
    graph = module.graph
    places = {node: place for place, node in enumerate(graph.nodes)}
    groups = sorted(find_groups(graph), key=lambda it: places[list(it.steps)[-1]])
    for group in groups:
        source = Source(group)
        views = [node.args[1] for node in group.steps if node.target in RESHAPES]
        with graph.inserting_before(list(group.steps)[-1]):
            launch = graph.call_function(_launcher(group, source), (source.tensors, source.numbers, *views))
            for place, node in enumerate(source.outputs):
                result = graph.call_function(operator.getitem, (launch, place))
                result.meta = node.meta
                node.replace_all_uses_with(
                    result, delete_user_cb=lambda user, group=group: user not in group.steps
                )
        for node in reversed(group.steps):
            graph.erase_node(node)
    graph.lint()
