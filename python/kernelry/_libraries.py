"""What DLPack does not tell of PyTorch and CuPy: their current streams and devices. It imports neither."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import FrameType
from typing import Any


def stream_getters(backend: str) -> list[Callable[[int], int | None]]:
    """For each library that is loaded, a function from a device's index to its current stream."""
    getters = []
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and getattr(torch.version, backend, None):
        # Triton calls this too: torch.cuda.current_stream takes as long as a small launch.
        getters.append(torch._C._cuda_getCurrentRawStream)
    if cupy and cupy.cuda.runtime.is_hip == (backend == "hip"):
        getters.append(lambda index: cupy.cuda.get_current_stream(index).ptr or None)
    return getters


def _on_its_device(array: Any, index: int) -> AbstractContextManager[Any]:
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(array, torch.Tensor) and index != torch.cuda.current_device():
        scope: AbstractContextManager[Any] = torch.cuda.device(index)
        return scope
    return array.device if cupy and isinstance(array, cupy.ndarray) else nullcontext()


def gpu_capsule(array: Any, index: int, **options: Any) -> Any:
    """PyTorch exports only from its current device, and CuPy orders only that device's stream."""
    with _on_its_device(array, index):
        return array.__dlpack__(**options)


def is_pytorchs(caller: FrameType | None) -> bool:
    """PyTorch aborts the process on a negative stride, and the protocol does not name the consumer."""
    return caller is not None and caller.f_globals.get("__name__", "").partition(".")[0] == "torch"
