import runpy
from pathlib import Path

import pytest
import torch


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples/torch_operator/snake.py"))


@pytest.mark.parametrize("where", ["cpu", "cuda"])
def test_the_custom_operator_trains(example, where, request):
    if where == "cuda":
        request.getfixturevalue("cuda")
    x = torch.randn(5, 7, dtype=torch.float64, device=where).T.requires_grad_()
    torch.testing.assert_close(example["snake"](x, 2.0), x + torch.sin(2 * x) ** 2 / 2)
    assert torch.autograd.gradcheck(example["snake"], (x, 2.0))
    assert example["train"](where) < 0.01
