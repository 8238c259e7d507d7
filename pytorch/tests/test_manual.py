"""The examples, and the manual's table of coverage. Run as a program, it writes that table anew."""

import collections
import re
import runpy
import sys
import textwrap
from pathlib import Path

import pytest
import torch
import transformers

import kernelry.torch

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/pytorch.md"
TABLE = re.compile(r"(?<=<!-- coverage -->\n).*(?=<!-- end -->)", re.DOTALL)
VERSION = "PyTorch " + ".".join(torch.__version__.split(".")[:2])


def coverage_table():
    ways = kernelry.torch.coverage()

    def is_core(name):
        packet, _, overload = name.partition(".")
        return torch.Tag.core in getattr(getattr(torch.ops.aten, packet), overload or "default").tags

    lines = [f"| Overloads in {VERSION} | With a kernel | Decomposed | On the CPU |", "|-|-|-|-|"]
    for title, names in ("The core ATen set", filter(is_core, ways)), ("All of ATen", ways):
        counts = collections.Counter(ways[name] for name in names)
        lines.append(f"| {title} | {counts['kernel']} | {counts['decomposed']} | {counts['cpu']} |")
    # Users cannot reach the kernels of other libraries and back ends.
    foreign = r"_|.*(cudnn|miopen|mkldnn|slow_conv|depthwise|quantize|batch_norm|_backward|_jvp)"
    left = {
        name.partition(".")[0].rstrip("_")
        for name, way in ways.items()
        if way == "cpu" and not re.match(foreign, name)
    }
    listed = textwrap.fill(
        f"These public ones have a form that runs on the CPU: {', '.join(f'`{it}`' for it in sorted(left))}.",
        140,
    )
    return "\n".join([*lines, "", listed, ""])


def test_the_table_of_coverage_is_current():
    written = TABLE.search(PAGE.read_text())[0]
    if VERSION not in written:
        pytest.skip("the table is of another PyTorch")
    assert written == coverage_table(), f"run {__file__}"


def test_the_custom_operator_trains():
    example = runpy.run_path(str(ROOT / "examples/torch_operator/snake.py"))
    x = torch.randn(5, 7, dtype=torch.float64, device="kernelry").T.requires_grad_()
    torch.testing.assert_close(example["snake"](x, a=2.0), x + torch.sin(2 * x) ** 2 / 2)
    assert torch.autograd.gradcheck(lambda x: example["snake"](x, a=2.0), x)
    assert example["train"]("kernelry") < 0.01


def test_fine_tuning_gives_the_cpus_losses_and_text(monkeypatch, capsys, tmp_path):
    def run(device):
        options = ["--steps=3", "--batch=1", "--length=16", f"--device={device}", f"--save={tmp_path}"]
        monkeypatch.setattr(sys, "argv", ["fine_tune", str(ROOT / "LICENSE"), *options])
        runpy.run_path(str(ROOT / "examples/fine_tune/fine_tune.py"), run_name="__main__")
        *steps, text = capsys.readouterr().out.split("\n", 3)
        saved = transformers.AutoModelForCausalLM.from_pretrained(tmp_path).model.norm.weight
        return [float(line.split()[-1]) for line in steps], text, saved.sum().item()

    losses, text, weights = run("cpu")
    assert run("kernelry") == (pytest.approx(losses, abs=5e-4), text, pytest.approx(weights))


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(coverage_table(), PAGE.read_text()))
