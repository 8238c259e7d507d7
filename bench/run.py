"""Times Kernelry on each API beside PyTorch, in one process, and writes the results as JSON."""

import argparse
import contextlib
import functools
import json
import multiprocessing
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from cases import Case, Input, sets

import kernelry as kr

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}
# Against the largest value. PyTorch's result is rounded too, and by other steps.
TOLERANCES = {"f32": 1e-3, "bf16": 3e-2, "f16": 1e-2}
CHECKED_VALUES = 1 << 18


def milliseconds(call: Callable[[], Any], synchronize: Callable[[], Any], calls: int = 30) -> float:
    """After 3 calls to warm up, the median of 5 batches."""

    def batch(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        synchronize()
        return (time.perf_counter() - start) * 1e3 / count

    batch(3)
    return statistics.median(batch(calls) for _ in range(5))


def as_list(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple | list) else [results]


def moved(x: Any, device: kr.Device) -> kr.Tensor:
    """With its dims in the same order in memory."""
    if device.backend == x.device.type:
        return kr.asarray(x)
    order = sorted(range(x.ndim), key=lambda d: -x.stride(d))
    return kr.asarray(x.permute(order)).to(device).permute([order.index(d) for d in range(x.ndim)])


class Bench:
    def __init__(self, devices: list[kr.Device], calls: int, tunes: bool = False) -> None:
        self.devices, self.calls, self.tunes = devices, calls, tunes
        kr.configure(vendors="tuned" if tunes else "off")
        self.home = "cpu" if devices and devices[0].backend == "cpu" else "cuda"
        self.wait = torch.cuda.synchronize if self.home == "cuda" else lambda: None
        self.random = functools.lru_cache(maxsize=6)(self.make_input)
        # Moving a tensor to OpenCL or Vulkan takes longer than timing it.
        self.moved = functools.lru_cache(maxsize=4 * len(devices))(moved)
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True

    def make_input(self, spec: Input, dtype: str) -> Any:
        torch.manual_seed(spec.seed)
        if spec.indices:
            return torch.randint(spec.indices, spec.shape, device=self.home)
        held, order = spec.dtype or DTYPES[dtype], spec.order or range(len(spec.shape))
        drawn = torch.float32 if held.itemsize == 1 else held
        values = torch.randn([spec.shape[d] for d in order], dtype=drawn, device=self.home)
        values = (values * 30).clamp(-127, 127) if held == torch.int8 else values
        return values.to(held).permute([order.index(d) for d in range(values.ndim)])

    def inputs(self, case: Case, dtype: str) -> list[Any]:
        return list(case.prepare(*(self.random(spec, dtype) for spec in case.inputs)))

    def copy_rate(self, shrink: int) -> float:
        """In GB/s, counting the bytes read and the bytes written."""
        source = self.random(Input((32768 // shrink, 4096)), "f32")
        target = torch.empty_like(source)
        return float(2 * source.nbytes / milliseconds(lambda: target.copy_(source), self.wait) / 1e6)

    def check(self, ours: kr.Tensor, theirs: Any, dtype: str, what: str) -> None:
        step = theirs.numel() // CHECKED_VALUES | 1
        wide = torch.complex64 if theirs.is_complex() else torch.float32
        expected = theirs.reshape(-1)[::step].cpu().to(wide)
        actual = torch.from_dlpack(ours.reshape(-1)[::step].to("cpu"))
        error = (actual.to(wide) - expected).abs().max() / expected.abs().max().clamp(min=1e-30)
        if ours.shape != theirs.shape or not error <= TOLERANCES[dtype]:
            raise kr.Error(f"{what} differs from PyTorch's by {error:.2g} of the largest value")

    def time_case(self, case: Case, dtype: str, compiles: bool) -> dict[str, Any]:
        inputs = self.inputs(case, dtype)
        expected = as_list(case.theirs(*inputs))[0]
        times = {"eager": milliseconds(lambda: case.theirs(*inputs), self.wait, self.calls)}
        if compiles:
            compiled = compile_anew(case)
            times["compiled"] = milliseconds(lambda: compiled(*inputs), self.wait, self.calls)
        if self.home == "cpu":
            # PyTorch's idle threads spin for 200 ms, on the cores that ours need.
            time.sleep(0.3)
        scratch, winners = 0, {}
        for device in self.devices:
            call = functools.partial(
                getattr(kr, case.operator), *(self.moved(x, device) for x in inputs), **case.attributes
            )
            if self.tunes:
                trials = kr.tune(device, call)
                winners[device.backend] = {each["tunable"]: each["value"] for each in trials if each["won"]}
                # Right after so long a load, a kernel can run slower than it did when PyTorch was timed.
                time.sleep(2)
            results = []
            device.trim_memory()
            pooled = kr.stats()["bytes_pooled"]
            results = as_list(call())
            scratch = max(scratch, kr.stats()["bytes_pooled"] - pooled)
            self.check(
                results[0],
                expected,
                "bf16" if expected.dtype == torch.bfloat16 else dtype,
                f"{case.name} on {device}",
            )
            times[device.backend] = milliseconds(call, device.synchronize, self.calls)
        size = sum(x.nbytes for x in inputs) + sum(y.size * y.itemsize for y in results)
        row = {"case": case.name, "dtype": dtype, "bytes": size, "scratch_bytes": scratch, "ms": times}
        return row | {"tuned": winners} if self.tunes else row

    def small_add(self) -> dict[str, float]:
        """Microseconds for each call on 1,024 floats."""
        x = torch.randn(1024, device=self.home)
        times = {"eager": milliseconds(functools.partial(torch.add, x, x), self.wait, 10000)}
        for device in self.devices:
            y = kr.asarray(x.cpu(), device=device)
            times[device.backend] = milliseconds(functools.partial(kr.add, y, y), device.synchronize, 10000)
        return {name: each * 1e3 for name, each in times.items()}


def compile_anew(case: Case) -> Any:
    torch.compiler.reset()
    return torch.compile(case.theirs, dynamic=False)


def warm_compilers(devices: list[str], arguments: argparse.Namespace, job: tuple[str, int, str]) -> None:
    """Fills the compilers' disk caches, which many processes do much faster than one."""
    name, position, dtype = job
    case = sets(1)[name][position]
    inputs = Bench([], 0).inputs(case, dtype)
    if name in arguments.compile:
        # A pool cannot send its error back, and the timed call will show it.
        with contextlib.suppress(Exception):
            compile_anew(case)(*inputs)
    layouts = [(x.shape, x.dtype, sorted(range(x.ndim), key=lambda d: -x.stride(d))) for x in inputs]
    del inputs
    torch.cuda.empty_cache()
    for device in map(kr.device, devices):
        zeros = (
            kr.full(shape=[shape[d] for d in order], value=0, dtype=held, device=device).permute(
                [order.index(d) for d in range(len(order))]
            )
            for shape, held, order in layouts
        )
        call = functools.partial(getattr(kr, case.operator), *zeros, **case.attributes)
        call()
        if arguments.tune:
            kr.tune(device, call)
        del call
        device.trim_memory()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--devices", nargs="+", help="cpu, or APIs of one NVIDIA GPU; by default, all that it has"
    )
    parser.add_argument("--sets", nargs="+", choices=list(sets(1)), default=["memory", "compute"])
    parser.add_argument("--dtypes", nargs="+", choices=list(DTYPES), help="by default, f32 and on a GPU bf16")
    parser.add_argument("--only", default="", help="a regular expression that the names of the cases match")
    parser.add_argument("--compile", nargs="*", default=["memory"], help="the sets to time torch.compile on")
    parser.add_argument("--calls", type=int, default=30, help="in each timed batch")
    parser.add_argument("--tune", action="store_true", help="tune each case first, with vendors on")
    parser.add_argument("--output", type=Path, help="the JSON file to write")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    gpus = [each for each in kr.devices() if each.properties["is_gpu"] and each.index == 0]
    default = gpus if gpus and torch.cuda.is_available() else [kr.device("cpu")]
    bench = Bench([kr.device(name) for name in arguments.devices or default], arguments.calls, arguments.tune)
    shrink, dtypes = (16, ["f32"]) if bench.home == "cpu" else (1, ["f32", "bf16"])
    kr.configure(strict=True, threads=torch.get_num_threads())
    cases = sets(shrink)
    jobs = [
        (name, position, dtype)
        for name in arguments.sets
        for dtype in arguments.dtypes or dtypes
        for position, case in enumerate(cases[name])
        if re.search(arguments.only, case.name)
        if dtype == "f32" or case.inputs[0].dtype is None
    ]
    if bench.home == "cuda" and jobs:
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        with multiprocessing.get_context("spawn").Pool(min(os.cpu_count() or 1, len(jobs), 12)) as pool:
            devices = [str(each) for each in bench.devices]
            pool.map(functools.partial(warm_compilers, devices, arguments), jobs, chunksize=1)

    report: dict[str, Any] = {
        "hardware": bench.devices[0].properties["name"],
        "drivers": {each.backend: each.properties["driver"] for each in bench.devices},
        "torch": torch.__version__,
        "threads": torch.get_num_threads(),
        "copy_gb_per_s": bench.copy_rate(shrink),
        "small_add_us": bench.small_add(),
    }
    print(report, flush=True)
    report["sets"] = {name: [] for name in arguments.sets}
    failed = False
    for name, position, dtype in jobs:
        try:
            row = bench.time_case(cases[name][position], dtype, name in arguments.compile)
        except Exception as error:
            print(f"{cases[name][position].name} {dtype}: {error}", file=sys.stderr, flush=True)
            failed = True
            continue
        report["sets"][name].append(row)
        times = " ".join(f"{who} {ms:.3f}" for who, ms in row["ms"].items())
        print(
            f"{row['case']:44} {dtype:4} floor {row['bytes'] / report['copy_gb_per_s'] / 1e6:.3f} {times}",
            flush=True,
        )
    if arguments.output:
        arguments.output.write_text(json.dumps(report, indent=1) + "\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
