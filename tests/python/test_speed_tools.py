"""Fused expressions, graphs, the tuner and the profiler."""

import json

import numpy as np
import pytest

import kernelry as kr


def test_an_expression_is_one_cached_kernel(device):
    a, b, c = (np.random.default_rng(0).normal(size=shape).astype("f4") for shape in [(5, 7), (7,), (5, 1)])
    operands = {name: kr.asarray(array, device=device) for name, array in zip("abc", (a, b, c), strict=True)}
    y = kr.elementwise("a * b + exp(c)", **operands)
    np.testing.assert_allclose(y.numpy(), a * b + np.exp(c), rtol=1e-6, atol=1e-6)
    before = kr.stats()
    kr.elementwise("a * b + exp(c)", **operands, out=y)
    assert kr.stats()["compilations"] == before["compilations"]
    assert kr.stats()["launches"] - before["launches"] == 1
    assert kr.elementwise("x > t ? x : 0", x=kr.asarray([1.0, 3.0], device=device), t=2).tolist() == [0, 3]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("a +", "in 'a \\+'"),
        ("a + b", "'b'"),
        ("nothing(a)", "'nothing'"),
        ("", "in ''"),
        ("a); a = (a", "parentheses"),
        ("a; a", "character"),
        ("a // half", "comment"),
        ("a / group_sum (a)", "cannot call group_sum"),
        ("(global_id(0))", "cannot call global_id"),
    ],
)
def test_a_malformed_expression_is_an_error(expression, cause, device):
    a = kr.asarray([2.0], device=device)
    with pytest.raises(kr.Error, match=f"elementwise: .*{cause}"):
        kr.elementwise(expression, a=a)
    assert kr.elementwise("a * a", a=a).item() == 4


def test_a_graph_reads_a_varying_attribute_at_each_replay(device):
    offset = kr.asarray([0], device=device)
    with kr.Graph(device) as graph:
        offset += 1
        y = kr.normal(shape=9, seed=3, offset=offset, device=device)
    for step in (1, 2, 3):
        graph.replay()
        assert y.tolist() == kr.normal(shape=9, seed=3, offset=step, device=device).tolist()
    with pytest.raises(kr.Error, match="cannot be recorded"), kr.Graph(device):
        y.numpy()
    assert offset.item() == 3


def test_tuning_a_users_kernel(device, tmp_path):
    source = "kernel twice(in f32 x[], out f32 y[]) { y[global_id(0)] = 2 * x[local_id(0) % 32]; }"
    sizes = kr.Tunable("twice threads", [32, 64, 16])
    x = kr.arange(stop=64, device=device)

    def work():
        y = kr.empty(x.shape, device=device)
        kr.Kernel(source, workgroup_size=sizes.pick(device, x.dtype, x.shape))(x, y, items=64)
        return y

    heard = []
    trials = kr.tune(device, work, heard.append)
    assert [trial["value"] for trial in heard] == [32, 64, 16]
    assert [bool(trial["problem"]) for trial in trials] == [False, False, True]
    assert [trial["value"] for trial in trials if trial["won"]] == [sizes.pick(device, x.dtype, x.shape)]


def test_the_profiler(device, tmp_path):
    x = kr.asarray([1.0, 2.0], device=device)
    with kr.Profiler() as profiler:
        kr.relu(x)
    profiler.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    (kernel,) = [event for event in events if event.get("cat") == "kernel"]
    variant = "elementwise=cpu" if device.backend == "cpu" else "elementwise=portable"
    assert "relu" in kernel["name"]
    assert kernel["args"] == {"bytes": 16, "device": str(device), "variant": variant}
    assert kernel["name"] in profiler.summary()
