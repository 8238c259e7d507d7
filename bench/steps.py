"""Times whole bf16 training steps, with a fused AdamW, on the PyTorch device and on PyTorch's own.

Each runner has a process of its own, since this device takes CUDA's place as PyTorch's accelerator.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
from models import models, placed
from run import milliseconds

ADD = "a small add"


def time_step(model: Any, inputs: Any, backend: str | None, calls: int) -> dict[str, float]:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    forward = torch.compile(model, backend=backend) if backend else model
    on_host = model.device.type == "cpu"

    def step() -> Any:
        optimizer.zero_grad()
        loss = forward(**inputs).loss
        loss.backward()
        optimizer.step()
        return loss.detach()

    start = time.perf_counter()
    first_loss = float(step())
    first_s = time.perf_counter() - start
    # A compiled step is recorded in its first few calls.
    for _ in range(4 if backend else 1):
        step()
    if not on_host:
        torch.accelerator.reset_peak_memory_stats()
    ms = milliseconds(step, torch.cpu.synchronize if on_host else torch.accelerator.synchronize, calls)
    peak = 0 if on_host else torch.accelerator.max_memory_allocated()
    return {"ms": ms, "first_s": first_s, "first_loss": first_loss, "peak_mb": peak / 2**20}


def time_runner(runner: str, options: argparse.Namespace) -> dict[str, dict[str, float]]:
    name, _, compiles = runner.partition("+")
    device, backend = ("cpu" if options.runners[0] == "torch-cpu" else "cuda"), "inductor"
    if not name.startswith("torch"):
        os.environ |= {"KERNELRY_TORCH_DEVICES": name}
        importlib.import_module("kernelry.torch")
        importlib.import_module("kernelry").configure(strict=True)
        device = backend = "kernelry"
    x = torch.ones(16, device=device)
    wait = torch.cpu.synchronize if device == "cpu" else torch.accelerator.synchronize
    rows = {ADD: {"ms": milliseconds(lambda: x + x, wait, 10_000)}}
    for title, make in models(options.shrink).items():
        if any(part in title for part in options.only):
            torch.manual_seed(0)
            torch.compiler.reset()
            rows[title] = time_step(
                *placed(*make("sdpa"), device), backend if compiles else None, options.calls
            )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runners",
        nargs="+",
        default=[name + form for name in ("torch", "cuda", "vulkan") for form in ("", "+compiled")],
        help="torch, torch-cpu or a device of ours, and maybe +compiled; the first is the baseline",
    )
    parser.add_argument("--only", nargs="+", default=[""], help="texts that the names of the models contain")
    parser.add_argument("--shrink", type=int, default=1, help="divides each batch")
    parser.add_argument("--calls", type=int, default=5, help="in each timed batch")
    parser.add_argument("--output", type=Path, help="the JSON file to write")
    options = parser.parse_args()
    report = {}
    for runner in options.runners:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            rows = report[runner] = process.submit(time_runner, runner, options).result()
        speeds = {title: report[options.runners[0]][title]["ms"] / row["ms"] for title, row in rows.items()}
        for title, row in rows.items():
            print(
                f"{runner}, {title}: {speeds[title]:.2f} times;",
                *(f"{key} {it:.4g}" for key, it in row.items()),
            )
        if steps := [speed for title, speed in speeds.items() if title != ADD]:
            print(f"{runner}: {statistics.geometric_mean(steps):.2f} times, as a geometric mean", flush=True)
    if options.output:
        options.output.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
