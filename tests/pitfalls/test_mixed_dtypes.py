"""Calls whose tensors have several dtypes."""

import pytest
import torch

import kernelry as kr


def normals(*shapes, dtype):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator).to(dtype) for shape in shapes]


def on_host(tensor):
    return torch.from_dlpack(tensor.to("cpu"))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("m", "k", "n"), [(64, 72, 136), (35, 2050, 3)])
def test_matmul_keeps_narrow_operands_sums_in_f32(m, k, n, dtype, device):
    a, b, bias = normals((m, k), (k, n), (n,), dtype=dtype)
    y = kr.matmul(*(kr.asarray(each, device=device) for each in (a, b, bias)), dtype="f32")
    assert y.dtype == "f32"
    error = on_host(y) - (a.double() @ b.double() + bias.double())
    # A result that was rounded to 16 bits would err a hundred times as much.
    assert (error.abs() <= 1.3e-6 * (a.double().abs() @ b.double().abs())).all()


def test_matmul_refuses_any_other_result(device):
    x = kr.full(shape=(2, 2), value=1, device=device)
    with pytest.raises(kr.Error, match="dtype is bf16, and must be the operands' f32"):
        kr.matmul(x, x, dtype="bf16")


@pytest.mark.parametrize("in_graph", [False, True])
def test_adamw_takes_f32_weights_with_bf16_gradients(in_graph, device):
    (p,), (g,) = normals((1031,), dtype=torch.float32), normals((1031,), dtype=torch.bfloat16)
    ours = [kr.asarray(each.clone(), device=device) for each in (p, g, p * 0, p * 0)]
    if in_graph:
        step = kr.full(shape=(), value=1, dtype="i64", device=device)
        with kr.Graph(device) as graph:
            kr.adamw_step(*ours, step=step, lr=0.1)
        graph.replay()
    else:
        kr.adamw_step(*ours, step=1, lr=0.1)
    p.grad = g.float()
    optimizer = torch.optim.AdamW([p], lr=0.1)
    optimizer.step()
    torch.testing.assert_close(on_host(ours[0]), p)
    torch.testing.assert_close(on_host(ours[2]), optimizer.state[p]["exp_avg"])
