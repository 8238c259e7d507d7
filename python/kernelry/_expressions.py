from typing import Any

from ._arithmetic import beside
from ._arrays import TensorLike, asarray
from ._core import Tensor, functions


def elementwise(expression: str, /, *, out: TensorLike | None = None, **operands: Any) -> Tensor:
    """An expression of the dialect in one cached kernel: elementwise("a * b + exp(c)", a=a, b=b, c=2).

    The operands broadcast. They are tensors of one dtype, or numbers.
    """
    first = next((asarray(each) for each in operands.values() if hasattr(each, "__dlpack__")), None)
    if first is None:
        raise TypeError("elementwise: one operand at least must be a tensor")
    tensors = [beside(first, each) for each in operands.values()]
    result: Tensor = functions["elementwise"](
        tensors, expression=expression, names=",".join(operands), out=out
    )
    return result
