"""The PyTorch device "kernelry". Programs import it as kernelry.torch."""

import torch

import kernelry as kr

try:
    from . import _C

    _is_current = torch.__version__.startswith(_C.torch_version)
except ImportError:
    _is_current = False
if not _is_current:
    raise ImportError(
        f"kernelry-torch was not built for PyTorch {torch.__version__} and Kernelry {kr.__version__}. In "
        "Kernelry's source folder, run: pip install --no-build-isolation ./pytorch"
    )

from . import _device, _distributed, aten, compiler  # noqa: E402, F401
from ._operators import as_torch_operator  # noqa: E402
from ._registration import coverage  # noqa: E402

__all__ = ["as_torch_operator", "coverage", "devices", "fallbacks", "from_kernelry"]


def devices() -> list[kr.Device]:
    """Kernelry's device for each of PyTorch's indices."""
    return [kr.device(name) for name in _C.device_names()]


def from_kernelry(tensor: kr.Tensor) -> torch.Tensor:
    """A PyTorch tensor on the same memory. One with a negative stride is copied."""
    return _C.adopt(tensor)


def fallbacks() -> dict[str, int]:
    """How often each operator has run on the CPU."""
    return _C.fallback_counts()
