import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import kernelry.torch


def test_two_ranks_reach_one_ranks_weights(device, is_sampled):
    if is_sampled:
        pytest.skip("--all runs it")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    place = {
        "KERNELRY_TORCH_DEVICES": str(kernelry.torch.devices()[device.index]),
        "KERNELRY_STRICT": "1",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    done = subprocess.run(
        [*torchrun, Path(__file__).with_name("two_ranks.py")],
        env=os.environ | place,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.stdout.count("agreed") == 2, done.stderr
