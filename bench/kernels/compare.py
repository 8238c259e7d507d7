"""Times kernels that were written for a GPU on the CPU, beside the same work from `cc -O3 -march=native`."""

import argparse
import ctypes
import functools
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import kernelry as kr

HERE = Path(__file__).parent


@dataclass
class Case:
    name: str
    # The first is the result.
    arrays: list[Any]
    n: int
    group: tuple[int, ...]
    items: tuple[int, ...]
    loop: str = ""


def cases() -> list[Case]:
    random = np.random.default_rng(0)

    def data(count: int) -> Any:
        return random.random(count, np.float32)

    def zeros(count: int, dtype: Any = np.float32) -> Any:
        return np.zeros(count, dtype)

    rows = 100_000
    starts = np.cumsum([0, *random.integers(8, 24, rows)], dtype=np.int32)
    matrix = [starts, random.integers(0, rows, starts[-1], np.int32), data(starts[-1])]
    pixels = random.integers(0, 256, 1 << 22, np.uint8)
    line, tile = (256,), (16, 16)
    return [
        Case("saxpy", [zeros(1 << 20), data(1 << 20)], 1 << 20, line, (1 << 20,)),
        Case("stencil", [zeros(1000**2), data(1000**2)], 1000, (32, 8), (1000, 1000)),
        Case("blur", [zeros(1000**2), data(1000**2)], 1000, tile, (1000, 1000)),
        Case("nbody", [zeros(3 * 4096), data(4 * 4096)], 4096, line, (4096,)),
        Case("mandelbrot", [zeros(600**2, np.int32)], 600, tile, (600, 600)),
        Case("spmv", [zeros(rows), *matrix, data(rows)], rows, line, (rows,)),
        Case("histogram", [zeros(256, np.int32), pixels], pixels.size, line, (256 * 120,)),
        Case("row_sum", [zeros(2000), data(2000**2)], 2000, line, (256 * 2000,)),
        Case("tree_sum", [zeros(2000), data(2000**2)], 2000, line, (256 * 2000,), "row_sum"),
        Case("transpose", [zeros(1200**2), data(1200**2)], 1200, tile, (1200, 1200)),
        Case("shared_gemm", [zeros(512**2), data(512**2), data(512**2)], 512, tile, (512, 512), "gemm"),
        Case("register_gemm", [zeros(512**2), data(512**2), data(512**2)], 512, tile, (128, 128), "gemm"),
    ]


def milliseconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def compile_loops() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-shared", "-fPIC", "-o", f"{folder}/loops.so"]
        subprocess.run(["cc", HERE / "loops.c", *flags, "-lm"], check=True)
        return ctypes.CDLL(f"{folder}/loops.so")


def prepare(case: Case, device: kr.Device) -> tuple[Callable[[], None], kr.Tensor]:
    kernel = kr.Kernel((HERE / "kernels.kr").read_text(), case.group, entry=case.name)
    tensors = [kr.asarray(array.copy()).to(device) for array in case.arrays]

    def call() -> None:
        kernel(*tensors, case.n, items=case.items)
        device.synchronize()

    return call, tensors[0]


def time_case(case: Case, loops: ctypes.CDLL, devices: list[kr.Device], rounds: int) -> list[float]:
    """C's time, each device's, and the first call's on the first device. The sides take turns."""
    arrays = [array.copy() for array in case.arrays]
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    calls: list[Callable[[], Any]] = [functools.partial(loops[case.loop or case.name], *pointers, case.n)]
    calls[0]()
    first_calls = []
    for device in devices:
        call, result = prepare(case, device)
        first_calls.append(milliseconds(call))
        wrong = ~np.isclose(result.to("cpu").numpy(), arrays[0], 1e-3, 1e-5 * np.abs(arrays[0]).max())
        # A point at the set's edge escapes at a step that depends on which products are fused.
        if wrong.mean() > (0.005 if case.name == "mandelbrot" else 0):
            raise SystemExit(f"{case.name} on {device} differs from C at {wrong.sum()} places")
        calls.append(call)
    times = [[min(milliseconds(call) for _ in range(3)) for call in calls] for _ in range(rounds)]
    medians = [statistics.median(column) for column in zip(*times, strict=True)]
    return [*medians, first_calls[0] - medians[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=["cpu"], help="cpu, and OpenCL devices that run on it")
    parser.add_argument("--threads", type=int, default=1, help="the processors that the devices may use")
    parser.add_argument("--only", default="", help="a pattern for the kernels' names")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    os.environ["POCL_MAX_PTHREAD_COUNT"] = str(options.threads)
    kr.configure(threads=options.threads, cache_max_bytes=0)
    devices = [kr.device(name) for name in options.devices]
    loops = compile_loops()

    print(f"| Kernel | C, ms | {' | '.join(f'{device}, ms (of C)' for device in devices)} | Compiling, ms |")
    print("|-" * (len(devices) + 3) + "|")
    speeds = []
    for case in (case for case in cases() if re.search(options.only, case.name)):
        plain, *times, compiling = time_case(case, loops, devices, options.rounds)
        speeds.append([plain / each for each in times])
        cells = " | ".join(f"{each:.2f} ({plain / each:.2f})" for each in times)
        print(f"| `{case.name}` | {plain:.2f} | {cells} | {compiling:.0f} |", flush=True)
    means = " | ".join(f"{statistics.geometric_mean(column):.2f}" for column in zip(*speeds, strict=True))
    print(f"| Geometric mean | | {means} | |")


if __name__ == "__main__":
    main()
