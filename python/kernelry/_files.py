import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from . import _core
from ._arrays import TensorLike, asarray
from ._core import Tensor
from ._error import Error
from ._quantized import QuantizedTensor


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


class GgufTensors(dict[str, Tensor | QuantizedTensor]):
    """The tensors of a .gguf file, with its `metadata`.

    `unsupported` has the type of each tensor that no block format decodes.
    """

    __module__ = "kernelry"

    def __init__(self) -> None:
        super().__init__()
        self.metadata: dict[str, Any] = {}
        self.unsupported: dict[str, str] = {}

    def __missing__(self, name: str) -> NoReturn:
        if name in self.unsupported:
            raise Error(
                f"'{name}' is {self.unsupported[name]}, which no block format decodes", "unsupported_dtype"
            )
        raise KeyError(name)


def _suffix_of(path: str | PathLike[str], *known: str) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in known:
        raise Error(f"{path}: the name must end in {', '.join(known[:-1])} or {known[-1]}", "bad_file")
    return suffix


def _load_gguf(path: str | PathLike[str], device: _core.Device | str) -> GgufTensors:
    loaded = GgufTensors()
    loaded.metadata, tensors = _core.load_gguf(
        path, _core.device(device) if isinstance(device, str) else device
    )
    for name, (kind, stored) in tensors.items():
        if stored is None:
            loaded.unsupported[name] = kind
        else:
            loaded[name] = QuantizedTensor(stored, kind) if stored.dtype == "u8" else stored
    if loaded.unsupported:
        kinds = ", ".join(sorted(set(loaded.unsupported.values())))
        warnings.warn(f"{path}: no block format decodes {kinds}, so such tensors are left out", stacklevel=3)
    return loaded


def load(path: str | PathLike[str], device: _core.Device | str = "cpu") -> Any:
    """The tensor of a .npy file, or the tensors of another in a dict.

    That is a NamedTensors for a .safetensors file or the .json index of several, and a GgufTensors for GGUF.
    """
    suffix = _suffix_of(path, ".npy", ".safetensors", ".json", ".gguf")
    if suffix == ".npy":
        return _core.load_npy(path).to(device)
    if suffix == ".gguf":
        return _load_gguf(path, device)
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
    if (_suffix_of(path, ".npy", ".safetensors") == ".npy") == isinstance(tensors, Mapping):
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
