import math
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F

from conformance.dtypes import TORCH, is_inexact
from conformance.table import Condition, Data, Given, Row, Sample, backward

SHAPES = [(3, 5, 7), (0, 3), (), (1,), (37, 1024), (70001,)]
PAIRS = [
    ((4, 1, 8), (5, 1)),
    ((33, 64), (64,)),
    ((2, 3), ()),
    ((2, 1, 2, 1, 2, 1, 2, 3), (2, 1, 2, 1, 2, 1, 1)),
]


def drawn_shape(n):
    return tuple(n(1, 9) for _ in range(n(0, 4)))


def unary(name, oracle, variants=({},), span=None, **options):
    """`variants` are sets of attributes. The first runs on every shape."""

    def data(shape):
        return Data(shape, scale=3, span=span)

    samples = [Sample(data(shape), **variants[0]) for shape in SHAPES]
    samples += [Sample(data(SHAPES[0]), **attributes) for attributes in variants[1:]]
    return Row(name, oracle, samples, lambda n: Sample(data(drawn_shape(n)), **variants[0]), **options)


def binary(name, oracle, attributes=None, **options):
    def draw(n):
        shape = drawn_shape(n)
        other = tuple(size if n(0, 1) else 1 for size in shape[n(0, len(shape)) :])
        return Sample(shape, other, **(attributes or {}))

    pairs = [(shape, shape) for shape in SHAPES] + PAIRS
    return Row(name, oracle, [Sample(*pair, **(attributes or {})) for pair in pairs], draw, **options)


def comparison(name):
    row = binary(name, getattr(torch, name))
    return replace(row, samples=[*row.samples, Sample(Given([0, 1, 1, 0]), Given([0, 1, 0, 1]))])


def with_scalar(name, oracle, values=(3,), **options):
    return unary(name, oracle, [{"value": value} for value in values], **options)


def to_byte_float(x, dtype):
    """Written out, since PyTorch rounds twice, and its versions differ at overflow."""
    limits = torch.finfo(TORCH[dtype])
    step = limits.eps * torch.exp2(x.abs().clamp(limits.smallest_normal, limits.max).frexp().exponent - 1.0)
    nearest = (x / step).round() * step
    return nearest.where(nearest.abs() <= limits.max, x * (math.inf if dtype == "f8e5m2" else math.nan))


def elu(x, alpha=1.0):
    """PyTorch's own slope at a NaN is NaN in its vector loop, and 1 in that loop's tail."""
    return F.elu(x, alpha) * torch.where(x.isnan(), x.detach(), 1)


def cast(x, dtype):
    if x.is_complex() and dtype[0] != "c":
        return x != 0 if dtype == "bool" else cast(x.real, dtype)
    if dtype.startswith("f8"):
        return to_byte_float(x.double(), dtype)
    if is_inexact(dtype) or dtype == "bool":
        return x.to(TORCH[dtype])
    if not x.is_floating_point():
        return x.long()
    limits = torch.iinfo(TORCH[dtype])
    whole = [min(max(int(value), limits.min), limits.max) for value in x.nan_to_num(0).flatten().tolist()]
    return torch.from_numpy(np.array(whole, "u8" if dtype == "u64" else "i8").view("i8")).reshape(x.shape)


def full(shape, value, dtype):
    return torch.full(shape, value, dtype=torch.float64).to(TORCH[dtype])


def adamw(p, g, m, v, step, lr=1e-3, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=1e-2):
    p, m, v = p.clone(), m.clone(), v.clone()
    p.grad = g.clone()
    optimizer = torch.optim.AdamW([p], lr, (beta1, beta2), eps, weight_decay)
    optimizer.state[p] = {"step": torch.tensor(step - 1.0), "exp_avg": m, "exp_avg_sq": v}
    optimizer.step()
    return p, m, v


def adamw_sample(shape, **attributes):
    moments = Data(shape, statistic=True, tame=True), Data(shape, span=(0.1, 2), statistic=True, tame=True)
    return Sample(shape, shape, *moments, **attributes)


def arange(stop, dtype, start=0, step=1):
    return torch.arange(start, stop, step, dtype=torch.float64).to(TORCH[dtype])


def floor_divide(a, b):
    if not a.is_floating_point():
        return torch.floor_divide(a, b.where(b != 0, 1)) * (b != 0)
    return torch.floor_divide(a, b).where(b.isfinite() & (a / b).isfinite(), (a / b).floor())


def remainder(a, b):
    """PyTorch's is NaN where the quotient overflows."""
    with np.errstate(all="ignore"):
        return torch.as_tensor(np.remainder(a.numpy(), b.numpy()))


def shift(name, function):
    def oracle(a, b, dtype):
        fits = (b >= 0) & (b < 8 * TORCH[dtype].itemsize)
        return function(a, b.where(fits, 0)).where(
            fits, -1 * (a < 0) * (function is torch.bitwise_right_shift)
        )

    row = binary(name, oracle, oracle_takes_dtype=True)
    return replace(row, samples=[*row.samples, Sample((9, 70), Given(list(range(70))))])


def nextafter(a, b, dtype):
    return torch.nextafter(a.to(TORCH[dtype]), b.to(TORCH[dtype])).double()


def rounded(x):
    return torch.complex(x.real.round(), x.imag.round()) if x.is_complex() else x.round()


def where_sample(condition, a, b):
    return Sample(Condition(condition), a, b)


def by_magnitude(name, keeps_a):
    row = binary(name, lambda a, b: torch.where(keeps_a(a.abs(), b.abs()), a, b), error="exact")
    return replace(row, samples=[*row.samples, Sample(Given([2, -2]), Given([-2, 2]))])


EXACT = ["floor", "ceil", "trunc", "frac", "real", "imag"]
WHOLE_LINE = [
    "reciprocal",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "atan",
    "asinh",
    "erf",
    "exp",
    "exp2",
    "expm1",
]
# Each is mostly inside the function's domain.
SPANS = {
    **dict.fromkeys(["sqrt", "rsqrt", "log", "log2", "log10", "log1p", "acosh"], (-2, 30)),
    **dict.fromkeys(["asin", "acos", "atanh"], (-1.1, 1.1)),
}
ACTIVATIONS = [
    unary("sigmoid", torch.sigmoid),
    unary("tanh", torch.tanh),
    unary("mish", F.mish),
    unary("silu", F.silu),
    unary("elu", elu, [{}, {"alpha": 0.3}]),
]
SWIGLU = binary("swiglu", lambda gate, up: F.silu(gate) * up, error="largest", tells_nan_from_infinity=False)
RELU = unary("relu", F.relu)
GELU = unary("gelu", F.gelu, [{}, {"approximate": "tanh"}])

ROWS = [
    SWIGLU,
    backward(
        "swiglu_backward",
        replace(SWIGLU, draw=lambda n: Sample(*[drawn_shape(n)] * 2), samples=SWIGLU.samples[: len(SHAPES)]),
        (0, 1),
    ),
    binary("add", torch.add, tells_nan_from_infinity=False),
    binary("sub", torch.sub, tells_nan_from_infinity=False),
    binary("mul", torch.mul, tells_nan_from_infinity=False),
    binary("div", torch.div),
    binary("pow", lambda a, b: torch.pow(a, b).where(b != 0, 1)),
    binary("floor_divide", floor_divide),
    binary("remainder", remainder),
    *(binary(name, getattr(torch, name)) for name in ("atan2", "hypot", "logaddexp", "copysign")),
    binary("nextafter", nextafter, error="exact", oracle_takes_dtype=True),
    *(binary(f"bitwise_{name}", getattr(torch, f"bitwise_{name}")) for name in ("and", "or", "xor")),
    shift("bitwise_left_shift", torch.bitwise_left_shift),
    shift("bitwise_right_shift", torch.bitwise_right_shift),
    *(unary(name, getattr(torch, name)) for name in ("bitwise_not", "isnan", "isinf", "isfinite", "signbit")),
    unary("sign", torch.sgn),
    unary("round", rounded, error="exact"),
    binary("minimum", torch.minimum, error="exact"),
    binary("maximum", torch.maximum, error="exact"),
    unary("neg", torch.neg, error="exact"),
    unary("abs", torch.abs),
    by_magnitude("min_magnitude", torch.le),
    by_magnitude("max_magnitude", torch.ge),
    *(unary(name, getattr(torch, name), error="exact") for name in EXACT),
    *(unary(name, getattr(torch, name)) for name in WHOLE_LINE),
    *(unary(name, getattr(torch, name), span=span) for name, span in SPANS.items()),
    unary("exp10", lambda x: 10**x),
    unary("conj", torch.conj_physical, error="exact"),
    binary("complex", torch.complex, error="exact"),
    unary(
        "clamp",
        torch.clamp,
        [{"min": 1, "max": 3}, {"min": 2}, {"max": 2}, {"min": 3, "max": 1}],
        error="exact",
    ),
    binary("lerp", torch.lerp, {"weight": 0.75}),
    Row(
        "where",
        torch.where,
        [where_sample(shape, shape, shape) for shape in SHAPES] + [where_sample((5, 1), (8,), ())],
        lambda n: where_sample(*[drawn_shape(n)] * 2, ()),
        error="exact",
    ),
    Row(
        "arange",
        arange,
        [
            Sample(start=3, stop=120, step=2),
            Sample(stop=0),
            Sample(stop=1),
            Sample(start=127, stop=-1, step=-1),
        ],
        lambda n: Sample(start=n(0, 9), stop=n(9, 127), step=n(1, 7)),
        error="exact",
        result_dtypes=lambda dtype, _: dtype,
    ),
    *ACTIVATIONS,
    *(backward(f"{row.name}_backward", row, error="each") for row in ACTIVATIONS),
    *(comparison(name) for name in ("eq", "ne", "lt", "le", "gt", "ge")),
    with_scalar("add_scalar", lambda x, value: x + value),
    with_scalar("sub_scalar", lambda x, value: x - value),
    with_scalar("rsub_scalar", lambda x, value: value - x),
    with_scalar("mul_scalar", lambda x, value: x * value),
    with_scalar("div_scalar", lambda x, value: x / value, [0.3, 0]),
    with_scalar("pow_scalar", lambda x, value: x**value, [3, 2, 0.5, -0.5, 0, -1.75]),
    RELU,
    backward("relu_backward", RELU, error="each"),
    GELU,
    backward("gelu_backward", GELU, error="each"),
    unary(
        "cast", cast, [{"dtype": dtype} for dtype in ["i32", *TORCH]], result_dtypes=lambda _, a: a["dtype"]
    ),
    Row(
        "full",
        full,
        [Sample(shape=shape, value=1) for shape in SHAPES],
        lambda n: Sample(shape=drawn_shape(n), value=n(0, 1)),
        error="exact",
        result_dtypes=lambda dtype, _: dtype,
    ),
    Row(
        "adamw_step",
        adamw,
        [adamw_sample(shape, step=3) for shape in SHAPES]
        + [adamw_sample((9,), step=1, lr=0.1, beta1=0.5, beta2=0.75, eps=0.01, weight_decay=0.3)],
        lambda n: adamw_sample(drawn_shape(n), step=n(1, 1000)),
    ),
]
