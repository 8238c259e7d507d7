"""Times the ATen calls of real models' training steps, in PyTorch eager and as Kernelry's operators.

A step is recorded from `transformers` in bf16, with random weights. Each distinct call is then checked and
timed on the tensors that it had. A call that has no entry in aten.py counts with PyTorch's time on both
sides.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from aten import FREE, OPERATORS
from run import Bench, as_list, milliseconds, moved
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

import kernelry as kr

Inputs = dict[str, torch.Tensor]


def images(kind: str, batch: int, layout: Any, attention: str) -> tuple[Any, Inputs]:
    settings = transformers.AutoConfig.for_model(kind, num_labels=1000)
    attention = attention if kind == "vit" else "eager"
    model = transformers.AutoModelForImageClassification.from_config(settings, attn_implementation=attention)
    pixels = torch.randn(batch, 3, 224, 224).to(torch.bfloat16, memory_format=layout)
    return model.to(memory_format=layout), {"pixel_values": pixels, "labels": torch.randint(1000, (batch,))}


def text(head: Any, kind: str, shape: tuple[int, int], dropouts: str, attention: str) -> tuple[Any, Inputs]:
    settings = transformers.AutoConfig.for_model(
        kind, use_cache=False, **dict.fromkeys(dropouts.split(), 0.0)
    )
    tokens = torch.randint(settings.vocab_size, shape)
    return head.from_config(settings, attn_implementation=attention), {"input_ids": tokens, "labels": tokens}


def models(shrink: int) -> dict[str, Callable[[str], tuple[Any, Inputs]]]:
    """`shrink` divides each batch. There is no dropout, whose results could not be checked."""
    causal, masked = transformers.AutoModelForCausalLM, transformers.AutoModelForMaskedLM
    batch, first, last = 64 // shrink, torch.contiguous_format, torch.channels_last
    return {
        "ResNet-50": partial(images, "resnet", batch, first),
        "ResNet-50, channels last": partial(images, "resnet", batch, last),
        "ViT-B/16": partial(images, "vit", batch, first),
        "GPT-2": partial(text, causal, "gpt2", (8, 1024 // shrink), "resid_pdrop embd_pdrop attn_pdrop"),
        "ConvNeXt-T, channels last": partial(images, "convnext", batch, last),
        "BERT-base": partial(
            text, masked, "bert", (32, 256 // shrink), "hidden_dropout_prob attention_probs_dropout_prob"
        ),
    }


def placed(model: Any, inputs: Inputs, device: str) -> tuple[Any, Inputs]:
    return model.to(device, torch.bfloat16).train(), {name: x.to(device) for name, x in inputs.items()}


@dataclass
class Call:
    function: Any
    arguments: Any
    keywords: Any
    count: int = 0


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Keeps the first of each kind of call, by a text that gives its shapes and strides."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: dict[str, Call] = {}

    def __torch_dispatch__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        name = function.overloadpacket.__name__
        if not function.is_view and name not in FREE:
            described = tree_map_only(
                torch.Tensor, lambda x: f"{list(x.shape)}@{list(x.stride())}", arguments
            )
            kept = tree_map_only(torch.Tensor, torch.Tensor.detach, arguments)
            key = f"{name} {described} {keywords or ''}".replace("'", "").strip()
            self.calls.setdefault(key, Call(function, kept, keywords)).count += 1
        return function(*arguments, **keywords)


def time_call(bench: Bench, key: str, call: Call) -> dict[str, Any]:
    def theirs() -> Any:
        return call.function(*call.arguments, **call.keywords)

    row: dict[str, Any] = {"call": key, "count": call.count, "ms": {}, "first_ms": {}}
    translate = OPERATORS.get(call.function.overloadpacket.__name__.removesuffix("_"))
    for device in bench.devices if translate else []:
        ours = translate(partial(moved, device=device), *call.arguments, **call.keywords)  # type: ignore[misc]
        start = time.perf_counter()
        results = as_list(ours())
        row["first_ms"][device.backend] = (time.perf_counter() - start) * 1e3
        device.synchronize()
        originals = tree_map_only(torch.Tensor, torch.clone, call.arguments)
        expected = next(
            each for each in as_list(call.function(*originals, **call.keywords)) if each is not None
        )
        bench.check(results[0], expected, "bf16", f"{key} on {device}")
        row["ms"][device.backend] = milliseconds(ours, device.synchronize, bench.calls)
    row["ms"]["eager"] = milliseconds(theirs, bench.wait, bench.calls)
    return row


def total_ms(rows: list[dict[str, Any]], who: str) -> float:
    return float(sum(row["count"] * row["ms"].get(who, row["ms"]["eager"]) for row in rows))


def time_model(bench: Bench, model: Any, inputs: Inputs, worst: int) -> dict[str, Any]:
    with Recorder() as recorder:
        model(**inputs).loss.backward()
    with torch.no_grad():
        rows = [time_call(bench, key, call) for key, call in recorder.calls.items()]
    runners = [each.backend for each in bench.devices]
    for who in runners:
        losses = [
            (row["count"] * (row["ms"][who] - row["ms"]["eager"]), row) for row in rows if who in row["ms"]
        ]
        for loss, row in sorted(losses, key=lambda each: -each[0])[:worst]:
            times = f"{row['count']} x {row['ms'][who]:.3f} for {row['ms']['eager']:.3f}"
            print(f"  {who} {loss:+.2f} ms: {times}, {row['call']}")
    return {
        "calls": sum(row["count"] for row in rows),
        "ms": {who: total_ms(rows, who) for who in ["eager", *runners]},
        "untranslated_ms": total_ms([row for row in rows if not row["first_ms"]], "eager"),
        "first_calls_s": {who: sum(row["first_ms"].get(who, 0) for row in rows) / 1e3 for who in runners},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--devices", nargs="+", default=["cuda", "vulkan"], help="cpu, or APIs of one NVIDIA GPU"
    )
    parser.add_argument("--only", default="", help="a text that the names of the models contain")
    parser.add_argument("--shrink", type=int, default=1, help="divides each batch")
    parser.add_argument("--calls", type=int, default=10, help="in each timed batch")
    parser.add_argument(
        "--worst", type=int, default=5, help="how many of the calls that lose most time to list"
    )
    parser.add_argument("--output", type=Path, help="the JSON file to write")
    options = parser.parse_args()
    bench = Bench([kr.device(name) for name in options.devices], options.calls)
    kr.configure(strict=True)
    report: dict[str, Any] = {
        "hardware": bench.devices[0].properties["name"],
        "torch": torch.__version__,
        "models": {},
    }
    for name, make in models(options.shrink).items():
        if options.only in name:
            report["models"][name] = time_model(bench, *placed(*make("eager"), bench.home), options.worst)
            print(name, report["models"][name], flush=True)
    if options.output:
        options.output.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
