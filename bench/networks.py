"""Times the examples' networks in PyTorch eager, to set beside the times that train and resnet print."""

import argparse
import functools
import itertools
from collections.abc import Callable
from typing import Any

import torch
from run import milliseconds
from torch import nn


def network(model: str) -> Any:
    if model == "dense":
        return nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    layers = []
    for channels, filters in [(1, 16), (16, 32)]:
        layers += [nn.Conv2d(channels, filters, 3, padding=1, bias=False), nn.BatchNorm2d(filters)]
        layers += [nn.MaxPool2d(2), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10))


def normalized(inputs: int, outputs: int, taps: int, stride: int) -> Any:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, taps, stride, taps // 2, bias=False), nn.BatchNorm2d(outputs)
    )


def resnet18(device: str) -> Callable[[Any], Any]:
    def ready(*layers: Any) -> Any:
        return nn.Sequential(*layers).to(device).eval().requires_grad_(False)

    stem = ready(normalized(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
    head = ready(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))
    blocks = []
    for inputs, width in itertools.pairwise([64, 64, 64, 128, 128, 256, 256, 512, 512]):
        stride = width // inputs
        branch = ready(
            normalized(inputs, width, 3, stride), nn.ReLU(inplace=True), normalized(width, width, 3, 1)
        )
        blocks.append((branch, ready(normalized(inputs, width, 1, 2)) if stride == 2 else ready()))

    def forward(x: Any) -> Any:
        x = stem(x)
        for branch, shortcut in blocks:
            x = branch(x).add_(shortcut(x)).relu_()
        return head(x)

    return forward


def take_step(model: Any, optimizer: Any, images: Any, labels: Any, chosen: Any) -> None:
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(images[chosen]), labels[chosen]).backward()
    optimizer.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    device = parser.parse_args().device
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    images, labels = torch.rand(60000, 1, 28, 28, device=device), torch.randint(10, (60000,), device=device)
    chosen = torch.randperm(60000, device=device)[:256]
    for name in ("dense", "conv"):
        model = network(name).to(device)
        optimizer = torch.optim.AdamW(model.parameters(), 2e-3, fused=True)
        step = functools.partial(take_step, model, optimizer, images, labels, chosen)
        print(f"{name}: {milliseconds(step, getattr(torch, device).synchronize):.3f} ms a step")
    forward = functools.partial(resnet18(device), torch.randn(64, 3, 224, 224, device=device))
    print(f"resnet: {milliseconds(forward, getattr(torch, device).synchronize):.3f} ms for a batch of 64")


if __name__ == "__main__":
    main()
