"""Registers Python functions as the device's ATen operators.

PyTorch's meta kernel checks each call and describes its results, so a function gives only values.
A call that it refuses goes to the CPU, for PyTorch's result or PyTorch's own error.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch._decomp import decomposition_table

import kernelry as kr

from . import _C
from ._schemas import Op, all_names, by_position, call, find, forms, has_kernel, name_of, operands
from ._sharing import borrowed

Function = TypeVar("Function", bound=Callable[..., Any])

KEY = "PrivateUse1"
MOST_DIMS = 8
_library = torch.library.Library("aten", "IMPL")
_decomposed: set[str] = set()
# These decompositions err for a single sample, and the last gives weights in place of their logsumexp.
_FAULTY = (
    "multi_margin_loss",
    "multilabel_margin_loss_forward",
    "_scaled_dot_product_flash_attention_for_cpu",
)


def add(op: Op, function: Callable[..., Any], key: str = KEY) -> None:
    """After a graph break, torch.compile would go on to trace the function itself."""
    _library.impl(op, torch.compiler.disable(function), key)


class Refusal(Exception):
    """A function's way to say that it does not take this case."""


class _Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype

    def empty(self, device: torch.device | str) -> torch.Tensor:
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device=device)


def _describe(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return _Layout(tuple(value.shape), value.stride(), value.dtype)
    if isinstance(value, list | tuple):
        return tuple(map(_describe, value))
    if isinstance(value, torch.device):
        return torch.device("meta")
    return None if isinstance(value, torch.Generator) else value


def _imagine(description: Any) -> Any:
    if isinstance(description, _Layout):
        return description.empty("meta")
    return list(map(_imagine, description)) if isinstance(description, tuple) else description


@functools.lru_cache(maxsize=4096, typed=True)
def _expected(op: Op, default_dtype: torch.dtype, *arguments: Any) -> Any:
    try:
        return _describe(call(op, _imagine(arguments)))
    except Exception as error:
        raise Refusal(str(error).partition("\n")[0]) from None


def _conform(result: Any, layout: Any, device: torch.device) -> Any:
    if isinstance(result, list | tuple):
        layouts = layout or [None] * len(result)
        return tuple(_conform(it, each, device) for it, each in zip(result, layouts, strict=True))
    tensor = _C.adopt(result) if isinstance(result, kr.Tensor) else result
    if not isinstance(layout, _Layout) or tensor is None:
        return tensor
    if tensor.shape != layout.shape:
        tensor = tensor.reshape(layout.shape)
    if tensor.dtype == layout.dtype and not tensor.is_conj() and tensor.storage_offset() == 0:
        if tensor.stride() == layout.strides:
            return tensor
        if all(
            size == 1 or a == b
            for size, a, b in zip(layout.shape, tensor.stride(), layout.strides, strict=True)
        ):
            return tensor.as_strided(layout.shape, layout.strides)
    return layout.empty(device).copy_(tensor)


def _device_of(arguments: list[Any]) -> torch.device:
    """Numbers and lists of indices may stay on the host."""
    listed = [it for value in arguments for it in (value if isinstance(value, list) else [value])]
    named = (getattr(it, "device", it) for it in listed)
    device = next(
        (it for it in named if isinstance(it, torch.device) and it.type == "kernelry"),
        torch.device("kernelry"),
    )
    for x in arguments:
        if isinstance(x, torch.Tensor) and x.device != device and (x.dim() > 0 or not x.is_cpu):
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but found {device} and {x.device}!"
            )
    return device


class _Running(threading.local):
    """A decomposition may come back to its own operator, by way of a primitive."""

    def __init__(self) -> None:
        self.ops: set[Op] = set()


_running = _Running()


def _compute(op: Op, function: Callable[..., Any], arguments: list[Any], is_described: bool) -> Any:
    device = _device_of(arguments)
    if any(isinstance(it, torch.Tensor) and it.dim() > MOST_DIMS for it in arguments):
        raise Refusal(f"a tensor has more than {MOST_DIMS} dims")
    if op._schema.is_mutable:
        result = function(*arguments)
        if len(op._schema.returns) == 1 and op._schema.returns[0].alias_info:
            return arguments[-1 if op._schema.arguments[-1].is_out else 0]
        return _conform(result, None, device)
    layout = _expected(op, torch.get_default_dtype(), *_describe(arguments)) if is_described else None
    if isinstance(layout, _Layout) and 0 in layout.shape:
        return layout.empty(device)
    result = _conform(function(*arguments), layout, device)
    # A result may be changed in place, so it must not be an input.
    inputs = {_C.allocation_number(it) for it in arguments if isinstance(it, torch.Tensor) and it.is_kernelry}

    def own(tensor: Any) -> Any:
        return (
            tensor.clone()
            if isinstance(tensor, torch.Tensor) and _C.allocation_number(tensor) in inputs
            else tensor
        )

    return tuple(map(own, result)) if isinstance(result, tuple) else own(result)


def register(op: Op, function: Callable[..., Any], *, is_described: bool = True) -> None:
    """The function takes every argument by position."""

    def run(*args: Any, **kwargs: Any) -> Any:
        reason = "it has no kernel there"
        if op not in _running.ops:
            _running.ops.add(op)
            try:
                with torch._C._DisableAutocast(), torch._C.DisableTorchFunction(), borrowed():
                    return _compute(op, function, by_position(op, args, kwargs), is_described)
            except Refusal as refusal:
                reason = str(refusal)
            except kr.Error as error:
                if error.code not in ("invalid_argument", "unsupported_dtype"):
                    kinds = {"out_of_memory": torch.OutOfMemoryError, "index_out_of_range": IndexError}
                    raise kinds.get(error.code, RuntimeError)(str(error)) from None
                reason = str(error)
            finally:
                _running.ops.remove(op)
        return _C.call_on_cpu(op._schema.name, op._schema.overload_name, reason, *args, **kwargs)

    add(op, run)


def kernel(names: str, *, is_described: bool = True) -> Callable[[Function], Function]:
    """Names that this PyTorch lacks are left out. `is_described=False` does without the meta kernel."""

    def decorate(function: Function) -> Function:
        for name in names.split():
            if name in all_names().get(name.partition(".")[0], ()):
                register(find(name), function, is_described=is_described)
        return function

    return decorate


def kernels(table: dict[str, Callable[..., Any]]) -> None:
    for names, function in table.items():
        kernel(names)(function)


def _lacks_kernel(name: str) -> bool:
    own = (KEY, "CompositeImplicitAutograd", "CompositeExplicitAutograd")
    return not any(has_kernel(name, key) for key in own) and (
        has_kernel(name, "CPU") or has_kernel(name, "CUDA")
    )


def _takes_decomposition(op: Any) -> bool:
    if (
        not isinstance(op, torch._ops.OpOverload)
        or op.namespace != "aten"
        or name_of(op) not in all_names().get(op._opname, ())
    ):
        return False
    draws = any(it.name == "generator" for it in op._schema.arguments)
    return _lacks_kernel(name_of(op)) and not (
        op.is_view or op._schema.is_mutable or draws or op._opname in _FAULTY
    )


def _decomposing(op: Op) -> Callable[..., Any]:
    decomposition = decomposition_table[op]
    named = [it.name for it in op._schema.arguments if it.kwarg_only]

    def decompose(*arguments: Any) -> Any:
        split = len(arguments) - len(named)
        result = decomposition(*arguments[:split], **dict(zip(named, arguments[split:], strict=True)))
        if result is NotImplemented:
            raise Refusal("PyTorch's decomposition does not take this case")
        return result

    return decompose


def _writing(functional: Op, form: Op) -> Callable[..., Any]:
    """The form that works in place or into `out`, by a copy."""
    count = len(operands(form))

    def write(*args: Any, **kwargs: Any) -> Any:
        arguments = by_position(form, args, kwargs)
        if (
            form._opname in ("sum", "nansum", "mean", "prod", "cumsum", "cumprod")
            and arguments[count - 1] is None
        ):
            # These compute in the dtype of `out`.
            arguments[count - 1] = arguments[count].dtype
        results = call(functional, arguments[:count])
        targets = arguments[count:] or arguments[:1]
        for target, result in zip(targets, results if isinstance(results, tuple) else [results], strict=True):
            if not torch.can_cast(result.dtype, target.dtype):
                raise RuntimeError(
                    f"result type {result.dtype} can't be cast to the output type {target.dtype}"
                )
            if target.shape != result.shape and len(arguments) == count:
                raise RuntimeError(f"the result has shape {result.shape}, and self has {target.shape}")
            target.resize_(result.shape).copy_(result)
        return targets[0] if len(targets) == 1 else tuple(targets)

    return write


def complete_anyway(functional: str, form: str) -> None:
    """For a form that PyTorch's own code refuses on this device."""
    add(find(form), _writing(find(functional), find(form)))


def complete() -> None:
    """Gives PyTorch's decompositions to the operators that have no kernel, and then each its other forms."""
    for op in decomposition_table:
        if _takes_decomposition(op):
            _decomposed.add(name_of(op))
            register(op, _decomposing(op))
    for name in [name for names in all_names().values() for name in names if has_kernel(name, KEY)]:
        for form in () if find(name)._schema.is_mutable else forms(find(name)):
            if _lacks_kernel(name_of(form)):
                add(form, _writing(find(name), form))
                _decomposed.update([name_of(form)] * (name in _decomposed))


def coverage() -> dict[str, str]:
    """How each ATen overload runs: "kernel", "decomposed" into others by PyTorch, or on the "cpu"."""
    ways = {}
    for name in (name for names in all_names().values() for name in names):
        if has_kernel(name, KEY) and name not in _decomposed:
            ways[name] = "kernel"
        else:
            ways[name] = "cpu" if _lacks_kernel(name) else "decomposed"
    return ways
