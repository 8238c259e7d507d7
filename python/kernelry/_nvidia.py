import sys
from pathlib import Path

from ._core import configure, settings


def add_pip_folders() -> None:
    """Has the library look for NVRTC, cuBLASLt and cuDNN in NVIDIA's packages, without importing them."""
    found = [
        str(folder)
        for entry in sys.path
        for pattern in ("cu[0-9]*/lib", "cuda_nvrtc/lib", "cublas/lib", "cudnn/lib")
        for folder in sorted(Path(entry, "nvidia").glob(pattern), reverse=True)
    ]
    configure(library_dirs=settings()["library_dirs"] + found)
