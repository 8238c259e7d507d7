"""The operators, made from the library's declarations. The build writes their stub, ops.pyi."""

from ._core import functions

__all__ = sorted(functions)
globals().update(functions)
