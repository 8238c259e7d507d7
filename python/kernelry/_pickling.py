"""Devices and functions pickle by name."""

import copyreg
from typing import Any

from . import _core


def _name_of(function: Any) -> str:
    return str(function.__name__)


def install() -> None:
    copyreg.pickle(type(_core.device), _name_of)
    copyreg.pickle(_core.Device, lambda device: (_core.device, (str(device),)))
