"""Puts a .kr kernel and its backward into a PyTorch model as a custom operator, and trains the model."""

import functools
from pathlib import Path
from typing import Any

import torch

import kernelry as kr

SOURCE = Path(__file__).with_suffix(".kr").read_text()
FORWARD = kr.Kernel(SOURCE, entry="forward", name="snake.kr")
BACKWARD = kr.Kernel(SOURCE, entry="backward", name="snake.kr")


@functools.cache
def queue_on(stream: torch.cuda.Stream) -> kr.Queue:
    return kr.Queue(str(stream.device), stream=stream)


def launch(kernel: kr.Kernel, inputs: list[torch.Tensor], a: float) -> torch.Tensor:
    """The kernel works on PyTorch's own memory, and in order with its stream."""
    inputs = [x.detach().contiguous() for x in inputs]
    result = torch.empty_like(inputs[0])
    with queue_on(torch.cuda.current_stream(result.device)) if result.is_cuda else kr.device("cpu").queue:
        kernel(*inputs, result, a, result.numel(), items=result.numel())
    return result


def forward(x: torch.Tensor, a: float) -> torch.Tensor:
    return launch(FORWARD, [x], a)


def backward(g: torch.Tensor, x: torch.Tensor, a: float) -> torch.Tensor:
    return launch(BACKWARD, [g, x], a)


def remember(ctx: Any, inputs: tuple[torch.Tensor, float], output: torch.Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.a = inputs[1]


snake = torch.library.custom_op("example::snake", forward, mutates_args=())
snake_backward = torch.library.custom_op("example::snake_backward", backward, mutates_args=())
snake.register_autograd(
    lambda ctx, g: (snake_backward(g, *ctx.saved_tensors, ctx.a), None), setup_context=remember
)
# For torch.compile, which needs only the results' shapes.
snake.register_fake(lambda x, a: x.new_empty(x.shape))
snake_backward.register_fake(lambda g, x, a: x.new_empty(x.shape))


def train(device: str) -> float:
    """Fits a wave on a slope, and gives the last loss."""
    torch.manual_seed(0)
    first, second = torch.nn.Linear(1, 64).to(device), torch.nn.Linear(64, 1).to(device)
    optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], lr=0.01)
    x = torch.linspace(-3, 3, 256, device=device)[:, None]
    for _ in range(400):
        loss = torch.nn.functional.mse_loss(second(snake(first(x), 2.0)), x + torch.sin(3 * x))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return float(loss.detach())


if __name__ == "__main__":
    where = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"On {where}, the loss fell to {train(where):.5f}")
