from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from . import _core
from ._arrays import TensorLike, asarray
from ._error import Error


def _is_npy(path: str | PathLike[str]) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix not in (".npy", ".safetensors"):
        raise Error(f"{path}: the name must end in .npy or .safetensors", "bad_file")
    return suffix == ".npy"


def load(path: str | PathLike[str], device: _core.Device | str = "cpu") -> Any:
    """The tensor of a .npy file, or a dict of the tensors of a .safetensors file."""
    if _is_npy(path):
        return _core.load_npy(path).to(device)
    return {name: tensor.to(device) for name, tensor in _core.load_safetensors(path).items()}


def save(path: str | PathLike[str], tensors: TensorLike | Mapping[str, TensorLike]) -> None:
    """Writes a tensor to a .npy file, or a dict of tensors to a .safetensors file."""
    if _is_npy(path) == isinstance(tensors, Mapping):
        raise TypeError("save: a .npy file takes one tensor, and a .safetensors file a dict of them")
    if isinstance(tensors, Mapping):
        _core.save_safetensors(path, {name: asarray(tensor) for name, tensor in tensors.items()})
    else:
        _core.save_npy(path, asarray(tensors))
