"""Turns a sample's descriptions into values."""

import math

import torch

from conformance.dtypes import PART, TORCH, is_inexact, widened
from conformance.table import Condition, Data, Given, Index, Made

# What is sprinkled among ordinary values. Only a function of single elements can take the largest ones,
# which would overflow the squares and products of any other.
SPECIALS = ["nonfinite", "huge"]


def special_values(kind, dtype, elementwise):
    if not is_inexact(dtype):
        limits = torch.iinfo(TORCH[dtype]) if dtype != "bool" else None
        return [limits.min, min(limits.max, 2**63 - 1)] if limits and kind == "huge" and elementwise else []
    if kind == "nonfinite":
        return [math.nan, math.inf, -math.inf, 0.0, -0.0]
    largest = torch.finfo(TORCH[PART.get(dtype, dtype)]).max
    if elementwise and dtype not in PART:
        return [largest, -largest, min(largest, 1e20), -min(largest, 1e20), 100.0, -100.0, 20.0, -20.0, 1e-8]
    # Equal ones could cancel, and leave a result that is all rounding error.
    return [100.0, -30.0] if dtype == "f16" else [1e9, -3e8]


def random_data(data, dtype, generator):
    if dtype == "bool":
        return torch.rand(data.shape, generator=generator) < 0.5
    if not is_inexact(dtype):
        return torch.randint(0 if dtype[0] == "u" else -100, 100, data.shape, generator=generator)
    wide = torch.complex128 if dtype in PART else torch.float64
    if data.span is None:
        return torch.randn(data.shape, generator=generator, dtype=wide) * data.scale
    low, high = data.span
    return torch.rand(data.shape, generator=generator, dtype=wide) * (high - low) + low


def make(description, dtype, generator, special=None, elementwise=False):
    """A tensor of the dtype that the description asks for; None and lists stay as they are."""
    if description is None:
        return None
    if isinstance(description, list):
        return [make(each, dtype, generator, special, elementwise) for each in description]
    if isinstance(description, Given):
        return torch.tensor(description.values, dtype=torch.float64).to(TORCH[description.dtype or dtype])
    if isinstance(description, Made):
        return description.function(*description.arguments, generator)
    if isinstance(description, Index):
        return torch.randint(max(description.size, 1), description.shape, generator=generator).to(
            TORCH[description.dtype]
        )
    if isinstance(description, Condition):
        return random_data(description, "bool", generator)
    data = description if isinstance(description, Data) else Data(description)
    dtype = widened(dtype) if data.statistic else dtype
    values = random_data(data, dtype, generator)
    if data.diagonal:
        values.diagonal(0, -2, -1).add_(data.diagonal)
    extras = special_values(special, dtype, elementwise) if special and not data.tame else []
    if extras and values.numel():
        # Where results mix many inputs, a few special ones leave some of the results ordinary.
        count = values.numel() // 2 if elementwise else min(len(extras), values.numel() // 8)
        places = torch.randperm(values.numel(), generator=generator)[:count]
        values.view(-1)[places] = torch.tensor(extras, dtype=values.dtype)[torch.arange(count) % len(extras)]
    return (values.sort().values if data.sorted else values).to(TORCH[dtype])
