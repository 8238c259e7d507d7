"""Registers the table of formulas. C++ runs each call, and asks here for the kernel of each set of dtypes."""

import functools
from typing import Any

import torch

from .. import _C
from .._formulas import FORMULAS, ONLY_IN_PLACE
from .._schemas import Op, all_names, call, find, forms, has_kernel, name_of, operands
from .._steps import HELPERS, LETTERS, STORED, is_inexact, step_of, widened


def _stand_in(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    return torch.ones((1,) * min(value.dim(), 1), dtype=value.dtype, device="cpu")


def _plan(name: str, functional: Op, op: Op, arguments: list[Any]) -> _C.PointwisePlan | None:
    with torch._C._DisableAutocast(), torch._C.DisableTorchFunction():
        # The CPU gives the result's dtype, or PyTorch's own error.
        small = list(map(_stand_in, arguments))
        count = len(operands(op))
        result = call(functional, small[:count]).dtype
        if len(small) > count:
            small[-1].resize_(0)
        stored = call(op, small).dtype
        step = step_of(name, arguments[:count], result)
    if step is None or stored not in STORED:
        return None
    uses = [_C.Use.unread] * len(arguments)
    inputs, numbers, passed = [], [], []
    for place in step.reads:
        value, letter = arguments[place], LETTERS[place]
        passed.append(letter)
        if isinstance(value, torch.Tensor) and not (value.is_cpu and value.dim() == 0):
            uses[place] = _C.Use.tensor
            inputs.append(f"{STORED[value.dtype]} {letter}")
        elif step.compute.is_complex:
            uses[place] = _C.Use.complex
            numbers += [f"{STORED[step.compute.to_real()]} {letter}_{part}" for part in ("re", "im")]
            passed[-1] = f"{STORED[step.compute]}({letter}_re, {letter}_im)"
        else:
            uses[place] = _C.Use.real if is_inexact(step.compute) else _C.Use.integer
            numbers.append(f"{widened(step.compute) if is_inexact(step.compute) else 'i64'} {letter}")
    parts = {
        "name": name.strip("_"),
        "source": HELPERS + step.helper("step"),
        "inputs": ", ".join(inputs),
        "numbers": ", ".join(numbers),
        "outputs": f"{STORED[stored]} y",
        "body": f"y = step({', '.join(passed)})",
    }
    return _C.PointwisePlan(_C.Generated("elementwise", step.compute, parts), stored, uses)


for base in FORMULAS:
    for functional in map(find, all_names()[base]):
        if functional._schema.is_mutable:
            continue
        for op in (functional, *forms(functional)):
            is_in_place = op is not functional and len(operands(op)) == len(op._schema.arguments)
            if not has_kernel(name_of(op), "CompositeImplicitAutograd") and (
                is_in_place or base not in ONLY_IN_PLACE
            ):
                _C.add_pointwise(
                    name_of(op), torch.compiler.disable(functools.partial(_plan, base, functional, op))
                )
    for name in (*all_names().get(f"_foreach_{base}", ()), *all_names().get(f"_foreach_{base}_", ())):
        _C.add_foreach(name)
