import math
import operator
from collections.abc import Callable
from typing import Any

from .. import _core
from .._arithmetic import operand
from .._arrays import asarray
from .._core import Tensor
from ._base import filled_like, inexact, ops
from ._dtypes import iinfo

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "ceil",
    "clip", "conj", "copysign", "cos", "cosh", "divide", "equal", "exp", "expm1", "floor", "floor_divide",
    "greater", "greater_equal", "hypot", "imag", "isfinite", "isinf", "isnan", "less", "less_equal", "log",
    "log10", "log1p", "log2", "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor",
    "maximum", "minimum", "multiply", "negative", "nextafter", "not_equal", "positive", "pow", "real",
    "reciprocal", "remainder", "round", "sign", "signbit", "sin", "sinh", "sqrt", "square", "subtract",
    "tan", "tanh", "trunc", "where",
]  # fmt: skip

Unary = Callable[[Tensor], Tensor]
Binary = Callable[[Any, Any], Tensor]


def _unary(name: str, kinds: str = "biufc", otherwise: Unary = ops.copy) -> Unary:
    """The operator of that name, for those kinds of dtype."""
    declared = _core.functions[name]

    def function(x: Tensor, /) -> Tensor:
        return declared(x) if x.dtype.kind in kinds else otherwise(x)

    function.__doc__ = (declared.__doc__ or "").partition("\n")[0]
    return function


def _tensors(x1: Any, x2: Any, of_floats: bool = False) -> tuple[Tensor, Tensor]:
    """One of them may be a number."""
    if isinstance(x1, Tensor):
        return x1, operand(x1, x2, of_floats)
    if isinstance(x2, Tensor):
        return operand(x2, x1, of_floats), x2
    raise TypeError(
        f"one operand must be a tensor, and they are a {type(x1).__name__} and a {type(x2).__name__}"
    )


def _binary(name: str, of_floats: bool = False) -> Binary:
    declared = _core.functions[name]

    def function(x1: Any, x2: Any, /) -> Tensor:
        return declared(*_tensors(x1, x2, of_floats))  # type: ignore[no-any-return]

    function.__doc__ = (declared.__doc__ or "").partition("\n")[0]
    return function


def _operator(apply: Binary) -> Binary:
    def function(x1: Any, x2: Any, /) -> Tensor:
        return apply(x1, x2) if isinstance(x1, Tensor) or isinstance(x2, Tensor) else apply(*_tensors(x1, x2))

    function.__doc__ = apply.__doc__
    return function


def _truth(x: Any) -> Any:
    return x.astype("bool") if isinstance(x, Tensor) else bool(x)


def _never(x: Tensor) -> Tensor:
    result: Tensor = ops.full(shape=x.shape, value=False, dtype="bool", device=x.device)
    return result


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_invert = _unary("bitwise_not")
cos = _unary("cos")
cosh = _unary("cosh")
exp = _unary("exp")
expm1 = _unary("expm1")
log = _unary("log")
log10 = _unary("log10")
log1p = _unary("log1p")
log2 = _unary("log2")
negative = _unary("neg")
positive: Unary = _unary("copy")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
tan = _unary("tan")
tanh = _unary("tanh")
ceil = _unary("ceil", "f")
floor = _unary("floor", "f")
trunc = _unary("trunc", "f")
round = _unary("round", "fc")
conj: Unary = _unary("conj", "c")
isnan = _unary("isnan", "fc", _never)
isinf = _unary("isinf", "fc", _never)
isfinite = _unary("isfinite", "fc", lambda x: ~_never(x))
signbit = _unary("signbit", "f", lambda x: x < 0)
reciprocal = _unary("reciprocal", "fc", lambda x: 1 / inexact(x))

add = _operator(operator.add)
subtract = _operator(operator.sub)
multiply = _operator(operator.mul)
divide = _operator(operator.truediv)
floor_divide = _operator(operator.floordiv)
remainder = _operator(operator.mod)
pow = _operator(operator.pow)
bitwise_and = _operator(operator.and_)
bitwise_or = _operator(operator.or_)
bitwise_xor = _operator(operator.xor)
bitwise_left_shift = _operator(operator.lshift)
bitwise_right_shift = _operator(operator.rshift)
equal = _operator(operator.eq)
not_equal = _operator(operator.ne)
less = _operator(operator.lt)
less_equal = _operator(operator.le)
greater = _operator(operator.gt)
greater_equal = _operator(operator.ge)
logical_and = _operator(lambda x1, x2: _truth(x1) & _truth(x2))
logical_or = _operator(lambda x1, x2: _truth(x1) | _truth(x2))
logical_xor = _operator(lambda x1, x2: _truth(x1) ^ _truth(x2))
atan2 = _binary("atan2", of_floats=True)
copysign = _binary("copysign", of_floats=True)
hypot = _binary("hypot", of_floats=True)
logaddexp = _binary("logaddexp", of_floats=True)
nextafter = _binary("nextafter", of_floats=True)
maximum = _binary("maximum")
minimum = _binary("minimum")


def real(x: Tensor, /) -> Tensor:
    """A view."""
    return _core.part_view(x, False) if x.dtype.kind == "c" else x


def imag(x: Tensor, /) -> Tensor:
    """A view; or of a real x, zeros that cannot be written."""
    return _core.part_view(x, True) if x.dtype.kind == "c" else filled_like(x, 0, ()).expand(x.shape)


def logical_not(x: Tensor, /) -> Tensor:
    return ~x.astype("bool")


def square(x: Tensor, /) -> Tensor:
    return x * x


def sign(x: Tensor, /) -> Tensor:
    """-1, 0 or 1, and NaN for NaN. Of a complex x, x / abs(x)."""
    result: Tensor = ops.where(ops.isnan(x), x, ops.sign(x)) if x.dtype.kind == "f" else ops.sign(x)
    return result


def where(condition: Tensor, x1: Any, x2: Any, /) -> Tensor:
    """x1 where the condition holds, else x2. Either or both may be numbers."""
    if not isinstance(x1, Tensor) and not isinstance(x2, Tensor):
        x1 = operand(_truth(condition), x1)
    result: Tensor = ops.where(_truth(condition), *_tensors(x1, x2))
    return result


def clip(x: Tensor, /, min: Any = None, max: Any = None) -> Tensor:
    """x raised to min and then lowered to max, in its own dtype. Each is a number, a tensor or None."""
    min, max = (asarray(each, device=x.device) if getattr(each, "ndim", 0) else each for each in (min, max))
    bounds = {"min": min, "max": max}
    plain = {
        side: bound for side, bound in bounds.items() if bound is not None and not isinstance(bound, Tensor)
    }
    if x.dtype.kind in "iu":
        # The nearest integer that keeps the bound, and that the dtype holds.
        limits, inward = iinfo(x), {"min": math.ceil, "max": math.floor}
        plain = {
            side: inward[side](sorted((limits.min, bound, limits.max))[1]) for side, bound in plain.items()
        }
    result: Tensor = maximum(x, min).astype(x.dtype) if isinstance(min, Tensor) else x
    result = ops.clamp(result, **plain) if plain else result
    result = minimum(result, max).astype(x.dtype) if isinstance(max, Tensor) else result
    return ops.copy(x) if result is x else result
