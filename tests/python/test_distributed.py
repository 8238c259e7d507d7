"""The manual's all-reduce through torch.distributed, on two processes."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/machines.md"


def test_two_ranks_sum_their_tensors(device, tmp_path):
    example = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    # One rank's tensor is summed where it lies, and the other's comes from the device.
    devices = ["cpu", str(device)]
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", f"import kernelry as kr\n{example}"],
            cwd=tmp_path,
            env=os.environ | {"RANK": str(rank), "WORLD_SIZE": "2", "KERNELRY_DEVICE": name},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank, name in enumerate(devices)
    ]
    try:
        printed = [rank.communicate(timeout=300)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert printed == [f"{name} [[3.0, 6.0], [9.0, 12.0]]\n" for name in devices]
