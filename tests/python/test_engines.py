"""The engines, from Python."""

import numpy as np
import pytest

import kernelry as kr

RANDOM = np.random.default_rng(0)

blend_elements = kr.Elementwise(
    "blend",
    "y = mix(a, b, weight), is_less = a < b",
    inputs="a, b",
    numbers="weight",
    outputs="y, bool is_less",
    source="real mix(real a, real b, real weight) { return a + weight * (b - a); }",
)
count_elements = kr.Reduction(
    "count_above",
    """Total identity() { return Total(0); }
    Total lift(real x, real limit, index_t position) { return Total(x > limit); }
    Total combine(Total a, Total b) { return Total(a.count + b.count); }
    void finish(out i64 y, real limit, Total total, index_t count) { y = total.count; }""",
    state="i64 count",
    numbers="limit",
    outputs="i64 y",
)
scale_rows = kr.RowFunction(
    "scale",
    """void scale(inout Row row) {
      row.total = row_sum(row, [](Element e) { return e.x; });
      store(row, [&](inout Element e) { e.y = e.x * e.w * row.gain + row.shift, e.columns += e.x; });
    }""",
    weights="w",
    row_inputs="gain",
    numbers="shift",
    row_outputs="real total",
    sums="columns",
)


@kr.operator("engines.blend", dtypes=["f16", "f32"])
def blend(a: kr.Tensor, b: kr.Tensor, *, weight: float) -> tuple[kr.Tensor, kr.Tensor]:
    return blend_elements(a, b, weight=weight)


@kr.operator("engines.count_above", dtypes=["f32"])
def count_above(x: kr.Tensor, *, dim: tuple[int, ...] | None = None, keepdim: bool = False) -> kr.Tensor:
    return count_elements(x, limit=0.25, dim=dim, keepdim=keepdim)


@kr.operator("engines.scale", dtypes=["bf16"])
def scale(x: kr.Tensor, w: kr.Tensor, gain: kr.Tensor) -> tuple[kr.Tensor, kr.Tensor, kr.Tensor]:
    return scale_rows(x, w, gain, shift=1, out=(kr.output(x.shape, writes="elementwise"), None, None))


work = []


@kr.operator("engines.misuse")
def misuse(x: kr.Tensor) -> kr.Tensor:
    return work.pop()(x)


def test_elementwise(device):
    sample = (RANDOM.normal(size=(3, 1)), RANDOM.normal(size=(3, 5)), {"weight": 0.25})
    kr.check_operator(blend, [sample], lambda a, b, weight: (a + weight * (b - a), a < b), devices=[device])


def test_reduction(device):
    x = RANDOM.normal(size=(3, 70))
    kr.check_operator(
        count_above,
        [x, (x, {"dim": (0,), "keepdim": True})],
        lambda x, dim=None, keepdim=False: (x > 0.25).sum(dim, keepdims=keepdim),
        devices=[device],
    )


def test_rows(device):
    sample = (RANDOM.normal(size=(3, 20)), RANDOM.normal(size=20), RANDOM.normal(size=3))
    kr.check_operator(
        scale, [sample], lambda x, w, gain: (x * w * gain[:, None] + 1, x.sum(1), x.sum(0)), devices=[device]
    )


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: blend_elements(x, weight=1), TypeError, "it takes 2 tensors, not 1"),
        (lambda x: blend_elements(x, x), TypeError, "weight must be a number"),
        (lambda x: blend_elements(x, x, weight=1, wait=2), TypeError, "no keyword 'wait'"),
        (lambda x: blend_elements(x, x, weight=1, out=x), TypeError, "out must have 2 tensors"),
        (lambda x: blend_elements(x, x.astype("f16"), weight=1), kr.Error, "b is f16, and must be f32"),
        (lambda x: blend_elements(x, x.T, weight=1), kr.Error, "b has shape .3, 2., which does not"),
        (lambda x: blend_elements(x, x, weight=1, out=(x[0], None)), kr.Error, "y has shape .3."),
        (
            lambda x: blend_elements(x, x, weight=1, out=(x[::-1], None)),
            kr.Error,
            "y is read-only, or overlaps",
        ),
        (lambda x: count_elements(x, limit=0, dim=2), kr.Error, "dim"),
        (lambda x: scale_rows(x, x[0], x[0], shift=0), kr.Error, "gain has shape .3., and must have .2."),
        (lambda x: scale_rows(x, x[0], x[0], shift=0, dim=0), kr.Error, "with sums"),
        (
            lambda x: kr.RowFunction("broken", "\nvoid broken(inout Row row) { z; }")(x),
            kr.Error,
            "broken.kr:2:",
        ),
    ],
)
def test_bad_operands_are_refused(call, error, cause):
    work.append(call)
    with pytest.raises(error, match=cause):
        misuse(kr.full(shape=(2, 3), value=1, device="cpu"))


def test_an_engine_needs_an_operator():
    with pytest.raises(kr.Error, match="count_above works only inside the function of a @kr.operator"):
        count_elements(kr.asarray([1.0]), limit=0)
