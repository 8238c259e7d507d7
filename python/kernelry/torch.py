"""Importing this registers the PyTorch device "kernelry", which the package kernelry-torch holds."""

import importlib.util

if importlib.util.find_spec("kernelry_torch") is None:
    raise ModuleNotFoundError(
        "the PyTorch device is a package of its own. In Kernelry's source folder, run: "
        "pip install --no-build-isolation ./pytorch",
        name="kernelry_torch",
    )

from kernelry_torch import *  # noqa: E402, F403
