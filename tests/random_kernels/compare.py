"""Runs a kernel on a target, and compares what it leaves with what it leaves in the CPU's debugger."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import kernelry as kr

from .tree import COMPLEX, FLOATS, GROUPS, SLOTS, WIDENED

HEADERS = {"exact.kr": Path(__file__).with_name("exact.kr").read_text()}
# A target that compiles for CUDA, and runs nothing.
NVRTC = "nvrtc"
DEBUGGER = "the debugger"
SECONDS_FOR_A_KERNEL = 120


@dataclass(frozen=True)
class Failure:
    target: str
    # One of "differs", "fails" and "crashes".
    kind: str
    detail: str


@cache
def converter(to, source):
    return kr.Kernel(
        f"kernel convert(out {to} y[], in {source} x[]) {{ y[global_id(0)] = x[global_id(0)]; }}", SLOTS
    )


def host_dtype(dtype):
    """One that holds any value of the dtype."""
    return "c64" if dtype in COMPLEX else "f64" if WIDENED[dtype] in FLOATS else "i64"


def converted(tensor, dtype):
    result = kr.empty(tensor.shape, dtype, "cpu")
    converter(dtype, tensor.dtype)(result, tensor, items=tensor.size)
    return result


def random_tensor(random, dtype, count):
    def floats():
        values = random.integers(-(2**24), 2**24, count) * 2.0 ** random.choice(
            [-30, -22, -18, -8, 0, 12, 40], count
        )
        special = random.choice([0.0, -0.0, 1.0, 0.5, np.inf, -np.inf, np.nan], count)
        return np.where(random.random(count) < 0.15, special, values)

    if dtype in COMPLEX:
        values = np.stack([floats(), floats()], axis=1).view(np.complex128).ravel()
    elif WIDENED[dtype] in FLOATS:
        values = floats()
    else:
        values = random.integers(-(2**63), 2**63, count) >> random.choice([0, 0, 20, 32, 48, 60, 63], count)
    return converted(kr.asarray(values, device="cpu"), dtype)


def results(case, device):
    random = np.random.default_rng(case.seed)
    count = case.threads * GROUPS * SLOTS
    tensors = {buffer: random_tensor(random, buffer.dtype, count).to(device) for buffer in case.buffers}
    kernel = kr.Kernel(case.source, case.threads, headers=HEADERS)
    kernel(*tensors.values(), int(random.integers(-9, 10)), groups=GROUPS)
    return {
        buffer.name: converted(tensor.to("cpu"), host_dtype(buffer.dtype)).numpy()
        for buffer, tensor in tensors.items()
    }


def difference(expected, actual):
    for name in expected:
        if expected[name].tobytes() == actual[name].tobytes():
            continue
        # The text tells the two zeros apart, and no NaN from another.
        for index, (right, given) in enumerate(
            zip(expected[name].tolist(), actual[name].tolist(), strict=True)
        ):
            if repr(right) != repr(given):
                return f"{name}[{index}] is {given}, and is {right} in {DEBUGGER}"
    return None


def check_for_cuda(source, threads=32):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"random.kr": source, **HEADERS}.items():
            Path(folder, name).write_text(text)
        arguments = ["check", f"{folder}/random.kr", "--target", "cuda", "--workgroup-size", str(threads)]
        return subprocess.run([sys.executable, "-m", "kernelry", *arguments], capture_output=True, text=True)


def has_nvrtc():
    return "Skipped" not in check_for_cuda("kernel nothing() {}").stdout


def outcome(case, target):
    """A Failure, or the results. NVRTC has none."""
    if target == NVRTC:
        check = check_for_cuda(case.source, case.threads)
        kind = "crashes" if check.returncode < 0 else "fails"
        return Failure(target, kind, check.stderr) if check.returncode else None
    try:
        return results(case, "cpu" if target == DEBUGGER else target)
    except kr.Error as error:
        return Failure(target, "fails", str(error))


def serve(connection, debugs):
    os.environ["KERNELRY_DEBUG"] = str(int(debugs))
    kr.configure(strict=True, cache_max_bytes=0)
    while True:
        connection.send(outcome(*connection.recv()))


class Runner:
    """Runs kernels in a process of its own, which a driver may crash or hang."""

    def __init__(self, debugs):
        self.debugs, self.process = debugs, None

    def __call__(self, case, target):
        if self.process is None:
            context = multiprocessing.get_context("spawn")
            self.connection, other_end = context.Pipe()
            self.process = context.Process(target=serve, args=(other_end, self.debugs), daemon=True)
            self.process.start()
            other_end.close()
        self.connection.send((case, target))
        try:
            if self.connection.poll(SECONDS_FOR_A_KERNEL):
                found = self.connection.recv()
                if isinstance(found, Failure) and not self.debugs:
                    # The device may be lost until its process ends.
                    self.close()
                return found
            detail = f"it takes more than {SECONDS_FOR_A_KERNEL} s"
        except EOFError:
            self.process.join()
            detail = f"the process ends with {self.process.exitcode}"
        self.close()
        return Failure(target, "crashes", detail)

    def close(self):
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.connection.close()
        self.process = None


class Comparer:
    def __init__(self):
        self.reference, self.runner = Runner(debugs=True), Runner(debugs=False)

    def __call__(self, case, target):
        expected = self.reference(case, DEBUGGER)
        actual = expected if isinstance(expected, Failure) else self.runner(case, target)
        if actual is None or isinstance(actual, Failure):
            return actual
        detail = difference(expected, actual)
        return Failure(target, "differs", detail) if detail else None

    def close(self):
        self.reference.close()
        self.runner.close()
