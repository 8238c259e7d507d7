"""Times attention beside PyTorch's fused kernels, and a language model beside transformers.

python bench/language.py attention --devices cuda vulkan
python bench/language.py model HuggingFaceTB/SmolLM2-135M-Instruct --devices cpu --dtype f32 --transformers
python bench/language.py model FILE.gguf --devices cuda vulkan --prompt 512
"""

import argparse
import functools
import runpy
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from run import DTYPES, Bench, milliseconds, moved
from torch.nn.attention import SDPBackend, sdpa_kernel

import kernelry as kr

EXAMPLE = Path(__file__).parents[1] / "examples/llama"
# Batch, heads, key heads, queries, keys, dim, and whether it is causal.
ATTENTION = [
    (4, 16, 16, 4096, 4096, 128, False),
    (4, 16, 16, 4096, 4096, 128, True),
    (8, 12, 12, 1024, 1024, 64, True),
    (64, 12, 12, 197, 197, 64, False),
    (1, 32, 8, 1, 32768, 128, False),
    (32, 32, 8, 1, 4096, 128, False),
    (3, 20, 4, 1501, 1501, 80, True),
]


def time_attention(bench: Bench, case: tuple[Any, ...], dtype: str) -> dict[str, list[float]]:
    """Each side's milliseconds forward, and backward where there are many queries."""
    batch, heads, key_heads, queries, keys, dim, causal = case
    batch = batch if bench.home == "cuda" else 1
    shapes = [(batch, heads, queries, dim)] * 2 + [(batch, key_heads, keys, dim)] * 2
    g, *inputs = (torch.randn(shape, dtype=DTYPES[dtype], device=bench.home) for shape in shapes)
    leaves = [x.detach().requires_grad_(queries > 1) for x in inputs]
    forward = functools.partial(
        torch.nn.functional.scaled_dot_product_attention,
        *leaves,
        is_causal=causal,
        enable_gqa=heads > key_heads,
    )
    peers = {"cuDNN": SDPBackend.CUDNN_ATTENTION} if bench.home == "cuda" else {}
    times = {}
    calls: list[Any]
    count = 1 + (queries > 1)
    for name, backend in (peers | {"FlashAttention": SDPBackend.FLASH_ATTENTION}).items():
        with sdpa_kernel(backend):
            y = forward()
            calls = [forward, functools.partial(torch.autograd.grad, y, leaves, g, retain_graph=True)]
            times[name] = [milliseconds(call, bench.wait, bench.calls) for call in calls[:count]]
    expected = [y.detach(), *(calls[1]() if queries > 1 else [])]
    # PyTorch's idle threads spin for 200 ms, on the cores that ours need.
    time.sleep(0.3)
    for device in bench.devices:
        gradient, q, k, v = (moved(x, device) for x in (g, *inputs))
        y, lse = kr.attention(q, k, v, causal=causal)
        calls = [
            functools.partial(kr.attention, q, k, v, causal=causal),
            functools.partial(kr.attention_backward, gradient, q, k, v, y, lse, causal=causal),
        ]
        for actual, wanted in zip([y, *(calls[1]() if queries > 1 else [])], expected, strict=True):
            bench.check(actual, wanted, dtype, f"attention {case} on {device}")
        times[device.backend] = [
            milliseconds(call, device.synchronize, bench.calls) for call in calls[:count]
        ]
    return times


def speeds(
    generate: Callable[[list[int]], Iterator[Any]], prompt: list[int], count: int
) -> tuple[float, float]:
    """Tokens a second: read from the prompt, and then generated."""
    times = [time.perf_counter(), *(time.perf_counter() for _ in islice(generate(prompt), count + 1))]
    return len(prompt) / (times[1] - times[0]), count / (times[-1] - times[1])


def with_transformers(name: str, dtype: str, home: str) -> Callable[[list[int]], Iterator[Any]]:
    import transformers

    model = (
        transformers.AutoModelForCausalLM.from_pretrained(name, dtype=DTYPES[dtype])
        .to(home)
        .requires_grad_(False)
    )

    def generate(prompt: list[int]) -> Iterator[int]:
        tokens, cache = torch.tensor([prompt], device=home), None
        while True:
            with torch.inference_mode():
                step = model(tokens, past_key_values=cache, logits_to_keep=1)
            tokens, cache = step.logits.argmax(-1), step.past_key_values
            yield tokens.item()

    return generate


def with_kernelry(
    name: str, dtype: str | None, device: kr.Device, context: int
) -> Callable[[list[int]], Iterator[Any]]:
    sys.path.insert(0, str(EXAMPLE))
    chat = runpy.run_path(str(EXAMPLE / "chat.py"))
    generator = chat["Generator"](chat["load_model"](chat["local_path"](name), device, dtype)[0], 1, context)
    return lambda prompt: generator.generate([prompt])


def time_models(given: argparse.Namespace, bench: Bench) -> None:
    """The sides take turns. The first round compiles, and is left out."""
    context = given.prompt + given.tokens
    sides = {
        f"{name} on {device}": with_kernelry(name, given.dtype, device, context)
        for name in given.models
        for device in bench.devices
    }
    if given.transformers:
        sides["transformers"] = with_transformers(given.models[0], given.dtype or "f32", bench.home)
    rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in sides}
    for _ in range(given.rounds + 1):
        prompt = torch.randint(500, (given.prompt,)).tolist()
        for name, generate in sides.items():
            time.sleep(0.3)
            rounds[name].append(speeds(generate, prompt, given.tokens))
    for name, results in rounds.items():
        reading, generating = map(statistics.median, zip(*results[1:], strict=True))
        print(f"{name}: reads {reading:.0f} tokens/s, and generates {generating:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["attention", "model"])
    parser.add_argument("models", nargs="*", help="folders, .gguf files or names on the Hub")
    parser.add_argument("--devices", nargs="+", default=["cuda", "vulkan"])
    parser.add_argument("--dtype", choices=list(DTYPES), help="by default bf16, or the model's")
    parser.add_argument("--calls", type=int, default=20, help="of attention, in each timed batch")
    parser.add_argument("--prompt", type=int, default=128, help="its tokens")
    parser.add_argument("--tokens", type=int, default=128, help="to generate")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--transformers", action="store_true", help="also time the first model in that library"
    )
    given = parser.parse_args()
    bench = Bench([kr.device(name) for name in given.devices], given.calls)
    if given.what == "model":
        return time_models(given, bench)
    for case in ATTENTION:
        times = time_attention(bench, case, given.dtype or "bf16")
        print(
            case,
            *(f"{name} {' / '.join(f'{ms:.3f}' for ms in each)}" for name, each in times.items()),
            sep="  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
