"""Changes to a graph that bring it nearer to what eager mode runs."""

import operator
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node

aten = torch.ops.aten
_library = torch.library.Library("kernelry", "FRAGMENT")


def _memory_format(x: Tensor, w: Tensor) -> torch.memory_format:
    formats = map(torch._prims_common.suggest_memory_format, (x, w))
    return next((it for it in formats if it != torch.contiguous_format), torch.contiguous_format)


def _with_true_strides(op: Any, first_operand: int) -> Any:
    """PyTorch's trace takes a convolution on another device than its own to give contiguous results."""

    def fake(*arguments: Any) -> Any:
        layout = _memory_format(*arguments[first_operand : first_operand + 2])
        results = op(*arguments)
        return torch.utils._pytree.tree_map_only(
            Tensor, lambda it: torch.empty_like(it, memory_format=layout) if it.dim() > 3 else it, results
        )

    _library.define(str(op._schema).removeprefix("aten::"))
    _library.impl(op._opname, op, "PrivateUse1")
    torch.library.register_fake(f"kernelry::{op._opname}", fake, lib=_library)

    def decompose(*arguments: Any) -> Any:
        x, w = arguments[first_operand : first_operand + 2]
        if x.device.type != "kernelry" or _memory_format(x, w) == torch.contiguous_format:
            return NotImplemented
        return getattr(torch.ops.kernelry, op._opname)(*arguments)

    return decompose


def _fixed_batch_norm(
    x: Tensor, w: Tensor | None, b: Tensor | None, mean: Tensor, var: Tensor, _: float, eps: float
) -> tuple[Tensor, ...]:
    """As pointwise operators, which fuse with those after them."""
    wide = torch.promote_types(x.dtype, torch.float32)
    by_channel = (-1, *[1] * (x.dim() - 2))
    mean, rstd = mean.to(wide, copy=True), (var.to(wide) + eps).rsqrt()
    y = (x - mean.view(by_channel)) * (rstd if w is None else rstd * w).view(by_channel)
    return (y if b is None else y + b.view(by_channel)).to(x.dtype), mean, rstd


DECOMPOSITIONS = {
    aten._native_batch_norm_legit_no_training.default: _fixed_batch_norm,
    aten.convolution.default: _with_true_strides(aten.convolution.default, 0),
    aten.convolution_backward.default: _with_true_strides(aten.convolution_backward.default, 1),
}


def forget_running_statistics(joint: Graph) -> None:
    """In training, batch norm's gradient does not read them."""
    for node in joint.find_nodes(op="call_function", target=aten.native_batch_norm_backward.default):
        if node.args[7]:
            node.args = (*node.args[:3], None, None, *node.args[5:])


def _way_back(value: Node, buffer: Any, reader: Node) -> list[Node]:
    """The nodes that copy the value to a graph's input, if nothing else uses either."""
    way = [value]
    while len(way[-1].users) == 1 and way[-1].target is not aten.copy_.default:
        way += way[-1].users
        if way[-1].target not in (aten._to_copy.default, aten.copy_.default):
            return []
    last = way[-1]
    is_alone = last.target is aten.copy_.default and not last.users and set(buffer.users) == {reader, last}
    return way if is_alone and last.args[0] is buffer and buffer.op == "placeholder" else []


def update_in_place(graph: Graph) -> None:
    """Of batch norm's statistics and its counter, which the trace computes apart and then copies."""
    unneeded = []
    for node in graph.find_nodes(op="call_function", target=aten._native_batch_norm_legit_functional.default):
        results = {user.args[1]: user for user in node.users if user.target is operator.getitem}
        ways = [_way_back(results[i], node.args[i], node) if i in results else [] for i in (3, 4)]
        if all(ways):
            node.target = aten._native_batch_norm_legit.default
            unneeded += ways[0] + ways[1]
    for node in graph.find_nodes(op="call_function", target=aten.add.Tensor):
        counter, step = node.args
        if (
            isinstance(step, int)
            and isinstance(counter, Node)
            and len(way := _way_back(node, counter, node)) == 2
        ):
            node.target = aten.add_.Tensor
            unneeded += way[1:]
    for node in reversed(unneeded):
        graph.erase_node(node)
