"""Hopper's own matmul, in each tiling and dtype. Small integers make every sum exact."""

import itertools

import pytest
import torch

import kernelry as kr
from conformance.routes import is_hopper

TILINGS = range(1, 7)


@pytest.fixture(autouse=True)
def needs_hopper(cuda):
    if not is_hopper("cuda")(cuda):
        pytest.skip("the device is not Hopper")


def on_sm90(tiling, operator, *operands, **attributes):
    moved = [kr.asarray(each.cuda()) for each in operands]
    with kr.Choose(f"matmul=sm90,matmul sm90 tiling={tiling}"), kr.Profiler() as profiler:
        result = operator(*moved, **attributes)
    assert "__sm90" in profiler.summary()
    return torch.from_dlpack(result).cpu()


def integers(*shape, turned=False):
    values = torch.randint(-2, 3, shape, generator=torch.Generator().manual_seed(sum(shape))).float()
    return values.mT.contiguous().mT if turned else values


@pytest.mark.parametrize("tiling", TILINGS)
@pytest.mark.parametrize(
    ("dtype", "result"), [(torch.half, "f16"), (torch.bfloat16, "f32"), (torch.float, "f32")]
)
def test_any_layout_with_a_bias(tiling, dtype, result):
    # An odd k leaves rows unaligned, so that they are copied.
    for k, turned in itertools.product([328, 75], [False, True]):
        a, b, bias = integers(3, 296, k, turned=turned), integers(k, 456, turned=not turned), integers(456)
        operands = (each.to(dtype) for each in (a, b, bias))
        c = on_sm90(tiling, kr.matmul, *operands, precision="tf32", dtype=result)
        assert torch.equal(c.float(), a @ b + bias)


@pytest.mark.parametrize("tiling", TILINGS)
@pytest.mark.parametrize(("dtype", "result"), [(torch.float8_e4m3fn, "bf16"), (torch.float8_e5m2, "f32")])
def test_scales_of_rows_and_columns(tiling, dtype, result):
    a, b = integers(2900, 656), integers(656, 3080, turned=result == "f32")
    a_scale, b_scale = 2 ** integers(2900), 2 ** integers(3080)
    c = on_sm90(tiling, kr.scaled_matmul, a.to(dtype), b.to(dtype), a_scale, b_scale, dtype=result)
    assert torch.equal(c, (a @ b * a_scale[:, None] * b_scale).to(c.dtype))


def test_long_sums_of_8_bit_floats_keep_their_low_bits():
    a = torch.ones(64, 8192)
    a[:, :128] = 64
    operands = (a.to(torch.float8_e4m3fn), a.T.to(torch.float8_e4m3fn), torch.ones(1), torch.ones(1))
    assert torch.equal(on_sm90(0, kr.scaled_matmul, *operands, dtype="f32"), a @ a.T)


def test_tf32_rounds_to_the_nearest():
    a, b = torch.zeros(8, 8), torch.eye(8) + 1
    a[:5, 0] = torch.tensor([1 + 7 * 2.0**-13, 1 + 3 * 2.0**-13, torch.inf, -torch.inf, torch.nan])
    c = on_sm90(0, kr.matmul, a, b, precision="tf32")
    a[:2, 0] = torch.tensor([1 + 2.0**-10, 1])
    torch.testing.assert_close(c, a @ b, rtol=0, atol=0, equal_nan=True)
