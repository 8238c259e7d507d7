"""Operators from outside the library: loading plugins, and finding operators by name."""

import contextlib
import importlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _core


class Operator:
    """An operator from a plugin or from @kr.operator. It is called as a built-in one is."""

    def __init__(self, name: str, *, plugin: Path | None = None, module: str | None = None) -> None:
        self._function = _core.make_function(name)
        self._origin = (plugin, module)
        self.__name__ = name
        self.__doc__ = self._function.__doc__
        # It cannot read a default such as infinity.
        with contextlib.suppress(ValueError):
            self.__signature__ = inspect.signature(self._function)

    def __call__(self, *inputs: Any, **attributes: Any) -> Any:
        return self._function(*inputs, **attributes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.__name__, *self._origin)

    def __repr__(self) -> str:
        return f"<operator {self.__name__}>"


known: dict[str, Operator] = {}


def _restore(name: str, plugin: Path | None, module: str | None) -> Callable[..., Any]:
    """Another process may have to declare it first."""
    if name not in _names():
        if plugin is not None:
            load_plugin(plugin)
        if module is not None:
            importlib.import_module(module)
    return find_operator(name)


def _names() -> set[str]:
    return {declaration["name"] for declaration in _core.operators()}


def find_operator(name: str) -> Callable[..., Any]:
    """The operator of that name, built in or not, as a function."""
    if name in _core.functions:
        return _core.functions[name]
    if name not in known:
        known[name] = Operator(name)
    return known[name]


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Adds the operators and kernels of a shared library to this process. Loading it again does nothing."""
    before = _names()
    _core.load_plugin(path)
    for name in _names() - before:
        known.setdefault(name, Operator(name, plugin=Path(path).absolute()))


def cmake_dir() -> str:
    """The folder to give CMake as Kernelry_DIR, to build a plugin for this package."""
    return str(Path(__file__).parent / "lib" / "cmake" / "Kernelry")
