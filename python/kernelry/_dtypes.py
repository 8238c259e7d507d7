import functools
from typing import Any, Protocol, TypeAlias

import numpy as np

from . import _core
from ._error import Error


@functools.total_ordering
class DType:
    """A tensor's dtype. It equals its name and prints as it, and NumPy takes it for the same dtype.

    It is no str, since NumPy has other meanings for "f16", "i8" and "u8".
    """

    __module__ = "kernelry"

    def __init__(self, name: str, kind: str, itemsize: int, array_name: str, in_numpy: bool) -> None:
        self.name = name
        self.kind = kind
        self.itemsize = itemsize
        self._array_name = array_name
        self.in_numpy = in_numpy

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's, which has bf16 and the 8-bit floats only once ml_dtypes is imported."""
        return np.dtype(self._array_name)

    def __eq__(self, other: Any) -> bool:
        if isinstance(other, str):
            return self.name == other
        try:
            return _core.dtype(other) is self
        except (TypeError, Error):
            return NotImplemented

    def __lt__(self, other: "str | DType") -> bool:
        return self.name < str(other)

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return repr(self.name)

    def __format__(self, spec: str) -> str:
        return format(self.name, spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return _core.dtype, (self.name,)

    def __add__(self, other: str) -> str:
        return self.name + other

    def __radd__(self, other: str) -> str:
        return other + self.name

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, index: int | slice) -> str:
        return self.name[index]

    def __contains__(self, part: str) -> bool:
        return part in self.name

    def __getattr__(self, method: str) -> Any:
        """The methods of its name, such as startswith."""
        if method.startswith("_"):
            raise AttributeError(method)
        return getattr(self.name, method)


class _HasItemSize(Protocol):
    @property
    def itemsize(self) -> int: ...


DTypeLike: TypeAlias = str | type[np.generic] | _HasItemSize

BY_ARRAY_NAME = {row[3]: DType(*row) for row in _core.dtype_table()}
_core.set_dtypes(list(BY_ARRAY_NAME.values()))
