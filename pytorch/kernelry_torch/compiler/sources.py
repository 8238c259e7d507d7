"""A group as source for one of the engines."""

import math
from string import Template
from typing import Any

import torch
from torch.fx import Node

from .. import _C
from .._steps import HELPERS, STORED, declared, kernel_source, widened
from .groups import FLOATS, REDUCTIONS, Group, hint, value

REDUCTION = Template("""
Total identity() { return Total($start); }
Total lift($tensors $numbers index_t position) { $steps return Total($term); }
Total combine(Total a, Total b) { return Total($combined); }
void finish(out auto y, $numbers Total all, index_t count) { y = $finished; }""")
MATMUL = Template("""
kernel $name(in strided T a[], in strided T b[], $parameters, GEMM_PARAMETERS) {
  multiply(a, b, strides[0], strides[1], plan, [&](index_t row, index_t column, auto sums) {
    $runs
    for (constexpr i32 i = 0; i < length(sums); ++i) { $steps }
    $stores
  });
}""")


def _literal(number: float) -> str:
    if isinstance(number, int):
        return f"i64({number % 2**64}ul)" if abs(number) >= 2**31 else str(int(number))
    return "NAN" if math.isnan(number) else repr(number).replace("inf", "INFINITY")


class Source:
    """`tensors`, `numbers` and `outputs` are the nodes that the function takes, in its order."""

    def __init__(self, group: Group) -> None:
        self._group = group
        inputs = group.inputs()
        self.tensors = [it for it in inputs if isinstance(value(it), torch.Tensor)]
        self.numbers = [it for it in inputs if it not in self.tensors]
        self.outputs = group.outputs()
        # Names that do not depend on the graph's let equal groups share a kernel.
        self._names = {node: f"v{i}" for i, node in enumerate([*inputs, *group.steps])}
        dtypes = [step.compute if step else value(node).dtype for node, step in group.steps.items()]
        self._dtype = max(dtypes, key=lambda it: (it in FLOATS, it.itemsize))
        labels = [step.name if step else node.target._opname for node, step in group.steps.items()]
        self._parts = {
            "name": "_".join(["fused", *(it.strip("_") for it in dict.fromkeys(labels))][:8]),
            "source": HELPERS
            + "".join(step.helper(f"{self._names[node]}_of") for node, step in group.steps.items() if step),
            "numbers": ", ".join(f"{self._number_type(it)} {self._names[it]}" for it in self.numbers),
        }
        getattr(self, f"_write_{group.engine.name}")()

    def key(self) -> tuple[Any, ...]:
        return self._group.engine, self._dtype, *self._parts.items()

    def function(self) -> _C.Generated:
        return _C.Generated(self._group.engine.name, self._dtype, self._parts)

    def _number_type(self, node: Node) -> str:
        if isinstance(value(node), int | torch.SymInt | torch.SymBool):
            return "i64"
        return "f64" if self._dtype == torch.float64 else "f32"

    def _list(self, nodes: list[Node], suffix: str = "") -> str:
        return declared((value(it).dtype for it in nodes), (self._names[it] + suffix for it in nodes))

    def _define(self, node: Node) -> str:
        step, name = self._group.steps[node], self._names[node]
        assert step is not None

        def spelled(operand: Any) -> str:
            if isinstance(operand, Node):
                return self._names[operand]
            is_typed = isinstance(operand, float) and step.compute.is_floating_point
            return f"{widened(step.compute)}({_literal(operand)})" if is_typed else _literal(operand)

        return f"const auto {name} = {name}_of({', '.join(map(spelled, self._group.operands(node)))});\n"

    def _define_all(self) -> str:
        return "".join(self._define(node) for node, step in self._group.steps.items() if step)

    def _each(self, text: str, nodes: list[Node]) -> str:
        """The text for each node, with its name in place of #."""
        return "".join(text.replace("#", self._names[it]) for it in nodes)

    def _write_elementwise(self) -> None:
        body = self._define_all() + self._each("#_out = #;", self.outputs)
        self._parts |= {
            "inputs": self._list(self.tensors),
            "outputs": self._list(self.outputs, "_out"),
            "body": body,
        }

    def _write_reduction(self) -> None:
        (node,) = self.outputs
        rule = REDUCTIONS[node.target]
        self._parts["source"] += REDUCTION.substitute(
            start={"max": "-INFINITY", "min": "INFINITY"}.get(rule, "0"),
            tensors=self._each("auto #, ", self.tensors),
            numbers=self._each("auto #, ", self.numbers),
            steps=self._define_all(),
            term=self._names[node.args[0]],
            combined=f"{rule}(a.total, b.total)" if rule in ("max", "min") else "a.total + b.total",
            finished="all.total / count" if rule == "mean" else "all.total",
        )
        self._parts |= {
            "inputs": self._list(self.tensors),
            "outputs": f"{STORED[value(node).dtype]} y",
            "state": "total",
        }

    def _write_rows(self) -> None:
        group = self._group
        per_row = [it for it in self.tensors if hint(value(it).size(-1) if value(it).dim() else 1) == 1]
        vectors = [
            it for it in self.tensors if it not in per_row and value(it).dim() < min(2, len(group.shape))
        ]
        full = [it for it in self.tensors if it not in per_row + vectors]
        weights = vectors if full else []
        full = full or vectors
        row_outputs = [it for it in self.outputs if group.is_per_row(it)]
        outputs = [it for it in self.outputs if it not in row_outputs]
        self.tensors, self.outputs = full + weights + per_row, outputs + row_outputs
        self.row_input_count = len(per_row)

        # Each pass works out all of an element's values so far, and the compiler drops those unused.
        element = self._each("const auto # = e.#;", full + weights)
        body = self._each("const auto # = row.#;", per_row + self.numbers)
        for node, step in group.steps.items():
            if step is None:
                total = (
                    f"row_sum(row, [&](Element e) {{ {element} return real({self._names[node.args[0]]}); }})"
                )
                total += " / row.length" * (REDUCTIONS[node.target] == "mean")
                body += f"const real {self._names[node]} = {total};\n"
            elif group.is_per_row(node):
                body += self._define(node)
            else:
                element += self._define(node)
        body += self._each("row.#_out = #;", row_outputs)
        if outputs:
            element += self._each("e.#_out = #;", outputs)
            body += f"store(row, [&](inout Element e) {{ {element} }});"
        self._parts["source"] += f"void {self._parts['name']}(inout Row row) {{ {body} }}"
        self._parts |= {
            "inputs": self._list(full),
            "weights": self._list(weights),
            "row_inputs": self._list(per_row),
            "outputs": self._list(outputs, "_out"),
            "row_outputs": self._list(row_outputs, "_out"),
        }

    def _write_matmul(self) -> None:
        group, names = self._group, self._names
        product = next(node for node, step in group.steps.items() if step is None)
        *bias, a, b = product.args
        read = bias + [it for node in group.steps if node is not product for it in group.operands(node)]
        others = [it for it in self.tensors if it in read]
        self.tensors, self._dtype = [a, b, *others], value(product).dtype
        self.product = product
        parameters = [
            *(f"in strided {STORED[value(it).dtype]} {names[it]}_in[]" for it in others),
            *(f"out {STORED[value(it).dtype]} {names[it]}_all[]" for it in self.outputs),
            f"Strides strides[{len(self.tensors)}]",
            *([self._parts["numbers"]] if self.numbers else []),
        ]
        reads = "".join(
            f"const auto {names[it]} = {names[it]}_in[at(strides[{2 + i}], row, column + i)];\n"
            for i, it in enumerate(others)
        )
        total = f"const auto {names[product]} = sums[i]{self._each(' + #', bias)};"
        self._parts["source"] += kernel_source("epilogue.kr") + MATMUL.substitute(
            name=self._parts["name"],
            parameters=", ".join(parameters),
            runs=self._each("typeof(#_all[0]) #_run[length(sums)];", self.outputs),
            steps=reads + total + self._define_all() + self._each("#_run[i] = #;", self.outputs),
            stores=self._each("store_pack(#_all, row * plan.n + column, #_run);", self.outputs),
        )
