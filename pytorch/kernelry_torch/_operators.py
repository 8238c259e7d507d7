"""Kernelry's operators, built in or not, as PyTorch's."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

import kernelry as kr

from . import _C
from ._sharing import borrowed

_SCHEMA_TYPES = {
    "bool": "bool",
    "integer": "SymInt",
    "number": "float",
    "choice": "str",
    "integers": "SymInt[]",
    "dtype": "ScalarType",
}


def _schema(declaration: dict[str, Any]) -> str:
    if declaration["in_place"]:
        raise TypeError(
            f"{declaration['name']} works in place, which a PyTorch operator with a backward cannot"
        )
    inputs = [
        f"Tensor{'[]' if it['list'] else '?' if it['optional'] else ''} {it['name']}"
        for it in declaration["inputs"]
    ]
    # An attribute that is None takes the operator's own default.
    attributes = [f"{_SCHEMA_TYPES[it['type']]}? {it['name']}=None" for it in declaration["attributes"]]
    results = ", ".join(["Tensor"] * len(declaration["results"]))
    return f"({', '.join(inputs + ['*'] * bool(attributes) + attributes)}) -> ({results})"


def _to_torch(tensor: kr.Tensor, like: Tensor) -> Tensor:
    return _C.adopt(tensor) if like.device.type == "kernelry" else torch.from_dlpack(tensor)


def _like_first(*inputs: Any, **attributes: Any) -> Tensor:
    return torch.empty_like(inputs[0])


def as_torch_operator(
    operator: Callable[..., Any],
    backward: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
    like: Callable[..., Any] = _like_first,
) -> Callable[..., Any]:
    """Makes it an operator of PyTorch's, for this device and the CPU, that autograd and torch.compile take.

    `backward` takes a gradient for each result, then the operator's inputs and attributes, and gives the
    gradients of the first inputs. `like` takes what the operator does, and gives empty tensors like its
    results. By default the result is like the first input.
    """
    declarations = {it["name"]: it for it in kr.operators()}
    if getattr(operator, "__name__", None) not in declarations:
        raise TypeError(
            f"as_torch_operator takes an operator of Kernelry's, such as @kr.operator makes, not {operator!r}"
        )
    declaration = declarations[operator.__name__]
    space, _, own = operator.__name__.rpartition(".")
    count = len(declaration["results"])

    def run(*inputs: Any, **attributes: Any) -> Any:
        first = next(it for it in torch.utils._pytree.tree_leaves(inputs) if it is not None)
        with borrowed():
            results = operator(*tree_map_only(Tensor, Tensor.detach, inputs), **attributes)
        return tree_map_only(kr.Tensor, lambda it: _to_torch(it, first), results)

    name = name or f"{space.replace('.', '_') or 'kernelry'}::{own}"
    made = torch.library.custom_op(name, run, mutates_args=(), schema=_schema(declaration))
    made.register_fake(like)
    if backward is not None:
        is_declared = getattr(backward, "__name__", None) in declarations

        def like_inputs(*inputs: Any, **attributes: Any) -> Any:
            wanted = len(declarations[backward.__name__]["results"])
            gradients = tuple(map(torch.empty_like, inputs[count : count + wanted]))
            return gradients[0] if wanted == 1 else gradients

        _add_backward(made, as_torch_operator(backward, like=like_inputs) if is_declared else backward)

    def call(*inputs: Any, **attributes: Any) -> Any:
        return made(*inputs, *[None] * (len(declaration["inputs"]) - len(inputs)), **attributes)

    call.__name__, call.__doc__ = own, operator.__doc__
    return call


def _add_backward(made: Any, backward: Callable[..., Any]) -> None:
    def remember(ctx: Any, inputs: tuple[Any, ...], output: Any, keyword_only_inputs: Any = None) -> None:
        leaves, ctx.structure = torch.utils._pytree.tree_flatten(inputs)
        ctx.save_for_backward(*leaves)
        ctx.attributes = {key: it for key, it in (keyword_only_inputs or {}).items() if it is not None}

    def differentiate(ctx: Any, *gradients: Tensor) -> tuple[Any, ...]:
        inputs = torch.utils._pytree.tree_unflatten(ctx.saved_tensors, ctx.structure)
        found = backward(*gradients, *inputs, **ctx.attributes)
        found = found if isinstance(found, tuple) else (found,)
        return (*found, *[None] * (len(inputs) - len(found)))

    made.register_autograd(differentiate, setup_context=remember)
