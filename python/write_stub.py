"""Writes the type stub of kernelry.ops from the declarations: write_stub.py EXTENSION OUTPUT."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

HEADER = """\
from collections.abc import Sequence

from ._arrays import TensorLike
from ._core import Device, Tensor
from ._dtypes import DTypeLike
"""

ATTRIBUTE_TYPES = {
    "bool": "bool",
    "integer": "int",
    "number": "float",
    "choice": "str",
    "integers": "int | Sequence[int]",
    "dtype": "DTypeLike",
    "device": "Device | str",
}


def parameter(name: str, annotation: str, required: bool, default: object = None) -> str:
    if required:
        return f"{name}: {annotation}"
    return f"{name}: {annotation}{' | None' if default is None else ''} = {default!r}"


def definition(name: str, operator: dict[str, Any], doc: str) -> str:
    # Only the last inputs can be left out. An optional one before a required one may be None.
    required = max((i + 1 for i, each in enumerate(operator["inputs"]) if not each["optional"]), default=0)
    inputs = [
        parameter(
            each["name"],
            "Sequence[TensorLike]"
            if each["list"]
            else "TensorLike" + " | None" * (each["optional"] and i < required),
            i < required,
        )
        for i, each in enumerate(operator["inputs"])
    ]
    keywords = [
        parameter(
            each["name"],
            ATTRIBUTE_TYPES[each["type"]] + (" | Tensor" if each["varying"] else ""),
            each["required"],
            each["default"],
        )
        for each in operator["attributes"]
    ]
    count = len(operator["results"])
    if not operator["in_place"]:
        keywords.append(
            parameter("out", "TensorLike" if count == 1 else "Sequence[TensorLike | None]", False)
        )
    parameters = [*inputs, *(["/"] if inputs else []), *(["*"] if keywords else []), *keywords]
    result = "Tensor" if count == 1 else f"tuple[{', '.join(['Tensor'] * count)}]"
    return f"def {name}({', '.join(parameters)}) -> {result}:\n    {doc!r}\n"


def main(extension: str, output: str) -> None:
    # The package itself needs NumPy, which a build does not have.
    spec = importlib.util.spec_from_file_location("_core", extension)
    assert spec is not None
    core = importlib.util.module_from_spec(spec)
    assert spec.loader is not None
    spec.loader.exec_module(core)
    definitions = [
        definition(name, operator, core.functions[name].__doc__)
        for operator in core.operators()
        for name in [operator["name"], *operator["aliases"]]
    ]
    Path(output).write_text("\n".join([HEADER, f"__all__ = {sorted(core.functions)}\n", *definitions]))


if __name__ == "__main__":
    main(*sys.argv[1:])
