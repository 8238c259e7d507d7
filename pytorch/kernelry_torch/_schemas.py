"""ATen's operators, and how their forms belong together."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import torch

Op: TypeAlias = torch._ops.OpOverload


def find(name: str) -> Op:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def name_of(op: Op) -> str:
    return str(op.name().removeprefix("aten::"))


def has_kernel(name: str, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", key))


@functools.cache
def all_names() -> dict[str, list[str]]:
    """The overloads that the dispatcher has, by the part before the dot."""
    names: dict[str, list[str]] = {}
    for name in sorted(torch._C._dispatch_get_all_op_names()):
        space, _, own = name.partition("::")
        if space == "aten":
            names.setdefault(own.partition(".")[0], []).append(own)
    return names


def in_place_name(base: str) -> str:
    return f"__i{base[2:]}" if base.startswith("__") else f"{base}_"


def operands(op: Op) -> list[Any]:
    """Its arguments but for the outputs."""
    return [argument for argument in op._schema.arguments if not argument.is_out]


def forms(functional: Op) -> Iterator[Op]:
    """The overloads that do the same in place, or into `out`."""
    base = name_of(functional).partition(".")[0]
    types = [str(it.type) for it in operands(functional)]
    for name in all_names()[base] + all_names().get(in_place_name(base), []):
        other = find(name)
        if (
            other is not functional
            and other._schema.is_mutable
            and [str(it.type) for it in operands(other)] == types
        ):
            yield other


def _default(argument: Any) -> Any:
    """The schema has an enum's default as a number."""
    enums = {"dtype": torch.int64, "memory_format": torch.contiguous_format}
    return None if argument.default_value is None else enums.get(argument.name, argument.default_value)


def by_position(op: Op, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    """Every argument, with the defaults filled in."""
    rest = op._schema.arguments[len(args) :]
    return [*args, *(kwargs[it.name] if it.name in kwargs else _default(it) for it in rest)]


def call(op: Op, arguments: Sequence[Any]) -> Any:
    """The inverse of by_position."""
    pairs = list(zip(op._schema.arguments, arguments, strict=False))
    return op(
        *(value for it, value in pairs if not it.kwarg_only),
        **{it.name: value for it, value in pairs if it.kwarg_only},
    )
