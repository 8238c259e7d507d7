"""Lets Kernelry's kernels and operators take the device's tensors."""

import contextlib
import threading
from collections.abc import Iterator

import torch

from . import _C


class _Borrowing(threading.local):
    depth = 0


_borrowing = _Borrowing()


@contextlib.contextmanager
def borrowed() -> Iterator[None]:
    """For code that keeps none of the tensors that it hands to Kernelry."""
    _borrowing.depth += 1
    try:
        yield
    finally:
        _borrowing.depth -= 1


def is_shared(storage: torch.UntypedStorage) -> bool:
    """Whether a kr.Tensor may hold its memory, which PyTorch's counts would not show."""
    return hasattr(storage, "_kernelry_shared")


def _share(tensor: torch.Tensor) -> object:
    if tensor.is_kernelry and not _borrowing.depth:
        tensor.untyped_storage()._kernelry_shared = True
    return _C.capsule_of(tensor)


torch.Tensor.__kernelry_tensor__ = _share
