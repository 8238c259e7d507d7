import pytest
import torch
from comparing import assert_same

import kernelry as kr
import kernelry.torch

wave_elements = kr.Elementwise("wave", "y = sin(a * x) * (w + 1)", inputs="x, w", numbers="a")
slope_elements = kr.Elementwise(
    "wave_backward",
    "dx = g * a * cos(a * x) * (w + 1); dw = g * sin(a * x)",
    inputs="g, x, w",
    numbers="a",
    outputs="dx, dw",
)


@kr.operator("tests.wave")
def wave(x: kr.Tensor, w: kr.Tensor, *, a: float = 2.0) -> kr.Tensor:
    """sin(a x) (w + 1)."""
    return wave_elements(x, w, a=a)


@kr.operator("tests.wave_backward", results=["dx", "dw"])
def wave_backward(g: kr.Tensor, x: kr.Tensor, w: kr.Tensor, *, a: float = 2.0) -> tuple[kr.Tensor, kr.Tensor]:
    """Its gradients."""
    return slope_elements(g, x, w, a=a)


torch_wave = kernelry.torch.as_torch_operator(wave, wave_backward)


def test_a_kernel_works_on_the_tensors_own_memory(device):
    x = torch.zeros(2, 4, device=device)
    kr.Kernel("kernel count(out f32 y[]) { y[local_id(0)] = local_id(0); }", 4)(x[1], groups=1)
    shared = kernelry.torch.from_kernelry(kr.asarray(x)[1:, 2:])
    shared += 10
    assert x.tolist() == [[0, 0, 0, 0], [0, 1, 12, 13]]
    wave(x, x, a=0, out=x)
    assert not x.any()


@pytest.mark.parametrize("attributes", [{}, {"a": 0.5}])
@pytest.mark.parametrize("compiles", [False, True])
def test_an_operator_has_its_backward(device, attributes, compiles):
    def outcome(function, device):
        x, w = (it.to(device).requires_grad_() for it in inputs.clone())
        y = function(x, w, **attributes)
        return y, torch.autograd.grad(y.square().sum(), (x, w))

    inputs = torch.randn(2, 3, 5)
    expected = outcome(lambda x, w, a=2: torch.sin(a * x) * (w + 1), "cpu")
    assert_same(
        outcome(
            torch.compile(torch_wave, backend="kernelry", fullgraph=True) if compiles else torch_wave, device
        ),
        expected,
    )
    assert_same(outcome(torch_wave, "cpu"), expected)


def test_it_passes_pytorchs_own_checks():
    x, w = (torch.randn(3, 5, device="kernelry", requires_grad=True) for _ in range(2))
    checks = "test_schema", "test_faketensor", "test_aot_dispatch_dynamic"
    outcome = torch.library.opcheck(torch.ops.tests.wave.default, (x, w), {"a": 3.0}, test_utils=checks)
    assert outcome == dict.fromkeys(checks, "SUCCESS")


def test_what_cannot_be_an_operator_is_named():
    with pytest.raises(TypeError, match="operator of Kernelry's"):
        kernelry.torch.as_torch_operator(lambda x: x)
    with pytest.raises(TypeError, match="in place"):
        kernelry.torch.as_torch_operator(kr.swap_rows)
