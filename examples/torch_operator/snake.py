"""Makes an operator of Kernelry's, with its backward, one of PyTorch's, and trains a model with it."""

import torch

import kernelry as kr
import kernelry.torch

values = kr.Elementwise("snake", "const real wave = sin(a * x); y = x + wave * wave / a", numbers="a")
slopes = kr.Elementwise("snake_backward", "y = g * (1 + sin(2 * a * x))", inputs="g, x", numbers="a")


@kr.operator("example.snake")
def forward(x: kr.Tensor, *, a: float = 1.0) -> kr.Tensor:
    """The snake activation, x + sin(a x)^2 / a."""
    y: kr.Tensor = values(x, a=a)
    return y


@kr.operator("example.snake_backward")
def backward(g: kr.Tensor, x: kr.Tensor, *, a: float = 1.0) -> kr.Tensor:
    """Its gradient."""
    dx: kr.Tensor = slopes(g, x, a=a)
    return dx


snake = kernelry.torch.as_torch_operator(forward, backward)


def train(device: str) -> float:
    """Fits a wave on a slope, and gives the last loss."""
    torch.manual_seed(0)
    first, second = torch.nn.Linear(1, 64).to(device), torch.nn.Linear(64, 1).to(device)
    optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], lr=0.01)
    x = torch.linspace(-3, 3, 256, device=device)[:, None]
    for _ in range(400):
        loss = torch.nn.functional.mse_loss(second(snake(first(x), a=2.0)), x + torch.sin(3 * x))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return float(loss.detach())


if __name__ == "__main__":
    print(f"On {kr.device()}, the loss fell to {train('kernelry'):.5f}")
