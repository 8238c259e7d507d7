import sys
from pathlib import Path

from ._core import configure, settings


def add_pip_folders() -> None:
    """Has the library look for NVRTC where NVIDIA's packages put it, without importing them."""
    found = [
        str(folder)
        for entry in sys.path
        for pattern in ("cu[0-9]*/lib", "cuda_nvrtc/lib")
        for folder in sorted(Path(entry, "nvidia").glob(pattern), reverse=True)
    ]
    configure(library_dirs=settings()["library_dirs"] + found)
