"""check_operator's samples, with the results that the reference gives for them."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ._arrays import asarray
from ._core import Tensor
from ._dtypes import DType

Array: TypeAlias = npt.NDArray[Any]
# A list input is a list of tensors, and an absent one is None.
Inputs: TypeAlias = Sequence[Any]


def each_tensor(change: Callable[[Tensor], Any], inputs: Inputs) -> list[Any]:
    """The inputs, with every tensor changed."""
    return [x if x is None else each_tensor(change, x) if isinstance(x, list) else change(x) for x in inputs]


def tensors_in(inputs: Inputs) -> list[Tensor]:
    found: list[Tensor] = []
    each_tensor(found.append, inputs)
    return found


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def widened(x: Tensor) -> Array:
    """A copy, with floats in double precision."""
    values = x.numpy()
    return values.astype({"f": np.float64, "c": np.complex128}.get(x.dtype.kind, values.dtype))


@dataclass
class Sample:
    """Its inputs are on the CPU."""

    name: str
    inputs: Inputs
    attributes: Mapping[str, Any]
    expected: list[Array]


def _converted(given: Any, declared: Mapping[str, Any], dtype: DType) -> Any:
    if given is None:
        return None
    if declared["list"]:
        return [_converted(each, {**declared, "list": False}, dtype) for each in given]
    statistic = "f32" if dtype in ("f16", "bf16") else dtype
    wanted = {"data": dtype, "any": dtype, "statistic": statistic}.get(declared["kind"])
    return asarray(given, wanted, "cpu")


def _emptied(inputs: Inputs) -> Iterator[Inputs]:
    """Guesses at the inputs that share the first one's leading dim, with that dim's size made 0."""
    first = next(iter(tensors_in(inputs)), None)
    if first is None or first.ndim == 0:
        return

    def emptied(is_batched: Callable[[Tensor], bool]) -> Inputs:
        return each_tensor(lambda x: x[:0] if x.shape[:1] == first.shape[:1] and is_batched(x) else x, inputs)

    yield emptied(lambda x: x.ndim == first.ndim)
    yield emptied(lambda x: True)
    yield emptied(lambda x: x is first)


def prepared(
    name: str, given: Any, declaration: Mapping[str, Any], dtype: DType, reference: Callable[..., Any]
) -> Iterator[Sample]:
    """The sample in the dtype, and then an empty one like it if the reference takes one."""
    arguments = list(as_tuple(given))
    attributes = arguments.pop() if arguments and isinstance(arguments[-1], Mapping) else {}
    if len(arguments) > len(declaration["inputs"]):
        raise TypeError(f"check_operator: {name} has more inputs than {declaration['name']} takes")
    inputs = [_converted(*pair, dtype) for pair in zip(arguments, declaration["inputs"], strict=False)]

    def sample(name: str, inputs: Inputs) -> Sample:
        results = as_tuple(reference(*each_tensor(widened, inputs), **attributes))
        return Sample(name, inputs, attributes, [np.asarray(each) for each in results])

    yield sample(name, inputs)
    for guess in _emptied(inputs):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                empty = sample(f"{name} made empty", guess)
        except (ValueError, IndexError, RuntimeError, ZeroDivisionError):
            continue
        yield empty
        return
