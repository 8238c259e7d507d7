"""@kr.operator: a function's signature and docstring as an operator's declaration."""

import inspect
import types
import typing
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal, TypeVar

from . import _core, _registry
from ._core import Device, Tensor
from ._dtypes import DType, DTypeLike

Function = TypeVar("Function", bound=Callable[..., Any])

_ATTRIBUTE_TYPES = {
    bool: "bool",
    int: "integer",
    float: "number",
    str: "choice",
    DType: "dtype",
    Device: "device",
}


class PythonOperator(_registry.Operator):
    """What @kr.operator gives. The decorated function is its variant named "portable"."""

    def __init__(self, declaration: dict[str, Any], function: Callable[..., Any]) -> None:
        self._variants = _core.declare(declaration, function)
        super().__init__(declaration["name"], module=function.__module__)
        self.__doc__ = function.__doc__
        self.__module__ = function.__module__
        self.__signature__ = _with_out(inspect.signature(function))

    def variant(
        self,
        name: str,
        *,
        kind: Literal["vendor", "cpu", "cpu_kernel", "native", "portable"] | None = None,
        when: Callable[..., object] | None = None,
        on_request: bool = False,
    ) -> Callable[[Function], Function]:
        """Adds a function of the same parameters, which runs in place of the portable one where it fits.

        `when` takes those parameters too. The kind is "native", or "cpu" for a variant of that name. One
        that is `on_request` runs only if the tuner or a kr.Choose names it.
        """

        def add(function: Function) -> Function:
            self._variants.add(
                name, kind or ("cpu" if name == "cpu" else "native"), function, when, on_request
            )
            return function

        return add


def _with_out(signature: inspect.Signature) -> inspect.Signature:
    parameters = [
        each if each.kind == each.KEYWORD_ONLY else each.replace(kind=each.POSITIONAL_ONLY)
        for each in signature.parameters.values()
    ]
    out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
    return signature.replace(parameters=[*parameters, out])


def _without_none(hint: Any) -> Any:
    if typing.get_origin(hint) not in (typing.Union, types.UnionType):
        return hint
    others = [each for each in typing.get_args(hint) if each is not type(None)]
    return others[0] if len(others) == 1 else hint


def _is_sequence_of(item: type, hint: Any) -> bool:
    is_sequence = typing.get_origin(hint) in (list, tuple, Sequence)
    return is_sequence and set(typing.get_args(hint)) - {...} == {item}


def _input(parameter: inspect.Parameter, hint: Any) -> dict[str, Any]:
    hint, kind = _without_none(hint), "data"
    if typing.get_origin(hint) is Annotated:
        hint, kind = _without_none(typing.get_args(hint)[0]), typing.get_args(hint)[1]
    is_list = _is_sequence_of(Tensor, hint)
    if hint is not Tensor and not is_list:
        raise TypeError(f"annotate {parameter.name} as kr.Tensor, or put it after `*` if it is an attribute")
    is_optional = parameter.default is not parameter.empty
    if is_optional and (is_list or parameter.default is not None):
        raise TypeError(f"{parameter.name} cannot have that default: an optional tensor's is None")
    return {"name": parameter.name, "kind": kind, "optional": is_optional, "list": is_list}


def _attribute(parameter: inspect.Parameter, hint: Any) -> dict[str, Any]:
    hint = _without_none(hint)
    choices = list(typing.get_args(hint)) if typing.get_origin(hint) is Literal else []
    if choices and all(isinstance(choice, str) for choice in choices):
        hint = str
    type_name = "integers" if _is_sequence_of(int, hint) else _ATTRIBUTE_TYPES.get(hint)
    if type_name is None:
        raise TypeError(
            f"annotate {parameter.name} as bool, int, float, str, a Literal of strings, Sequence[int],"
            " kr.DType or kr.Device"
        )
    is_required = parameter.default is parameter.empty
    default = None if is_required else parameter.default
    return {
        "name": parameter.name,
        "type": type_name,
        "required": is_required,
        "default": default,
        "choices": choices,
    }


def _results(hint: Any, names: Sequence[str] | None) -> list[str]:
    parts = typing.get_args(hint) if typing.get_origin(hint) is tuple else ()
    if hint is not Tensor and (len(parts) < 2 or set(parts) != {Tensor}):
        raise TypeError("annotate the result as kr.Tensor, or as a tuple of two or more")
    usual = [f"y{i}" for i in range(len(parts))] or ["y"]
    if names is not None and len(names) != len(usual):
        raise TypeError(f"it returns {len(usual)} results, and names {len(names)}")
    return usual if names is None else list(names)


def _parameters(function: Callable[..., Any], hints: dict[str, Any]) -> dict[str, Any]:
    inputs, attributes = [], []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise TypeError(f"it cannot take {parameter}: name each parameter")
        if parameter.name == "out":
            raise TypeError("leave `out` out of the parameters: each operator has it, and kr.output gives it")
        if parameter.kind == parameter.KEYWORD_ONLY:
            attributes.append(_attribute(parameter, hints.get(parameter.name)))
        else:
            inputs.append(_input(parameter, hints.get(parameter.name)))
    if any(each["list"] for each in inputs[:-1]) or (inputs and inputs[0]["optional"]):
        raise TypeError("only the last input may be a list, and the first cannot be optional")
    return {"inputs": inputs, "attributes": attributes}


def operator(
    name: str,
    *,
    dtypes: Iterable[DTypeLike] = ("f16", "bf16", "f32", "f64"),
    results: Sequence[str] | None = None,
) -> Callable[[Callable[..., Any]], PythonOperator]:
    """Declares the decorated function as an operator, such as "mylib.axpy".

    Its positional parameters are the input tensors, and its keyword-only ones the attributes. `dtypes`
    are those that the inputs may have, and `results` names what it returns.
    """
    if not isinstance(name, str):
        raise TypeError('kr.operator takes a name: write @kr.operator("mylib.name")')

    def declare(function: Callable[..., Any]) -> PythonOperator:
        hints = typing.get_type_hints(function, include_extras=True)
        try:
            declaration = {
                "name": name,
                "family": name.rpartition(".")[0] or function.__module__,
                "help": " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split()),
                "dtypes": [dtypes] if isinstance(dtypes, str) else list(dtypes),
                **_parameters(function, hints),
                "results": _results(hints.get("return"), results),
            }
            if not declaration["dtypes"]:
                raise TypeError("it needs a dtype")
            declared = PythonOperator(declaration, function)
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None
        _registry.known[name] = declared
        return declared

    return declare
