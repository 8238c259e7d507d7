"""Compares random kernels on devices with the debugger. Run it from tests/, as `python -m random_kernels`."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from .compare import NVRTC, Comparer, has_nvrtc
from .search import report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", help=f"devices, or {NVRTC} to compile for CUDA with no GPU")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--shrink", type=float, default=60, help="the most seconds to spend on each failure")
    options = parser.parse_args()
    if NVRTC in options.targets and not has_nvrtc():
        parser.error("NVRTC is not installed")
    os.environ["KERNELRY_VERIFY_IR"] = "1"
    seeds = iter(range(options.first, options.first + options.count))
    failures = dict.fromkeys(options.targets, 0)

    def work(_):
        with closing(Comparer()) as compare:
            for seed in seeds:
                for target in options.targets:
                    if text := report(seed, target, compare, options.shrink):
                        failures[target] += 1
                        print(text, flush=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(work, range(options.jobs)))
    for target, count in failures.items():
        print(f"{target}: {options.count - count} of {options.count} kernels pass")
    return int(any(failures.values()))


if __name__ == "__main__":
    sys.exit(main())
