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
        (lambda x: count_elements(x, limit=0, dim=(0, -2)), kr.Error, "dim 0 is named twice"),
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


def run(engine, device, *arrays, dtype="f32", **keywords):
    tensors = [each if isinstance(each, kr.Tensor) else kr.asarray(each, dtype, device) for each in arrays]
    work.append(lambda _: engine(*tensors, **keywords))
    return misuse(tensors[0]).numpy()


def row_function(body, name="f", **lists):
    return kr.RowFunction(name, f"void {name}(inout Row row) {{ {body} }}", **lists)


@pytest.fixture(params=[0, 1], ids=["held", "streamed"])
def each_layout(request):
    with kr.Choose(f"rows streamed if small={request.param}"):
        yield


def test_a_position_does_not_depend_on_strides(device):
    weighted = kr.Reduction(
        "reduction",
        """Total identity() { return Total(0); }
        Total lift(real x, index_t position) { return Total(x * position); }
        Total combine(Total a, Total b) { return Total(a.sum + b.sum); }
        void finish(out real y, Total total, index_t count) { y = total.sum; }""",
        state="sum",
    )
    assert run(weighted, device, kr.asarray([[1.0, 4], [2, 5], [3, 6]], "f32", device).T) == 70


@pytest.mark.usefixtures("each_layout")
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("store(row, [](inout Element e) { if (e.x > 0) e.y = e.x; });", lambda x, w: np.maximum(x, 0)),
        (
            "store(row, [](inout Element e) { e.y = e.x; }); store(row, [](inout Element e) { e.y *= 2; });",
            lambda x, w: 2 * x,
        ),
        ("store(row, [&](inout Element e) { e.y = element_at(row, 1).w; });", lambda x, w: 0 * x + w[1]),
    ],
)
def test_an_output_holds_only_what_it_was_given(device, body, expected):
    x, w = RANDOM.normal(size=(2, 600)).astype("f4"), RANDOM.normal(size=600).astype("f4")
    found = run(row_function(body, name="rows", weights="w"), device, x, w)
    np.testing.assert_array_equal(found, expected(x, w))


@pytest.mark.usefixtures("each_layout")
def test_only_store_adds_to_a_sum(device):
    body = "each(row, [](inout Element e) { e.s += 9; }); store(row, [](inout Element e) { e.s += e.x; });"
    assert run(row_function(body, outputs="", sums="s"), device, np.ones((3, 8))).tolist() == [3] * 8


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_weights_run_along_the_row(device, dim):
    x, w = np.ones((3, 3, 3)), np.array([1.0, 10, 100])
    weigh = row_function("store(row, [](inout Element e) { e.y = e.x * e.w; });", weights="w")
    np.testing.assert_array_equal(run(weigh, device, x, w, dim=dim), np.moveaxis(x * w, 2, dim))


def test_a_number_has_its_declared_type(device):
    whole = kr.Elementwise("whole", "y = x + k", numbers="i32 k")
    assert run(whole, device, [1.0], k=-3) == -2
    for unfit in (2.5, 2**32 + 1):
        with pytest.raises(kr.Error, match="k must be an integer that i32 holds"):
            run(whole, device, [1.0], k=unfit)
    if device.supports("f64"):
        wide = kr.Elementwise("wide", "y = k", numbers="f64 k", outputs="f64 y")
        assert [run(wide, device, [1.0], k=k)[0] for k in (0.1, 1e300)] == [0.1, 1e300]


def test_an_error_names_its_line_in_the_body():
    with pytest.raises(kr.Error, match="slip.body:2:5"):
        run(kr.Elementwise("slip", "y = x;\ny = z;"), "cpu", [1.0])


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        ({"inputs": "x, x"}, "'x' is named twice"),
        ({"numbers": "length"}, "'length' is named twice, or is a name of the engine's"),
        ({"inputs": "x;"}, "'x;' is not a name"),
        ({"numbers": "dim"}, "a number cannot be named dim"),
        ({"numbers": ",\n".join(f"k{i}" for i in range(17))}, "16 numbers at most"),
    ],
)
def test_bad_lists_are_refused(lists, cause):
    with pytest.raises(kr.Error, match=cause):
        row_function("", **lists)


def test_the_checker_reaches_both_layouts_of_rows():
    forgetful = row_function("store(row, [](inout Element e) { e.y = recall(e.y, e.x); });")

    @kr.operator("engines.forgetful", dtypes="f32")
    def op(x: kr.Tensor) -> kr.Tensor:
        return forgetful(x)

    with pytest.raises(AssertionError, match="rows streamed if small=0"):
        kr.check_operator(op, [RANDOM.normal(size=(5, 40))], lambda x: x, devices="cpu")


def test_an_engine_needs_an_operator():
    with pytest.raises(kr.Error, match="count_above works only inside the function of a @kr.operator"):
        count_elements(kr.asarray([1.0]), limit=0)
