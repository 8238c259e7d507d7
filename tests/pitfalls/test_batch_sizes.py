"""Kernels are never specialized on a batch size."""

import subprocess
import sys

import pytest

# A process of its own has loaded no kernel yet.
PROGRAM = """
import numpy as np
import kernelry as kr

log = []
kr.configure(log=log.append)
sizes = [*range(1, 161), *range(161, 4000, 97)]
assert len(sizes) == 200
rows, w = (kr.asarray(np.ones((count, 40), "f4"), device="{device}") for count in (sizes[-1], 40))
indices = kr.asarray(np.ones(sizes[-1], "i8"), device="{device}")
for size in sizes:
    x, index = rows[:size], indices[:size]
    kr.{call}
w.device.synchronize()
# A device's checks of itself have no other name than "kernel".
print(sum(line.split()[0] in ("compiled", "loaded") and line.split()[1] != "kernel" for line in log))
"""
CALLS = [
    "lerp(x, w[0], weight=0.5)",
    "var(x, dim=1)",
    "amax(x, dim=0)",
    "log_softmax(x)",
    "matmul(x, w)",
    "cumsum(x)",
    "topk(x, k=3)",
    "embedding(w, index)",
    "conv2d(x.reshape(size, 2, 4, 5), w.reshape(100, 2, 4, 2))",
    "max_pool2d(x.reshape(size, 4, 10), kernel_size=2)",
    "pad(x, pad=(1, 0))",
]


@pytest.mark.parametrize("call", CALLS)
def test_200_batch_sizes_take_at_most_4_compilations(call, device):
    if device.backend == "cpu":
        pytest.skip("these operators' CPU implementations compile no kernel")
    output = subprocess.check_output([sys.executable, "-c", PROGRAM.format(device=device, call=call)])
    assert 1 <= int(output) <= 4
