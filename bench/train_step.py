"""Times a step of the train example's networks in PyTorch eager, to set beside the time that train prints."""

import argparse
import functools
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


if __name__ == "__main__":
    main()
