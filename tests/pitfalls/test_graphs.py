"""A graph refuses a plain number where each replay needs another."""

import pytest

import kernelry as kr


def heads(x):
    return x.reshape(1, 1, 4, 16)


def attention_backward(x, **offset):
    y, lse = kr.attention(*[heads(x)] * 3)
    return kr.attention_backward(*[heads(x)] * 4, y, lse, p=0.5, **offset)[2].ravel()


CALLS = {
    "attention": ("offset", lambda x, **offset: kr.attention(*[heads(x)] * 3, p=0.5, **offset)[0].ravel()),
    "attention_backward": ("offset", attention_backward),
    "sample": ("offset", lambda x, **offset: kr.sample(x.reshape(8, 8), **offset)),
    "randint": (
        "offset",
        lambda x, **offset: kr.randint(shape=9, high=99, seed=1, device=x.device, **offset),
    ),
    "randperm": ("offset", lambda x, **offset: kr.randperm(n=9, seed=1, device=x.device, **offset)),
    "adamw_step": ("step", lambda x, **step: kr.adamw_step(x, x, kr.abs(x), kr.abs(x), lr=0.5, **step)),
    "dropout": ("offset", lambda x, **offset: kr.dropout(x, p=0.5, seed=1, **offset)),
    **{
        name: ("offset", lambda x, name=name, **offset: getattr(kr, name)(shape=64, seed=1, out=x, **offset))
        for name in ("normal", "uniform", "gumbel_noise")
    },
}


def test_every_operator_that_counts_is_here():
    counting = [
        op["name"]
        for op in kr.operators()
        if {"step", "offset"} & {a["name"] for a in op["attributes"] if a["varying"]}
    ]
    assert sorted(counting) == sorted(CALLS)


@pytest.mark.parametrize("name", CALLS)
def test_a_count_must_be_a_tensor(name, device):
    (attribute, call), x = CALLS[name], kr.full(shape=64, value=1, device=device)
    for plain in [{attribute: 1}] + [{}] * (attribute == "offset"):
        with (
            pytest.raises(kr.Error, match=f"{name}: {attribute} is a plain number.* tensor"),
            kr.Graph(device),
        ):
            call(x, **plain)
    assert x.tolist() == [1] * 64

    count = kr.asarray([0], device=device)
    with kr.Graph(device) as graph:
        count += 1
        y = call(x, **{attribute: count})
    for turn in (1, 2):
        expected = call(kr.copy(x), **{attribute: turn})
        graph.replay()
        assert y.tolist() == pytest.approx(expected.tolist(), abs=1e-5)


def test_a_cpu_kernels_fault_in_a_replay_names_its_line():
    cpu = kr.device("cpu")
    y, at = kr.empty(4, "f32", cpu), kr.asarray([4], device=cpu)
    kernel = kr.Kernel("kernel put(out f32 y[], in i64 at[]) {\n y[at[0]] = 1; }", 1)
    with kr.Graph(cpu) as graph:
        kernel(y, at, groups=1)
    with pytest.raises(kr.Error, match=r"put.*:2:"):
        graph.replay()
        cpu.synchronize()


def test_a_replay_starts_from_a_recorded_list():
    with kr.Graph(kr.device("cpu")) as graph:
        total = kr.asarray([10.0])
        total += 1
    for _ in range(2):
        graph.replay()
        assert total.item() == 11


def test_a_replay_on_the_cpu_raises_a_bad_index_at_once():
    logits, targets = kr.full(shape=(2, 4), value=1, device="cpu"), kr.asarray([0, 1], device="cpu")
    with kr.Graph(kr.device("cpu")) as graph:
        kr.cross_entropy(logits, targets)
    graph.replay()
    targets[1] = 9
    with pytest.raises(kr.Error, match="index 9"):
        graph.replay()
