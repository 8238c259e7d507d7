"""One pointwise call as a helper of the dialect, with the dtypes that PyTorch gives it."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ._formulas import FORMULAS

LETTERS = "abcdef"
STORED = {
    torch.bool: "bool",
    torch.uint8: "u8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.uint16: "u16",
    torch.int32: "i32",
    torch.uint32: "u32",
    torch.int64: "i64",
    torch.uint64: "u64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
    torch.complex64: "c32",
    torch.complex128: "c64",
    torch.float8_e4m3fn: "f8e4m3",
    torch.float8_e5m2: "f8e5m2",
}


def kernel_source(name: str) -> str:
    return (Path(__file__).parent / "kernels" / name).read_text()


HELPERS = kernel_source("special.kr")


def widened(dtype: torch.dtype) -> str:
    """The type that arithmetic on the dtype has."""
    if dtype.itemsize >= 4:
        return STORED[dtype]
    return "f32" if dtype.is_floating_point else "u32" if STORED[dtype][0] == "u" else "i32"


def is_inexact(dtype: torch.dtype) -> bool:
    return bool(dtype.is_floating_point or dtype.is_complex)


def declared(dtypes: Iterable[torch.dtype], names: Iterable[str]) -> str:
    """An engine's list of operands."""
    return ", ".join(f"{STORED[dtype]} {name}" for dtype, name in zip(dtypes, names, strict=False))


@dataclass(frozen=True)
class Step:
    name: str
    expression: str
    compute: torch.dtype
    result: torch.dtype

    @functools.cached_property
    def reads(self) -> list[int]:
        """The places of the arguments that it needs."""
        return [i for i, letter in enumerate(LETTERS) if re.search(rf"\b{letter}\b", self.expression)]

    def helper(self, name: str) -> str:
        # Arithmetic keeps a number's extra digits, but a comparison must not see them.
        rounds = self.result == torch.bool or not is_inexact(self.compute)
        letters = [LETTERS[i] for i in self.reads]
        converted = "".join(f"const V {it} = V({'S' if rounds else ''}({it}_)); " for it in letters)
        result = widened(self.result) if is_inexact(self.result) else STORED[self.result]
        return (
            f"auto {name}({', '.join(f'auto {it}_' for it in letters)}) {{ "
            f"typedef {STORED[self.compute]} S; typedef {widened(self.compute)} V; {converted}"
            f"return {result}({self.expression}); }}\n"
        )


def _common_dtype(operands: Sequence[Any]) -> torch.dtype:
    """By PyTorch's rule: tensors with dims count most, and numbers least."""
    tensors = [it for it in operands if isinstance(it, torch.Tensor)]
    leader = max(tensors, key=lambda it: it.dim() > 0)
    for operand in operands:
        if isinstance(operand, torch.Tensor | int | float | complex):
            leader = torch.empty(
                (0,) * min(leader.dim(), 1), dtype=torch.result_type(leader, operand), device="meta"
            )
    return leader.dtype


def step_of(name: str, arguments: Sequence[Any], result: torch.dtype) -> Step | None:
    """None if the table has nothing for these dtypes."""
    dtypes = [result, *(it.dtype for it in arguments if isinstance(it, torch.Tensor))]
    if any(dtype not in STORED for dtype in dtypes):
        return None
    compute = result
    if (
        result == torch.bool
        and name not in ("fill", "masked_fill", "where")
        or any(it.is_complex for it in dtypes)
    ):
        compute = torch.promote_types(result, _common_dtype(arguments))
    formula = FORMULAS[name]
    expression = formula.complex if compute.is_complex else formula.real
    if not is_inexact(compute):
        expression = formula.integer or expression
    if expression is None:
        return None
    return Step(name, expression if isinstance(expression, str) else expression(*arguments), compute, result)
