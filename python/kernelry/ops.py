"""The operators, made from the library's declarations. The build writes their stub, ops.pyi."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._core import functions

__all__ = sorted(functions)
globals().update(functions)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Any]: ...
