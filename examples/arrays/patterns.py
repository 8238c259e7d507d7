"""Gray and Scott's reaction and diffusion, in array code that runs on NumPy and on any device.

pip install pillow
python patterns.py --device vulkan
"""

import argparse
import time
from typing import Any

import numpy as np
from PIL import Image

import kernelry as kr
import kernelry.array_api


def spread(xp: Any, x: Any) -> Any:
    """The Laplacian, on a torus."""
    return (
        xp.roll(x, 1, axis=0)
        + xp.roll(x, -1, axis=0)
        + xp.roll(x, 1, axis=1)
        + xp.roll(x, -1, axis=1)
        - 4 * x
    )


def simulate(xp: Any, device: Any, size: int, steps: int) -> Any:
    """The feed rate grows down the picture, and the kill rate across it."""
    feed = xp.linspace(0.02, 0.06, size, dtype=xp.float32, device=device)[:, None]
    kill = xp.linspace(0.055, 0.066, size, dtype=xp.float32, device=device)
    places = xp.arange(size, device=device)
    seeds = (places[:, None] % 41 < 7) & ((places + places[:, None] // 41 * 13) % 37 < 7)
    u, v = (
        xp.ones((size, size), dtype=xp.float32, device=device),
        xp.zeros((size, size), dtype=xp.float32, device=device),
    )
    u[seeds], v[seeds] = 0.5, 0.25
    for _ in range(steps):
        reaction = u * v * v
        u += 0.16 * spread(xp, u) - reaction + feed * (1 - u)
        v += 0.08 * spread(xp, v) + reaction - (feed + kill) * v
    return v


def timed(xp: Any, device: Any, size: int, steps: int) -> Any:
    np.asarray(simulate(xp, device, size, 1))
    start = time.perf_counter()
    result = np.asarray(simulate(xp, device, size, steps))
    print(f"{xp.__name__} on {device}: {time.perf_counter() - start:.2f} s")
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Grows patterns, and times that beside NumPy.")
    parser.add_argument("--device", help="such as cuda, vulkan or cpu; the best one if left out")
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--output", default="patterns.png")
    given = parser.parse_args()
    ours = timed(kernelry.array_api, kr.device(given.device), given.size, given.steps)
    print(f"They differ by {np.abs(timed(np, 'cpu', given.size, given.steps) - ours).max():.1e} at most.")
    Image.fromarray(((1 - ours / ours.max()) * 255).astype("u1")).quantize(8).save(given.output)
