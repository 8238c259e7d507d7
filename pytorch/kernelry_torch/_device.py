"""torch.kernelry, which has what torch.cuda has for its device."""

import atexit
import os
import sys
import time
from types import SimpleNamespace
from typing import Any, TypeAlias

import torch

import kernelry as kr

from . import _C

NAME = "kernelry"
DeviceLike: TypeAlias = torch.device | str | int | None

# torch.utils.checkpoint restores the generator only of a device that says so.
_initialized = True

Stream = torch.Stream
Event = torch.Event
current_device = torch.accelerator.current_device_index
set_device = torch.accelerator.set_device_index
current_stream = torch.accelerator.current_stream
set_stream = torch.accelerator.set_stream
synchronize = torch.accelerator.synchronize
empty_cache = torch.accelerator.empty_cache
memory_stats = torch.accelerator.memory_stats
memory_allocated = torch.accelerator.memory_allocated
memory_reserved = torch.accelerator.memory_reserved
max_memory_allocated = torch.accelerator.max_memory_allocated
max_memory_reserved = torch.accelerator.max_memory_reserved
reset_peak_memory_stats = torch.accelerator.reset_peak_memory_stats
mem_get_info = torch.accelerator.get_memory_info


def _index(device: DeviceLike) -> int:
    index = device if device is None or isinstance(device, int) else torch.device(device).index
    return int(current_device() if index is None else index)


def _lazy_init() -> None:
    """PyTorch calls it at the device's first use. If it is missing, `synchronize` does not wait in 2.11."""
    # Autograd's thread frees its last task after a backward pass has returned. That can need the GIL, and
    # asking for it once Python is ending aborts the process.
    atexit.register(time.sleep, 0.05)


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def device_count() -> int:
    return len(_C.device_names())


def device(device: DeviceLike) -> Any:
    return torch.accelerator.device_index(_index(device))


def stream(stream: torch.Stream | None) -> torch.Stream:
    return current_stream() if stream is None else stream


def default_stream(device: DeviceLike = None) -> torch.Stream:
    return torch.Stream(0, _index(device), current_stream().device_type)


def get_device_properties(device: DeviceLike = None) -> SimpleNamespace:
    properties = kr.device(_C.device_names()[_index(device)]).properties
    return SimpleNamespace(**properties, total_memory=properties["memory"])


def get_device_name(device: DeviceLike = None) -> str:
    return str(get_device_properties(device).name)


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_bf16_supported() -> bool:
    return True


def manual_seed(seed: int) -> None:
    _C.default_generator(current_device()).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    for index in range(device_count()):
        _C.default_generator(index).manual_seed(seed)


def seed() -> None:
    _C.default_generator(current_device()).seed()


def seed_all() -> None:
    manual_seed_all(_C.default_generator(0).seed())


def initial_seed() -> int:
    return int(_C.default_generator(current_device()).initial_seed())


def get_rng_state(device: DeviceLike = None) -> torch.Tensor:
    return _C.default_generator(_index(device)).get_state()


def set_rng_state(new_state: torch.Tensor, device: DeviceLike = None) -> None:
    _C.default_generator(_index(device)).set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: list[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


def _is_in_bad_fork() -> bool:
    """A DataLoader's workers seed every device, which touches no driver once they are known."""
    return torch.utils.data.get_worker_info() is not None


torch.utils.rename_privateuse1_backend(NAME)
torch._register_device_module(NAME, sys.modules[__name__])
torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
# It would turn a padded batch into nested tensors, which this device lacks.
torch.backends.mha.set_fastpath_enabled(False)
# Newer releases of transformers ask their Hub for kernels, and raise an error for a device that it lacks.
os.environ.setdefault("USE_HUB_KERNELS", "NO")
