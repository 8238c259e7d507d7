"""Operators that are written in Python. A name lasts as long as the process, so each has its own."""

import ctypes
import inspect
import pickle
import threading
import traceback
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pytest
import torch

import kernelry as kr

SAXPY = kr.Kernel("""kernel saxpy(in T x[], in T y[], out T z[], real alpha, index_t n) {
  if (global_id(0) < n) z[global_id(0)] = alpha * x[global_id(0)] + y[global_id(0)];
}""")
RANDOM = np.random.default_rng(0)


@kr.operator("declared.axpy", dtypes=["f32", "bf16"])
def axpy(x: kr.Tensor, y: kr.Tensor, *, alpha: float = 1.0) -> kr.Tensor:
    """alpha x + y.

    The shapes are equal.
    """
    z = kr.output(x.shape)
    SAXPY(x.contiguous(), y.contiguous(), z, alpha, x.size, items=x.size)
    return z


@axpy.variant("cpu")
def axpy_on_cpu(x, y, *, alpha):
    return kr.asarray(alpha * x.numpy() + y.numpy(), x.dtype)


@axpy.variant("plain sum", when=lambda x, y, alpha: alpha == 1)
def plain_sum(x, y, *, alpha):
    return kr.add(x, y, out=kr.output(x.shape, writes="elementwise"))


@axpy.variant("composed", on_request=True)
def composed(x, y, *, alpha):
    return kr.elementwise("alpha * x + y", x=x, y=y, alpha=alpha)


@kr.operator("declared.several", dtypes=["f32", "f64"], results=["same", "twice", "again", "total"])
def several(x: kr.Tensor) -> tuple[kr.Tensor, kr.Tensor, kr.Tensor, kr.Tensor]:
    twice = x * 2
    return x, twice, twice, kr.sum(x)


def ones(device, dtype="f32"):
    return kr.full(shape=4, value=1, dtype=dtype, device=device)


def chosen(work):
    return [choice["chosen"] for choice in kr.choices_of(work) if choice["name"] == "declared.axpy"]


def test_the_signature_and_docstring_are_the_declaration():
    declaration = next(each for each in kr.operators() if each["name"] == "declared.axpy")
    assert (declaration["help"], declaration["dtypes"]) == ("alpha x + y.", ["f32", "bf16"])
    assert [(each["name"], each["default"]) for each in declaration["attributes"]] == [("alpha", 1.0)]
    assert list(inspect.signature(axpy).parameters) == ["x", "y", "alpha", "out"]
    assert "The shapes are equal." in axpy.__doc__
    assert kr.find_operator("declared.axpy") is axpy is pickle.loads(pickle.dumps(axpy))
    assert kr.find_operator("softmax") is kr.softmax


def test_every_variant_is_right(device):
    samples = [(*RANDOM.normal(size=(2, 3, 5)), {"alpha": alpha}) for alpha in (1, -2.5)]
    calls = kr.check_operator(axpy, samples, lambda x, y, alpha: alpha * x + y, devices=[device])
    for variant in ["portable", "plain sum", "composed"] + ["cpu"] * (device.backend == "cpu"):
        assert any(f"declared.axpy={variant}" in call for call in calls)


def test_results_share_no_memory_with_inputs_or_each_other(device):
    kr.check_operator(
        several,
        [RANDOM.normal(size=6)],
        lambda x: (x, 2 * x, 2 * x, x.sum()),
        devices=[device],
        dtypes=["f32"],
    )
    x = ones(device)
    same, twice, again, _ = several(x)
    same += 1
    twice += 1
    assert (x[0].item(), again[0].item()) == (1, 2)


def test_a_safe_out_is_written_directly(device):
    x, out = ones(device), ones(device)
    with kr.Choose("declared.axpy=portable"):
        axpy(x, x, out=out)
        before = kr.stats()
        assert axpy(x, x, alpha=2, out=out) is out
    after = kr.stats()
    assert after["launches"] == before["launches"] + 1
    assert after["allocations"] + after["pool_hits"] == before["allocations"] + before["pool_hits"]
    assert out.tolist() == [3] * 4


def test_variants_are_chosen_profiled_and_tuned(device):
    x = ones(device)
    is_cpu = device.backend == "cpu"
    assert chosen(lambda: axpy(x, x)) == ["cpu" if is_cpu else "plain sum"]
    assert chosen(lambda: axpy(x, x, alpha=2)) == ["cpu" if is_cpu else "portable"]
    with kr.Profiler() as profiler:
        axpy(x, x, alpha=2)
    assert "declared.axpy" in profiler.summary()
    if not is_cpu:
        x = kr.full(shape=1001, value=1, device=device)
        trials = [each for each in kr.tune(device, lambda: axpy(x, x)) if each["tunable"] == "declared.axpy"]
        assert {each["label"] for each in trials if not each["problem"]} == {
            "plain sum",
            "composed",
            "portable",
        }
        assert chosen(lambda: axpy(x, x)) == [each["label"] for each in trials if each["won"]]


def test_it_takes_other_libraries_arrays():
    out = torch.zeros(2)
    axpy(np.ones(2, "f4"), torch.ones(2), alpha=3, out=out)
    assert out.tolist() == [4, 4]


def test_it_has_the_built_in_checks():
    x = ones("cpu")
    with pytest.raises(kr.Error, match="declared.axpy: x is f16, and must be one of f32, bf16"):
        axpy(ones("cpu", "f16"), x)
    with pytest.raises(kr.Error, match=r"declared.axpy: out has shape \[2\]"):
        axpy(x, x, out=x[:2])
    with pytest.raises(TypeError, match="declared.axpy: alpha must be a number"):
        axpy(x, x, alpha="2")
    with pytest.raises(kr.Error, match="already an operator named 'declared.axpy'"):
        kr.operator("declared.axpy")(identity)
    with pytest.raises(kr.Error, match="only inside the function of a @kr.operator"):
        kr.output(4)


def identity(x: kr.Tensor) -> kr.Tensor:
    return x


def test_every_kind_of_parameter():
    seen = []

    @kr.operator("declared.kinds")
    def kinds(
        x: kr.Tensor,
        rows: Annotated[kr.Tensor, "index"],
        bias: kr.Tensor | None = None,
        *,
        count: int,
        flag: bool = True,
        scale: float = 2,
        mode: Literal["a", "b"] = "a",
        sizes: Sequence[int] = (1,),
        dtype: kr.DType | None = None,
        limit: int = 7,
    ) -> kr.Tensor:
        seen.append((bias, count, flag, scale, mode, sizes, dtype, limit))
        return x

    @kr.operator("declared.listed")
    def listed(parts: list[kr.Tensor]) -> kr.Tensor:
        return parts[0] + parts[-1]

    @kr.operator("declared.made")
    def made(*, size: int, dtype: kr.DType = "f32", device: kr.Device | None = None) -> kr.Tensor:
        return kr.full(shape=size, value=5, dtype=dtype, device=device)

    x, rows = ones("cpu"), kr.asarray([0])
    kinds(x, rows, count=3)
    kinds(x, rows, None, count=-1, flag=False, scale=0.5, mode="b", sizes=[2, 3], dtype="f16")
    assert seen == [(None, 3, True, 2.0, "a", (1,), None, 7), (None, -1, False, 0.5, "b", (2, 3), "f16", 7)]
    assert listed([x, x, 2 * x]).tolist() == [3] * 4
    assert made(size=2, dtype="f16", device="cpu").tolist() == [5, 5]
    for arguments, keywords, cause in [
        ((x, rows), {}, "count is required"),
        ((x, x), {"count": 1}, "rows is f32, and must be i64 or i32"),
        ((x, rows), {"count": 1, "mode": "c"}, "mode"),
    ]:
        with pytest.raises(kr.Error, match=cause):
            kinds(*arguments, **keywords)


def no_star(x: kr.Tensor, alpha: float) -> kr.Tensor: ...
def no_result(x: kr.Tensor): ...
def own_out(x: kr.Tensor, *, out: kr.Tensor) -> kr.Tensor: ...
def odd_type(x: kr.Tensor, *, table: dict) -> kr.Tensor: ...
def any_number(*tensors: kr.Tensor) -> kr.Tensor: ...
def odd_default(x: kr.Tensor, *, count: int = "many") -> kr.Tensor: ...


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (no_star, "put it after `*`"),
        (no_result, "annotate the result"),
        (own_out, "kr.output"),
        (odd_type, "annotate table"),
        (any_number, "name each parameter"),
        (odd_default, "count must be an integer"),
    ],
)
def test_a_bad_signature_is_refused(function, cause):
    with pytest.raises(TypeError, match="^declared.refused: ") as raised:
        kr.operator("declared.refused")(function)
    assert cause in str(raised.value)
    with pytest.raises(kr.Error, match="no operator named"):
        kr.find_operator("declared.refused")


@kr.operator("declared.faulty")
def faulty(x: kr.Tensor, *, fault: str) -> tuple[kr.Tensor, kr.Tensor]:
    if fault == "error":
        kr.softmax(x, dim=5)
    if fault == "other output":
        kr.output(x.shape)
    return {"list": [x, x], "three": (x, x, x), "other output": (x, x)}[fault]


def test_a_fault_of_its_function_is_named():
    x = ones("cpu")
    with pytest.raises(kr.Error, match="softmax: dim") as raised:
        faulty(x, fault="error")
    assert "faulty" in [frame.name for frame in traceback.extract_tb(raised.tb)]
    with pytest.raises(KeyError):
        faulty(x, fault="unknown")
    with pytest.raises(TypeError, match="must be a tuple of tensors, not list"):
        faulty(x, fault="list")
    with pytest.raises(kr.Error, match="it declares 2 results, and returns 3"):
        faulty(x, fault="three")
    with pytest.raises(kr.Error, match="it must return as y0 what call 1 of kr.output gave"):
        faulty(x, fault="other output")


def test_the_c_abi_calls_it():
    library = ctypes.CDLL("libkernelry.so.0")
    device, queue, x, z = (ctypes.c_void_p() for _ in range(4))
    value, size = ctypes.c_float(3), ctypes.c_size_t
    assert library.kr_device_open(b"cpu", ctypes.byref(device)) == 0
    assert library.kr_queue_default(device, ctypes.byref(queue)) == 0
    assert library.kr_tensor_from_host(queue, ctypes.byref(value), 2, 0, None, ctypes.byref(x)) == 0
    inputs = (ctypes.c_void_p * 2)(x, x)
    assert (
        library.kr_call(queue, b"declared.axpy", inputs, size(2), None, size(0), ctypes.byref(z), size(1))
        == 0
    )
    assert library.kr_tensor_to_host(queue, z, ctypes.byref(value), size(4)) == 0
    assert value.value == 6
    library.kr_tensor_release(x)
    library.kr_tensor_release(z)
    library.kr_queue_release(queue)


def test_a_result_shares_no_memory_with_what_the_function_keeps():
    kept = kr.asarray([1.0, 2.0], device="cpu")

    @kr.operator("declared.constant")
    def constant(x: kr.Tensor) -> kr.Tensor:
        return kept[:1]

    constant(kept[1:]).copy_from(kept[1:])
    assert kept.tolist() == [1, 2]


def test_the_dtype_is_the_first_data_inputs():
    @kr.operator("declared.late")
    def late(mean: Annotated[kr.Tensor, "statistic"], x: kr.Tensor) -> kr.Tensor:
        return kr.output(x.shape)

    @kr.operator("declared.free")
    def free(x: Annotated[kr.Tensor, "any"]) -> kr.Tensor:
        return kr.output(x.shape)

    x = kr.asarray([1.0], "f32", "cpu")
    assert late(x, x.astype("f16")).dtype.name == "f16"
    assert free(x.astype("f64")).dtype.name == "f64"


@kr.operator("declared.two_ways")
def two_ways(x: kr.Tensor) -> kr.Tensor:
    return x + 1


two_ways.variant("other", on_request=True)(lambda x: x + 9)


def test_a_graph_replays_the_variant_that_it_recorded(device):
    x = kr.asarray([1.0], "f32", device)
    with kr.Choose("declared.two_ways=other"), kr.Graph(device) as graph:
        y = two_ways(x)
    graph.replay()
    assert y.item() == 10


def test_one_choose_serves_nested_blocks_and_threads():
    x, other, found = kr.asarray([1.0], "f32", "cpu"), kr.Choose("declared.two_ways=other"), []

    def in_and_out():
        with other:
            found.append(two_ways(x).item())
        found.append(two_ways(x).item())

    with other:
        in_and_out()
        thread = threading.Thread(target=in_and_out)
        thread.start()
        thread.join()
    assert [*found, two_ways(x).item()] == [10, 10, 10, 2, 2]
