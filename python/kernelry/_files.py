import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from . import _core
from ._arrays import TensorLike, asarray
from ._core import Tensor
from ._error import Error


class NamedTensors(dict[str, Tensor]):
    """The tensors of a .safetensors file, with its `metadata`.

    `opaque` has the arrays whose elements no dtype holds, each as their name, its shape and its bytes.
    """

    __module__ = "kernelry"

    def __init__(self, *tensors: Any, **named: Tensor) -> None:
        super().__init__(*tensors, **named)
        self.metadata: dict[str, str] = {}
        self.opaque: dict[str, tuple[str, list[int], Tensor]] = {}

    def copy(self) -> "NamedTensors":
        copy = NamedTensors(self)
        copy.metadata, copy.opaque = self.metadata.copy(), self.opaque.copy()
        return copy

    def __or__(self, others: Any) -> Any:
        merged = self.copy()
        merged.update(others)
        return merged


def _is_npy(path: str | PathLike[str]) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix not in (".npy", ".safetensors"):
        raise Error(f"{path}: the name must end in .npy or .safetensors", "bad_file")
    return suffix == ".npy"


def load(path: str | PathLike[str], device: _core.Device | str = "cpu") -> Any:
    """The tensor of a .npy file, or the NamedTensors of a .safetensors file, which is a dict."""
    if _is_npy(path):
        return _core.load_npy(path).to(device)
    tensors, metadata, opaque = _core.load_safetensors(path)
    loaded = NamedTensors({name: tensor.to(device) for name, tensor in tensors.items()})
    loaded.metadata, loaded.opaque = metadata, opaque
    if opaque:
        elements = ", ".join(sorted({array[0] for array in opaque.values()}))
        warnings.warn(f"{path}: no dtype holds {elements}, so such arrays are in .opaque", stacklevel=2)
    return loaded


def save(
    path: str | PathLike[str],
    tensors: TensorLike | Mapping[str, TensorLike],
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Writes a tensor to a .npy file, or a dict of tensors to a .safetensors file.

    What `load` gave keeps its metadata, unless other metadata is given.
    """
    if _is_npy(path) == isinstance(tensors, Mapping):
        raise TypeError("save: a .npy file takes one tensor, and a .safetensors file a dict of them")
    if not isinstance(tensors, Mapping):
        if metadata:
            raise TypeError("save: a .npy file has no metadata")
        return _core.save_npy(path, asarray(tensors))
    loaded = tensors if isinstance(tensors, NamedTensors) else NamedTensors()
    metadata = dict(loaded.metadata if metadata is None else metadata)
    if not all(isinstance(text, str) for text in (*metadata, *metadata.values())):
        raise TypeError("save: the metadata's keys and values must be str")
    arrays = {name: asarray(tensor) for name, tensor in tensors.items()}
    return _core.save_safetensors(path, arrays, metadata, loaded.opaque)
