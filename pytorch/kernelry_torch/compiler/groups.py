"""Finds the runs of a graph's nodes that can each be one kernel.

A group grows until some node outside it needs one of its values. So it can run where its last node stood.
"""

import enum
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_map

from .. import _C
from .._formulas import FORMULAS
from .._schemas import by_position
from .._steps import STORED, Step, step_of

aten = torch.ops.aten

MOST_TENSORS = 12
MOST_NUMBERS = 16
MOST_NODES = 100
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
REDUCTIONS = {
    aten.sum.dim_IntList: "sum",
    aten.sum.default: "sum",
    aten.mean.dim: "mean",
    aten.mean.default: "mean",
    aten.amax.default: "max",
    aten.amin.default: "min",
}
RESHAPES = (aten.view.default, aten._unsafe_view.default, aten.reshape.default)
# Their formulas go by the kernel's one dtype.
UNFUSED = ("nextafter",)


class Engine(enum.Enum):
    elementwise = enum.auto()
    rows = enum.auto()
    reduction = enum.auto()
    matmul = enum.auto()


def value(node: Any) -> Any:
    return node.meta.get("val") if isinstance(node, Node) else node


def arguments_of(node: Node) -> list[Any]:
    return by_position(node.target, node.args, node.kwargs)


def hint(size: Any) -> int:
    return size if isinstance(size, int) else size.node.hint or 0


def is_same_shape(a: Any, b: Any) -> bool:
    return len(a) == len(b) and all(statically_known_true(m == n) for m, n in zip(a, b, strict=True))


def dim_order(x: torch.Tensor) -> list[int]:
    """The slowest first."""
    return sorted(range(x.dim()), key=lambda dim: -hint(x.stride(dim)))


def is_contiguous(x: torch.Tensor) -> bool:
    order = [dim for dim in dim_order(x) if hint(x.size(dim)) > 1]
    return order == sorted(order)


def reduced_dims(node: Node) -> list[int]:
    x, *rest = arguments_of(node)
    rank = value(x).dim()
    return sorted({dim % rank for dim in rest[0]}) if len(rest) > 1 and rest[0] else list(range(rank))


def _is_plain(node: Node) -> bool:
    """Whether all that it touches is on one of our devices, and in a real dtype."""
    result = value(node)
    if not isinstance(node.target, torch._ops.OpOverload) or not isinstance(result, torch.Tensor):
        return False
    tensors = [it for it in map(value, [node, *node.all_input_nodes]) if isinstance(it, torch.Tensor)]
    return (
        result.device.type == "kernelry"
        and node.target.namespace == "aten"
        and not node.target._schema.is_mutable
        and all(
            it.device == result.device and it.dtype in STORED and not it.is_complex() and not it.is_neg()
            for it in tensors
        )
        and not any(isinstance(it, complex) for it in node.args)
    )


def _step(node: Node) -> Step | None:
    result, name = value(node), node.target._opname
    arguments = tree_map(value, arguments_of(node))
    # A float that becomes an integer or an 8-bit float needs the copy's care for its range.
    if name in ("_to_copy", "clone") and (
        result.dtype in FLOATS or not (arguments[0].is_floating_point() or result.is_floating_point())
    ):
        return Step("copy", "S(a)", result.dtype, result.dtype)
    if name not in FORMULAS or name in UNFUSED:
        return None
    numbers = {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}
    return step_of(name, [numbers.get(type(it), it) for it in arguments], result.dtype)


def _is_large_matmul(node: Node) -> bool:
    """Others have kernels of their own, which an epilogue would cost them."""
    if (
        node.target not in (aten.mm.default, aten.addmm.default)
        or node.kwargs
        or value(node).dtype not in FLOATS
    ):
        return False
    (m, k), n = value(node.args[-2]).shape, value(node).size(1)
    rounds = value(node).dtype == torch.float32 and torch.backends.cuda.matmul.fp32_precision == "tf32"
    # Hopper's own kernel gains more on a large product than an epilogue would save.
    if (
        value(node).dtype.itemsize == 2
        and hint(m) * hint(n) >= 1 << 20
        and _C.is_hopper(value(node).device.index)
    ):
        return False
    return hint(m) > 16 and hint(k) % 8 == hint(n) % 8 == 0 and hint(k) > 0 and not rounds


@dataclass(eq=False)
class Group:
    engine: Engine
    # Of the elements that it walks over.
    shape: Any
    # In the graph's order. A node with no step is a reduction or a matmul.
    steps: dict[Node, Step | None] = field(default_factory=dict)

    def operands(self, node: Node) -> list[Any]:
        """Those that the kernel reads for it."""
        step, arguments = self.steps[node], arguments_of(node)
        if step is not None:
            return [arguments[place] for place in step.reads]
        return arguments[:1] if node.target in REDUCTIONS else list(node.args)

    def inputs(self) -> list[Node]:
        found = [it for node in self.steps for it in self.operands(node) if isinstance(it, Node)]
        return [it for it in dict.fromkeys(found) if it not in self.steps]

    def outputs(self) -> list[Node]:
        return [node for node in self.steps if any(user not in self.steps for user in node.users)]

    def is_per_row(self, node: Node) -> bool:
        return self.engine is Engine.rows and not is_same_shape(value(node).shape, self.shape)

    def fits(self) -> bool:
        numbers = sum(not isinstance(value(it), torch.Tensor) for it in self.inputs())
        # A matmul's operand may be read twice.
        tensors = len(self.inputs()) - numbers + len(self.outputs()) + 2 * (self.engine is Engine.matmul)
        return tensors <= MOST_TENSORS and numbers <= MOST_NUMBERS and len(self.steps) <= MOST_NODES

    def takes(self, shape: Any) -> bool:
        row = [*self.shape[:-1], 1]
        return is_same_shape(shape, self.shape) or (self.engine is Engine.rows and is_same_shape(shape, row))


def _merged(a: Group, b: Group, places: dict[Node, int]) -> Group | None:
    """b ends with the new node, which reads from a."""
    engines = {a.engine, b.engine} - {Engine.elementwise}
    wide, other = (b, a) if a.engine is Engine.elementwise else (a, b)
    if len(engines) > 1 or a.engine is b.engine is Engine.matmul or not wide.takes(other.shape):
        return None
    if other.engine is not Engine.elementwise and not is_same_shape(a.shape, b.shape):
        return None
    steps = dict(sorted((a.steps | b.steps).items(), key=lambda item: places[item[0]]))
    group = Group(wide.engine, wide.shape, steps)
    if group.engine is Engine.reduction and len(group.outputs()) > 1:
        return None
    if group.engine is Engine.matmul:
        product = next(node for node, step in steps.items() if step is None)
        if any(it in steps for it in product.args) or not all(is_contiguous(value(node)) for node in steps):
            return None
    return group if group.fits() else None


def _alone(node: Node) -> Group | None:
    if not _is_plain(node):
        return None
    if _is_large_matmul(node):
        return Group(Engine.matmul, value(node).shape, {node: None})
    if node.target in REDUCTIONS:
        x = value(node.args[0])
        if x.dtype not in FLOATS or value(node).dtype not in FLOATS or x.dim() == 0:
            return None
        is_row = reduced_dims(node) == [x.dim() - 1] and value(node).dim() == x.dim() and hint(x.size(-1)) > 1
        return Group(
            Engine.rows if is_row and REDUCTIONS[node.target] in ("sum", "mean") else Engine.reduction,
            x.shape,
            {node: None},
        )
    step = _step(node)
    group = Group(Engine.elementwise, value(node).shape, {node: step})
    # The kernel finds its shape from what it reads.
    reads_all = step is not None and all(
        it in group.operands(node) for it in node.all_input_nodes if isinstance(value(it), torch.Tensor)
    )
    return group if reads_all else None


def _splits_rows(node: Node, group: Group) -> bool:
    """A linear layer's view of its product."""
    if (
        node.target not in RESHAPES
        or group.engine is not Engine.matmul
        or len(group.steps) > 1
        or value(node).dim() < 2
    ):
        return False
    return bool(statically_known_true(value(node).size(-1) == group.shape[-1]))


def find_groups(graph: Graph) -> list[Group]:
    places = {node: place for place, node in enumerate(graph.nodes)}
    growing: dict[Node, Group] = {}
    finished: list[Group] = []

    def finish(group: Group) -> None:
        finished.append(group)
        for member in group.steps:
            del growing[member]

    for node in graph.nodes:
        sources = list(dict.fromkeys(growing[it] for it in node.all_input_nodes if it in growing))
        if len(sources) == 1 and _splits_rows(node, sources[0]):
            dtype = value(node).dtype
            sources[0].steps[node] = Step("view", "a", dtype, dtype)
            sources[0].shape = value(node).shape
            growing[node] = sources[0]
            continue
        if isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable:
            sources = list(dict.fromkeys(growing.values()))
        group = _alone(node)
        for source in sources:
            if merged := group and _merged(source, group, places):
                group = merged
            else:
                finish(source)
        if group is not None:
            growing.update(dict.fromkeys(group.steps, group))
            if group.engine is Engine.reduction:
                finish(group)
    finished += dict.fromkeys(growing.values())
    return [it for it in finished if sum(node.target not in RESHAPES for node in it.steps) > 1]
