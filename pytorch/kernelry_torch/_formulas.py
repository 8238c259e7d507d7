"""The pointwise operators, as expressions of the dialect. Eager calls and torch.compile both read this table.

The arguments are a, b, c and so on, in the schema's order. Each has been converted to V, the type that the
operator computes in, which is stored as S; a_, b_ and so on are as they were given. A function gives the
expression where an option decides it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

Expression = str | Callable[..., str]

_WRAPS_BOUNDS = torch.ones(1, dtype=torch.uint8, device="cpu").clamp(-1).item() != 1


class Formula(NamedTuple):
    real: Expression
    complex: Expression | None = None
    # For integers and bools, if it differs.
    integer: Expression | None = None


def _any(expression: Expression) -> Formula:
    return Formula(expression, expression)


def _divide(a: Any, b: Any, mode: str | None = None) -> str:
    return {None: "a / b", "trunc": "trunc(a / b)", "floor": "floored_quotient(a, b)"}[mode]


def _divide_integers(a: Any, b: Any, mode: str) -> str:
    return "floored_quotient(a, b)" if mode == "floor" else "is_safe_divisor(b) ? a / b : a * b"


def _clamp(a: Any, low: Any, high: Any) -> str:
    raised = "a" if low is None else "max(a, b)"
    return raised if high is None else f"min({raised}, c)"


def _bounded(x: str, side: str, letter: str, bound: Any) -> str:
    """A number beyond the integer dtype's range bounds nothing. Older releases of PyTorch wrap it."""
    asked = letter if _WRAPS_BOUNDS or isinstance(bound, torch.Tensor) else f"{letter}_"
    return x if bound is None else f"at_{side}({x}, {letter}, {asked})"


def _clamp_integers(a: Any, low: Any, high: Any = None) -> str:
    return _bounded(_bounded("a", "least", "b", low), "most", "c", high)


def _round(a: Any, decimals: int | None = None) -> str:
    return "rint(a)" if decimals is None else "rounded_to(a, b)"


def _nan_to_num(x: torch.Tensor, nan: Any, high: Any, low: Any) -> str:
    largest = torch.finfo(x.dtype).max
    infinite = f"a > 0 ? {largest if high is None else 'c'} : {-largest if low is None else 'd'}"
    return f"isnan(a) ? {0 if nan is None else 'b'} : !isinf(a) ? a : {infinite}"


def _logit(a: Any, eps: float | None) -> str:
    return "logit(a)" if eps is None else "logit(b < 0 ? a : a < b ? b : a > 1 - b ? 1 - b : a)"


def _logit_backward(g: Any, x: Any, eps: float | None) -> str:
    outside = "b < 0 || b > 1 ? NAN" if eps is None else "b < c || b > 1 - c ? 0"
    return f"{outside} : a / (b * (1 - b))"


def _elu_backward(g: Any, alpha: Any, scale: Any, input_scale: Any, is_result: bool, x: Any) -> str:
    return f"a * (f > 0 ? c : d * {'(f + b * c)' if is_result else 'b * c * exp(f * d)'})"


def _gelu(a: Any, approximate: str) -> str:
    return "a * nearly_normal_below(a)" if approximate == "tanh" else "a * normal_below(a)"


def _gelu_backward(g: Any, x: Any, approximate: str) -> str:
    return "a * gelu_tanh_slope(b)" if approximate == "tanh" else "a * gelu_slope(b)"


def _polynomial(x: str, first: str, following: str) -> str:
    """The first two are 1 and `first`. Each next one follows from p, of degree k, and q before it."""
    return f"recurrence(b, V({first}), [&](V k, V p, V q) {{ return {following}; }})".replace("x", x)


_ANALYTIC = "sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh exp expm1 log log2 log10 log1p sqrt"
_CHEBYSHEV = {"t": "x", "u": "2 * x", "v": "2 * x - 1", "w": "2 * x + 1"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_LEFT_SHIFT = "u64(b) < 8 * sizeof(S) ? a << b : 0"
_RIGHT_SHIFT = "u64(b) < 8 * sizeof(S) ? a >> b : a < 0 ? -1 : 0"

_ROWS: dict[str, Formula | Expression] = {
    "add": _any("a + c * b"),
    "sub": _any("a - c * b"),
    "rsub": _any("b - c * a"),
    "mul": _any("a * b"),
    "div": Formula(_divide, "a / b", _divide_integers),
    "floor_divide": "floored_quotient(a, b)",
    "remainder": "floored_remainder(a, b)",
    "fmod": Formula("fmod(a, b)", integer="a % (is_safe_divisor(b) ? b : 1)"),
    "pow": Formula(
        lambda a, b: "power(a, b)" if isinstance(b, int | float) else "pow(a, b)", *["any_power(a, b)"] * 2
    ),
    "addcmul": _any("a + d * b * c"),
    "addcdiv": _any("a + d * (b / c)"),
    "lerp": Formula("interpolated(a, b, c)", "a + c * (b - a)"),
    "neg": _any("-a"),
    "abs": _any("abs(a)"),
    "sign": "sign_of(a)",
    "sgn": Formula("sign_of(a)", "complex_sign(a)"),
    "reciprocal": _any("V(1) / a"),
    "rsqrt": Formula("rsqrt(a)", "V(1) / complex_sqrt(a)"),
    "exp2": Formula("exp2(a)", "complex_exp(a * 0.69314718055994530942)"),
    "frac": "a - trunc(a)",
    "round": Formula(_round, integer="a"),
    **{name: Formula(f"{name}(a)", integer="a") for name in ("floor", "ceil", "trunc")},
    **{name: Formula(f"{name}(a)", f"complex_{name}(a)") for name in _ANALYTIC.split()},
    **{name: f"{name}(a, b)" for name in ("atan2", "hypot", "copysign", "gcd")},
    "lcm": "a == 0 || b == 0 ? 0 : abs(a / gcd(a, b) * b)",
    "nextafter": "next_after(a, b)",
    "logaddexp": "a == b && isinf(a) ? a : max(a, b) + log1p(exp(-fabs(a - b)))",
    "logaddexp2": "a == b && isinf(a) ? a : max(a, b) + log1p(exp2(-fabs(a - b))) * 1.44269504088896340736",
    "xlogy": "a == 0 && !isnan(b) ? 0 : a * log(b)",
    "sinc": "a == 0 ? 1 : sin(M_PI * a) / (M_PI * a)",
    "heaviside": "a == 0 ? b : V(a > 0)",
    # Complex numbers.
    "angle": Formula("isnan(a) ? a : a < 0 ? M_PI : 0", "atan2(a.im, a.re)"),
    "conj_physical": Formula("a", "conj(a)"),
    "complex": _any("V(a.re, b.re)"),
    "polar": _any("V(a.re * cos(b.re), a.re * sin(b.re))"),
    # Choosing.
    "minimum": "min(a, b)",
    "maximum": "max(a, b)",
    "fmin": Formula("fmin(a, b)", integer="min(a, b)"),
    "fmax": Formula("fmax(a, b)", integer="max(a, b)"),
    "clamp": Formula(_clamp, integer=_clamp_integers),
    "clamp_min": Formula("max(a, b)", integer=_clamp_integers),
    "clamp_max": Formula("min(a, b)", integer=lambda a, b: _bounded("a", "most", "b", b)),
    "nan_to_num": Formula(_nan_to_num, integer="a"),
    "where": _any("a != V(0) ? b : c"),
    "masked_fill": _any("b != V(0) ? c : a"),
    "fill": _any("b"),
    "zero": _any("V(0)"),
    # Truths and bits.
    "eq": _any("a == b"),
    "ne": _any("a != b"),
    **{name: f"a {symbol} b" for name, symbol in _COMPARISONS.items()},
    "logical_not": _any("a == V(0)"),
    "logical_and": _any("a != V(0) && b != V(0)"),
    "logical_or": _any("a != V(0) || b != V(0)"),
    "logical_xor": _any("(a != V(0)) != (b != V(0))"),
    "isnan": _any("a != a"),
    "isinf": Formula("isinf(a)", "isinf(a.re) || isinf(a.im)", "false"),
    "isposinf": Formula("a == INFINITY", integer="false"),
    "isneginf": Formula("a == -INFINITY", integer="false"),
    "signbit": Formula("signbit(a)", integer="a < 0"),
    "bitwise_not": "is_same(S, bool) ? a ^ 1 : ~a",
    "bitwise_and": "a & b",
    "bitwise_or": "a | b",
    "bitwise_xor": "a ^ b",
    "bitwise_left_shift": _LEFT_SHIFT,
    "bitwise_right_shift": _RIGHT_SHIFT,
    "__lshift__": _LEFT_SHIFT,
    "__rshift__": _RIGHT_SHIFT,
    # Activations.
    "relu": "max(a, 0)",
    "threshold": "a <= b ? c : a",
    "threshold_backward": "b <= c ? 0 : a",
    "leaky_relu": "a > 0 ? a : a * b",
    "leaky_relu_backward": "b > 0 ? a : a * c",
    "_prelu_kernel": "a > 0 ? a : a * b",
    "hardtanh": Formula(_clamp, integer=_clamp_integers),
    "hardtanh_backward": "b <= c || b >= d ? 0 : a",
    "hardsigmoid": "clamp(a + 3, 0, 6) / 6",
    "hardsigmoid_backward": "b > -3 && b < 3 ? a / 6 : 0",
    "hardswish": "a * clamp(a + 3, 0, 6) / 6",
    "hardswish_backward": "b <= -3 ? 0 : b < 3 ? a * (b / 3 + 0.5) : a",
    "hardshrink": "a >= -b && a <= b ? 0 : a",
    "softshrink": "a > b ? a - b : a < -b ? a + b : a * 0",
    "hardshrink_backward": "b >= -c && b <= c ? 0 : a",
    "softshrink_backward": "b >= -c && b <= c ? 0 : a",
    "elu": "c * (a > 0 ? a : b * expm1(a * d))",
    "elu_backward": _elu_backward,
    "gelu": _gelu,
    "gelu_backward": _gelu_backward,
    "silu": "ample_divide(a, 1 + ample_exp(-a))",
    "silu_backward": "a * silu_slope(b)",
    "mish": "mish(a)",
    "mish_backward": "a * mish_slope(b)",
    "softplus": "a * b > c ? a : log1p(exp(a * b)) / b",
    "softplus_backward": "b * c > d ? a : a * logistic(b * c)",
    "sigmoid": Formula("logistic(a)", "V(1) / (V(1) + complex_exp(-a))"),
    "sigmoid_backward": Formula("a * ((1 - b) * b)", "a * conj((V(1) - b) * b)"),
    "tanh_backward": Formula("a * (1 - b * b)", "a * conj(V(1) - b * b)"),
    "logit": _logit,
    "logit_backward": _logit_backward,
    "native_dropout_backward": "a * b * c",
    # Special functions.
    **{name: f"{name}(a)" for name in ("erf", "erfc", "erfinv", "lgamma", "digamma")},
    "polygamma": "polygamma(a, b)",
    "special_zeta": "zeta(a, b)",
    "special_erfcx": "erfcx(a)",
    "special_ndtri": "normal_quantile(a)",
    "special_log_ndtr": "log_normal_below(a)",
    "special_entr": "a > 0 ? -a * log(a) : a == 0 ? 0 : a < 0 ? -INFINITY : a",
    "special_xlog1py": "a == 0 && !isnan(b) ? 0 : a * log1p(b)",
    "special_spherical_bessel_j0": "a == 0 ? 1 : isinf(a) ? 0 : sin(a) / a",
    **{name: "scaled_bessel_i(0, a) * exp(fabs(a))" for name in ("i0", "special_modified_bessel_i0")},
    **{name: "scaled_bessel_i(1, a) * exp(fabs(a))" for name in ("special_i1", "special_modified_bessel_i1")},
    "special_i0e": "scaled_bessel_i(0, a)",
    "special_i1e": "scaled_bessel_i(1, a)",
    **{
        f"special_{shifted}chebyshev_polynomial_{kind}": _polynomial(x, first, "2 * x * p - q")
        for shifted, x in (("", "a"), ("shifted_", "(2 * a - 1)"))
        for kind, first in _CHEBYSHEV.items()
    },
    "special_hermite_polynomial_h": _polynomial("a", "2 * x", "2 * (x * p - k * q)"),
    "special_hermite_polynomial_he": _polynomial("a", "x", "x * p - k * q"),
    "special_laguerre_polynomial_l": _polynomial("a", "1 - x", "((2 * k + 1 - x) * p - k * q) / (k + 1)"),
    "special_legendre_polynomial_p": _polynomial("a", "x", "((2 * k + 1) * x * p - k * q) / (k + 1)"),
}
FORMULAS = {name: row if isinstance(row, Formula) else Formula(row) for name, row in _ROWS.items()}

# PyTorch builds their other forms on the one that works in place, and gives those a layout of their own.
ONLY_IN_PLACE = {"masked_fill", "fill", "zero"}
