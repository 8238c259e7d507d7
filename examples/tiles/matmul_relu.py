"""Checks matmul_relu.kr against the built-in operators, and times it."""

import argparse
import time
from pathlib import Path

import kernelry as kr

TILE_ROWS, TILE_COLUMNS, THREADS, CALLS = 128, 256, 256, 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="by default, the best one")
    parser.add_argument("--dtype", default="bf16", choices=["bf16", "f16", "f32"])
    parser.add_argument("--size", type=int, help="by default, 4096 on a GPU and else 256")
    options = parser.parse_args()
    device = kr.device(options.device) if options.device else kr.device()
    n = options.size or (4096 if device.properties["is_gpu"] else 256)
    a, b, bias = (
        kr.normal(shape=shape, seed=seed, dtype=options.dtype, device=device)
        for seed, shape in enumerate([(n, n), (n, n), (n,)])
    )
    c = kr.empty((n, n), options.dtype, device)
    kernel = kr.Kernel(Path(__file__).with_suffix(".kr").read_text(), workgroup_size=THREADS)

    def seconds(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            kernel(a, b, bias, c, groups=(-(-n // TILE_ROWS), -(-n // TILE_COLUMNS)))
        device.synchronize()
        return (time.perf_counter() - start) / calls

    seconds(1)
    expected = kr.relu(kr.matmul(a, b, bias))
    error = kr.amax(abs(c - expected)).item() / kr.amax(expected).item()
    if not error <= 0.01:
        raise SystemExit(f"The result differs by {error:.2g} of the largest value.")
    taken = sorted(seconds(CALLS) for _ in range(5))[2]
    print(f"{device}: {taken * 1e3:.3f} ms, {2 * n**3 / taken / 1e12:.3g} TFLOP/s")


if __name__ == "__main__":
    main()
