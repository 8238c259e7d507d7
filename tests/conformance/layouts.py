"""Puts a tensor on a device in some layout, inside a larger buffer whose other bytes are guards."""

import math

import numpy as np
import torch

import kernelry as kr
from conformance.dtypes import TORCH

# For "broadcast", the values are also made equal along the first dim, and inputs get a stride of 0 there.
LAYOUTS = ["contiguous", "transposed", "sliced", "misaligned", "reversed", "broadcast", "channels_last"]
MARGIN = 64
# Bytes of 0xff are a NaN in every float, so a result that is read before it is written shows.
GUARD = 0xFF


def arrange(flat, shape, layout):
    """A view of `flat`, which is NumPy's or Kernelry's."""
    count = math.prod(shape)
    if layout == "sliced" and shape:
        stored = (*shape[:-1], 2 * shape[-1] + 1)
        return flat[MARGIN : MARGIN + math.prod(stored)].reshape(stored)[..., 1::2]
    start = MARGIN + (layout == "misaligned")
    packed = flat[start : start + count]
    if layout == "channels_last" and len(shape) >= 4:
        stored, dims = (
            packed.reshape((shape[0], *shape[2:], shape[1])),
            (0, len(shape) - 1, *range(1, len(shape) - 1)),
        )
        return stored.transpose(dims) if isinstance(stored, np.ndarray) else stored.permute(dims)
    if layout == "transposed":
        return packed.reshape(shape[::-1]).T
    return packed.reshape(shape)[::-1] if layout == "reversed" and shape else packed.reshape(shape)


class Placed:
    def __init__(self, shape, dtype, device, layout, values=None):
        self.shape, self.dtype = tuple(shape), TORCH[dtype]
        length = 2 * MARGIN + math.prod(shape) * (3 if layout == "sliced" else 1) + 1
        if layout == "sliced":
            length += math.prod(shape[:-1])
        self.positions = arrange(np.arange(length), self.shape, layout).reshape(-1)
        self.before = np.full((length, self.dtype.itemsize), GUARD, np.uint8)
        if values is not None and self.positions.size:
            flat = values.reshape(-1).clone(memory_format=torch.contiguous_format)
            self.before[self.positions] = flat.view(torch.uint8).numpy().reshape(-1, self.dtype.itemsize)
        self.buffer = kr.asarray(
            torch.from_numpy(self.before.copy()).view(self.dtype).reshape(-1), device=device
        )
        self.tensor = arrange(self.buffer, self.shape, layout)

    def read(self):
        """The values, once the guards are seen to be whole."""
        after = torch.from_dlpack(self.buffer.to("cpu")).view(torch.uint8).numpy().reshape(self.before.shape)
        changed = (after != self.before).any(axis=1)
        changed[self.positions] = False
        assert not changed.any(), f"guard elements {np.flatnonzero(changed)[:8]} were written"
        if not self.positions.size:
            return torch.empty(self.shape, dtype=self.dtype)
        return torch.from_numpy(after[self.positions]).view(self.dtype).reshape(self.shape)
