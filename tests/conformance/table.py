"""What a row of the conformance table is made of. The rows are in rows/, a file for each family."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import torch

import kernelry as kr

# Other tests declare operators of their own, whose names have a dot.
DECLARED = {operator["name"]: operator for operator in kr.operators() if "." not in operator["name"]}


@dataclass(frozen=True)
class Data:
    """Values of the call's dtype: normal times `scale`, or uniform in `span`. A plain shape is one too."""

    shape: tuple
    scale: float = 1.0
    span: tuple | None = None
    statistic: bool = False  # f32 beside f16 and bf16
    tame: bool = False  # never given NaN, infinity or huge values
    sorted: bool = field(default=False, repr=False)  # along its last dim
    diagonal: float = field(default=0, repr=False)  # added to that of each matrix


@dataclass(frozen=True)
class Index:
    """Indices below `size`."""

    shape: tuple
    size: int
    dtype: str = "i64"


@dataclass(frozen=True)
class Condition:
    shape: tuple


@dataclass(frozen=True)
class Made:
    """What a function makes from its arguments and then a generator, in a dtype of its own."""

    function: Callable = field(repr=False)
    arguments: tuple


@dataclass(frozen=True)
class Given:
    """These very values, in the call's dtype unless another is named."""

    values: object
    dtype: str | None = None


class Sample:
    """One call: an input for each position (None if absent, a list for a list), and the attributes."""

    def __init__(self, *inputs, **attributes):
        self.inputs = inputs
        self.attributes = attributes

    def __repr__(self):
        return f"Sample{self.inputs}{self.attributes or ''}"


@dataclass(frozen=True)
class Row:
    name: str
    # Takes the inputs as float64, complex128, int64 or bool tensors, and the attributes.
    oracle: Callable
    # The first is of odd sizes, and is also run in every layout and with special values. The rest cover
    # empty, one-element and large inputs, and the attributes.
    samples: list
    # Makes a Sample from n(low, high), which draws an integer.
    draw: Callable
    # What the relative tolerance applies to beside each expected value:
    #   "each"    nothing
    #   "terms"   the sum of the magnitudes of its terms (the oracle of the inputs' magnitudes), at the
    #             precision of the accumulator
    #   "largest" the result's largest value, at the same precision, where the terms are not
    #             simple products
    #   "rounded" that value at the result's precision, where the terms are rounded to it for tensor cores
    #   "exact"   there is no tolerance
    error: str = "each"
    # Whether an infinity must be told from a NaN. Where they cancel, that depends on the order of the steps.
    tells_nan_from_infinity: bool = True
    # Gives the results' dtypes from the call's dtype and attributes, where the usual rule does not.
    result_dtypes: Callable | None = None
    # Whether the oracle is told the call's `dtype`, which its widened inputs no longer show.
    oracle_takes_dtype: bool = False
    # Whether a sample's attributes allow a dtype.
    takes: Callable = lambda sample, dtype: True
    # Of a backward operator: its forward's row, and the positions of the inputs that it differentiates.
    forward: "Row | None" = None
    positions: tuple = ()


def backward(name, forward, positions=(0,), **changes):
    """The row of a backward operator: autograd of the forward's oracle, on the forward's samples.

    Its inputs are found by name, among `g` and the forward's inputs and results.
    """
    changes = {"error": "largest", "result_dtypes": None, **changes}
    return replace(forward, name=name, forward=forward, positions=positions, **changes)


def gradients(row, inputs, attributes, g, given):
    """`given` has each forward result that the backward takes, as it was rounded, or None."""
    leaves = list(inputs)
    for position in row.positions:
        leaves[position] = inputs[position].clone().requires_grad_()

    def as_given(saved):
        for result, rounded in zip(results, given, strict=True):
            if rounded is not None and result.dtype == saved.dtype and result.is_set_to(saved):
                return rounded.to(saved.dtype)
        return saved

    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, as_given):
        results = as_tuple(row.forward.oracle(*leaves, **attributes))
    result = results[0]
    wanted = [leaves[position] for position in row.positions]
    if not result.requires_grad:
        return tuple(torch.zeros_like(leaf) for leaf in wanted)
    return torch.autograd.grad(result, wanted, g, materialize_grads=True)


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple | list) else (results,)
