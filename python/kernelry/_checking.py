"""check_operator: an operator against a reference, in every way that it may be called."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from . import _core
from ._arrays import asarray
from ._core import Device, Graph, Tensor
from ._dtypes import DType, DTypeLike
from ._error import Error
from ._layouts import LAYOUTS, junk, laid_out
from ._samples import Array, Inputs, Sample, as_tuple, each_tensor, prepared, tensors_in, widened

TOLERANCES = {"bf16": 1.6e-2, "f16": 2e-3, "f32": 1e-4, "f64": 1e-11, "c32": 1e-4, "c64": 1e-11}


class _Fault(Exception):
    pass


def _compare(name: str, result: Tensor, expected: Array, tolerance: float) -> None:
    if result.shape != expected.shape:
        raise _Fault(f"{name} has shape {list(result.shape)}, and the reference's has {list(expected.shape)}")
    found = widened(result)
    is_right = found == expected
    if result.dtype.kind in "fc":
        # What is too large for the dtype becomes infinite, and what is too small becomes 0.
        is_right |= found == widened(asarray(expected, result.dtype))
        is_right |= np.isnan(found) & np.isnan(expected)
        # The margin follows the values, so zeros never pass for small numbers.
        sizes = np.abs(expected[np.isfinite(expected)])
        margin = tolerance * (np.abs(expected) + (sizes.mean() if sizes.size else 0))
        with np.errstate(invalid="ignore"):
            is_right |= np.isfinite(expected) & (np.abs(found - expected) <= margin)
    if not is_right.all():
        first = tuple(np.argwhere(~is_right)[0].tolist())
        raise _Fault(
            f"{name}{list(first)} is {found[first]}, and the reference gives {expected[first]}"
            f" ({np.count_nonzero(~is_right)} of {found.size} elements are wrong)"
        )


def _is_switch(choice: dict[str, Any]) -> bool:
    """A choice among variants, or between two ways of doing the work."""
    return bool(choice["is_among_variants"]) or set(choice["candidates"]) == {"0", "1"}


def _are_equal(a: Tensor, b: Tensor) -> bool:
    return np.array_equal(a.numpy(), b.numpy(), equal_nan=True)


@dataclass
class _Case:
    """One sample on one device. Each of its ways to call the operator raises _Fault or Error."""

    op: Callable[..., Any]
    declaration: dict[str, Any]
    sample: Sample
    device: Device
    dtype: DType
    tolerance: float | None
    # Those of the first call, which tell the dtypes that `out` must have.
    results: Sequence[Tensor] = ()
    # The switches that the last call made.
    choices: Sequence[dict[str, Any]] = ()

    def ways(self) -> Iterator[tuple[str, Callable[[], None]]]:
        for layout in LAYOUTS:
            yield f"{layout} inputs", partial(self.with_inputs, layout)
        if not self.declaration["in_place"]:
            for layout in ("contiguous", "strided", "unaligned"):
                yield f"{layout} out", partial(self.with_out, layout)
            for position, result in enumerate(self.results):
                for i, x in enumerate(self.sample.inputs):
                    if isinstance(x, Tensor) and (x.shape, x.dtype) == (result.shape, result.dtype):
                        name = self.declaration["inputs"][i]["name"]
                        yield f"out that is {name}", partial(self.with_overlap, position, i, 0)
                        yield f"out that overlaps {name}", partial(self.with_overlap, position, i, 1)
        yield "a graph's replay", self.in_graph

    def inputs(self, layout: str = "contiguous") -> list[Any]:
        return each_tensor(lambda x: laid_out(x.to(self.device), layout), self.sample.inputs)

    def call(self, inputs: Inputs, out: Sequence[Tensor | None] = ()) -> tuple[Tensor, ...]:
        given = {"out": tuple(out) if len(out) > 1 else out[0]} if out else {}
        results: list[Tensor] = []
        made = _core.choices_of(
            lambda: results.extend(as_tuple(self.op(*inputs, **self.sample.attributes, **given)))
        )
        self.choices = [choice for choice in made if _is_switch(choice)]
        return tuple(results)

    def check(self, results: Sequence[Tensor]) -> None:
        if len(results) != len(self.sample.expected):
            raise _Fault(f"it has {len(results)} results, and the reference has {len(self.sample.expected)}")
        names = self.declaration["results"]
        for name, result, expected in zip(names, results, self.sample.expected, strict=True):
            usual = max(TOLERANCES.get(dtype.name, 0) for dtype in (self.dtype, result.dtype))
            _compare(name, result, expected, usual if self.tolerance is None else self.tolerance)

    def spoil_spare_memory(self) -> None:
        """The pool would hand out an earlier call's results, and hide an element that is not written."""
        likes = [*self.results, *tensors_in(self.sample.inputs)]
        spoiled = [junk(like.shape, like.dtype, self.device) for like in likes for _ in range(4)]
        spoiled.clear()

    def with_inputs(self, layout: str) -> None:
        inputs = self.inputs(layout)
        self.spoil_spare_memory()
        results = self.call(inputs)
        self.check(results)
        self.results = self.results or results
        pairs = zip(tensors_in(inputs), tensors_in(self.sample.inputs), strict=True)
        if not self.declaration["in_place"] and not all(_are_equal(*pair) for pair in pairs):
            raise _Fault("it changed an input")

    def with_out(self, layout: str) -> None:
        places = [LAYOUTS[layout](result) for result in self.results]
        self.call(self.inputs(), [out for out, _ in places])
        self.check([out for out, _ in places])
        for out, memory in places:
            out.copy_from(junk(out.shape, out.dtype, self.device))
            if not _are_equal(memory, junk(memory.shape, memory.dtype, self.device)):
                raise _Fault("it wrote outside out")

    def with_overlap(self, position: int, input_position: int, shift: int) -> None:
        inputs = self.inputs()
        x = inputs[input_position]
        memory = junk((x.size + shift,), x.dtype, self.device)
        inputs[input_position] = memory[: x.size].reshape(x.shape)
        inputs[input_position].copy_from(x)
        out = memory[shift:].reshape(x.shape)
        results = self.call(inputs, [out if i == position else None for i in range(len(self.results))])
        self.check([out if i == position else result for i, result in enumerate(results)])

    def in_graph(self) -> None:
        """It is recorded on other values, which a replay must not have kept."""
        inputs = self.inputs()
        pairs = list(zip(tensors_in(inputs), tensors_in(self.sample.inputs), strict=True))
        for x, values in pairs:
            if x.dtype == self.dtype:
                x.copy_from(asarray(np.flip(values.numpy()).copy(), x.dtype))
        with Graph(self.device) as graph:
            results = self.call(inputs)
        for result in results:
            result.copy_from(junk(result.shape, result.dtype, self.device))
        for x, values in pairs:
            x.copy_from(values)
        graph.replay()
        self.check(results)


def check_operator(
    op: Callable[..., Any],
    samples: Iterable[Any],
    reference: Callable[..., Any],
    *,
    devices: Iterable[Device | str] | None = None,
    dtypes: Iterable[DTypeLike] | None = None,
    tolerance: float | None = None,
) -> list[str]:
    """Raises AssertionError unless the operator agrees with the reference, and lists the calls that it made.

    It tries every device, variant and dtype, with strided and empty inputs, with `out=`, and in a graph.
    A sample is an array, or a tuple of arrays that may end in a dict of attributes. The reference takes the
    same, rounded to the dtype and given as NumPy arrays of float64 or of integers.
    """
    name = op.__name__
    declaration = next((each for each in _core.operators() if name in (each["name"], *each["aliases"])), None)
    if declaration is None:
        raise TypeError(f"check_operator: {name} is not an operator: declare it with @kr.operator")
    samples = list(samples)
    devices = [devices] if isinstance(devices, str) else devices
    dtypes = [dtypes] if isinstance(dtypes, str) else dtypes
    chosen_devices = _core.devices() if devices is None else [_core.device(each) for each in devices]
    made: list[str] = []
    for dtype in map(_core.dtype, declaration["dtypes"] if dtypes is None else dtypes):
        ready = [
            sample
            for number, given in enumerate(samples)
            for sample in prepared(f"sample {number}", given, declaration, dtype, reference)
        ]
        if not any(expected.any() for sample in ready for expected in sample.expected):
            raise ValueError(f"check_operator: in {dtype}, no sample has a result that is not zero")
        for device, sample in itertools.product(chosen_devices, ready):
            if device.supports(dtype):
                made += _check_variants(_Case(op, declaration, sample, device, dtype, tolerance))
    if not made:
        raise ValueError(f"check_operator: none of the devices runs {name} in any of the dtypes")
    return made


def _check_variants(case: _Case) -> Iterator[str]:
    """First with the usual choices. Each other variant that a call could have taken then gets a turn."""
    turns: list[list[str]] = [[]]
    known: set[str] = set()
    for forced in turns:
        for way, attempt in case.ways():
            case.choices = []
            fault = None
            try:
                with _core.Choose(",".join(forced)):
                    attempt()
            except (_Fault, Error) as error:
                fault = error
            ran = dict.fromkeys(f"{choice['name']}={choice['chosen']}" for choice in case.choices)
            variant = " and ".join(ran or forced) or "default"
            call = f"{case.declaration['name']} on {case.device}, variant {variant}, {case.dtype}"
            call += f", {case.sample.name}, {way}"
            if fault is not None:
                raise AssertionError(f"{call}: {fault}") from (fault if isinstance(fault, Error) else None)
            yield call
            for other in sorted(_passed_over(case.choices) - known):
                known.add(other)
                turns.append([*forced, other])
        known.update(ran)


def _passed_over(choices: Sequence[dict[str, Any]]) -> set[str]:
    return {
        f"{choice['name']}={candidate}"
        for choice in choices
        for candidate in choice["candidates"]
        if candidate != choice["chosen"]
    }
