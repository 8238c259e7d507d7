"""Every built-in kernel, by name: some call launches it, and gives the oracle's result."""

import json
import os
import re
import subprocess
import sys

import pytest
import torch

import kernelry as kr
from conformance.dtypes import TORCH, main_dtype
from conformance.families import ROWS
from conformance.inputs import make
from conformance.routes import CPU_PLANS, ROUTES, Route
from conformance.runner import Case, check
from conformance.table import DECLARED


def without_dtype(kernel):
    return re.sub(f"_({'|'.join(TORCH)})(?=__|$)", "", kernel)


def built_in_kernels():
    listing = subprocess.check_output([sys.executable, "-m", "kernelry", "list", "--json"])
    return sorted({without_dtype(kernel) for kernel in json.loads(listing)["kernels"]})


def launched(profiler):
    return {without_dtype(word) for word in profiler.summary().split()}


def usual_route(kernel):
    for name, declared in DECLARED.items():
        if kernel.split("__")[0] == f"{declared['family']}_{name}":
            return Route(name)
    pytest.fail(f"{kernel} is named after no operator: add it to routes.py")


KERNELS = built_in_kernels()
TUNERS_KERNEL = "runtime_compare"

pytestmark = pytest.mark.usefixtures("own_settings")


def skip_unless_plans_match(device, is_cpu_plan=False):
    if is_cpu_plan != (device.backend == "cpu" and not os.environ.get("KERNELRY_NO_CPU_FORMS")):
        pytest.skip("the CPU has variants of its own")


@pytest.mark.parametrize("kernel", [kernel for kernel in KERNELS if kernel != TUNERS_KERNEL])
def test_a_call_launches(kernel, device):
    route = ROUTES.get(kernel) or usual_route(kernel)
    skip_unless_plans_match(device, kernel in CPU_PLANS)
    row = ROWS[route.operator]
    dtype = route.dtype or main_dtype(DECLARED[route.operator]["dtypes"])
    kr.configure(vendors="off")
    with kr.Choose(route.choices), kr.Profiler() as profiler:
        check(row, Case(route.sample or row.samples[0], route.layout), dtype, device)
    if kernel not in launched(profiler) and not route.is_sure_on(device):
        pytest.skip("the device lacks what this kernel needs")
    # On the CPU the profiler names an operator's variant, and not its kernels.
    expected = route.choices if kernel in CPU_PLANS else kernel
    assert expected in launched(profiler), "routes.py must have a call that launches it"


# A winner stays for the process, so these sizes are of classes that no route uses.
TUNED = [
    ("softmax", "bf16", [(2051, 17)], {"dim": 0}),
    ("add", "f32", [(67, 3), (3,)], {}),
    ("transpose", "f32", [(131, 67)], {}),
    ("sum", "f32", [(1031, 67)], {"dim": 1}),
    ("softmax", "f32", [(3, 2056)], {}),
    ("layer_norm", "f16", [(3, 2051), (2051,), (2051,)], {}),
    ("rms_norm_backward", "f32", [(3, 2056), (3, 2056), (2056,)], {}),
    ("matmul", "f32", [(35, 261), (261, 3)], {}),
    ("matmul", "f16", [(40, 72), (72, 136)], {}),
    ("conv2d", "f32", [(1, 65, 5, 6), (2, 65, 3, 3)], {"precision": "winograd"}),
    ("max_pool2d", "f32", [(2, 35, 37)], {"kernel_size": 3, "stride": 1}),
    ("upsample_bilinear2d", "f32", [(1, 2, 19, 12)], {"size": (37, 28)}),
    ("fft", "c32", [(19, 384)], {}),
]


@pytest.mark.parametrize(
    ("name", "dtype", "shapes", "attributes"), TUNED, ids=[f"{n}-{d}" for n, d, *_ in TUNED]
)
def test_every_choice_of_the_tuner_is_right(name, dtype, shapes, attributes, device, pytestconfig):
    skip_unless_plans_match(device)
    if (name, dtype) != TUNED[0][:2] and not pytestconfig.getoption("all"):
        pytest.skip("each choice is another kernel: use --all")
    generator = torch.Generator().manual_seed(0)
    inputs = [kr.asarray(make(shape, dtype, generator), device=device) for shape in shapes]
    kr.configure(cache_dir="")
    with kr.Profiler() as profiler:
        trials = kr.tune(device, lambda: getattr(kr.ops, name)(*inputs, **attributes))
    assert TUNERS_KERNEL in launched(profiler)
    assert [trial for trial in trials if trial["problem"]] == []
