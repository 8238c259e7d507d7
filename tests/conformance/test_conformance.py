"""Every operator against PyTorch in float64. Without --all, a GPU back end runs a sample of the cases."""

import os
import random
import re

import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from conformance.dtypes import TORCH, main_dtype
from conformance.families import ROWS
from conformance.inputs import SPECIALS
from conformance.layouts import LAYOUTS
from conformance.runner import Case, assert_close, check
from conformance.table import DECLARED

# The shape of their results depends on values, so a graph cannot record them.
WAITING = ("nonzero", "masked_select", "unique", "bincount")


def has_images(sample):
    return any(
        len(getattr(each, "shape", each if isinstance(each, tuple) else ())) >= 4
        for each in sample.inputs[:1]
    )


def cases_of(row):
    first = row.samples[0]
    return [
        Case(first, gives_out=False),
        Case(first, in_graph=row.name not in WAITING),
        *(Case(sample) for sample in row.samples),
        *(Case(first, layout) for layout in LAYOUTS[1:-1]),
        *(Case(sample, "channels_last") for sample in row.samples if has_images(sample)),
        *(Case(first, special=special) for special in SPECIALS),
    ]


def sampled(row, dtypes):
    """The first sample in the first dtype that is not narrow, and one more case that the name picks."""
    cases, choice = cases_of(row), random.Random(row.name)
    plain = [case for case in cases if case.sample is row.samples[0] and case.layout == "contiguous"]
    return [(case, main_dtype(dtypes)) for case in plain] + [(choice.choice(cases), choice.choice(dtypes))]


def run(row, calls, device):
    failures = []
    for case, dtype in calls:
        result = case.sample.attributes.get("dtype") or dtype
        try:
            if device.supports(dtype) and device.supports(result) and row.takes(case.sample, dtype):
                check(row, case, dtype, device)
        except Exception as error:
            failures.append(f"{dtype} {case}{' in a graph' * case.in_graph}: {type(error).__name__}: {error}")
    if failures:
        pytest.fail(f"{len(failures)} of {len(calls)} cases fail:\n" + "\n".join(failures[:8]), pytrace=False)


def test_every_operator_has_a_row():
    assert sorted(ROWS) == sorted(DECLARED)


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize("name", ["softmax", "softmax_backward", "sum"])
def test_zeros_do_not_pass_for_small_values(name, dtype):
    expected = (2 * torch.randn(50257, generator=torch.Generator().manual_seed(0)).double()).softmax(0)
    actual = expected.to(TORCH[dtype], copy=True)
    assert_close(ROWS[name], "y", actual, expected, torch.ones_like(expected))
    actual[expected.median(0).indices] = 0
    with pytest.raises(AssertionError, match="1 of 50257 values of y are wrong"):
        assert_close(ROWS[name], "y", actual, expected, torch.ones_like(expected))


def takes_every_case(name, device, pytestconfig):
    # The debugger takes minutes over the GEMMs' tiles, and has a sample of the CPU's own plans.
    is_slow = os.environ.get("KERNELRY_DEBUG") and (
        re.match("conv|locally|.*matmul|bmm", name) or not os.environ.get("KERNELRY_NO_CPU_FORMS")
    )
    return pytestconfig.getoption("all") or (device.backend == "cpu" and not is_slow)


@pytest.mark.parametrize("name", ROWS)
def test_samples(name, device, pytestconfig):
    row, dtypes = ROWS[name], DECLARED[name]["dtypes"]
    if takes_every_case(name, device, pytestconfig):
        run(row, [(case, dtype) for dtype in dtypes for case in cases_of(row)], device)
    else:
        run(row, sampled(row, dtypes), device)


@pytest.mark.parametrize("name", ROWS)
def test_drawn_shapes(name, device, pytestconfig):
    if not takes_every_case(name, device, pytestconfig):
        pytest.skip("each shape may be another kernel: use --all")

    examples = 25 if device.backend == "cpu" else 4

    @settings(max_examples=examples, derandomize=True, database=None, deadline=None, phases=[Phase.generate])
    @given(st.data(), st.sampled_from(LAYOUTS), st.sampled_from(DECLARED[name]["dtypes"]))
    def check_drawn(data, layout, dtype):
        sample = ROWS[name].draw(lambda low, high: data.draw(st.integers(low, high)))
        # Where g is the same all along its dim, a softmax's gradient is zero, and only rounding is left.
        if layout == "broadcast" and name.endswith("max_backward") and sample.attributes.get("dim") == 0:
            layout = "contiguous"
        run(ROWS[name], [(Case(sample, layout), dtype)], device)

    check_drawn()
