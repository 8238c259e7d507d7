"""Each test keeps a stream busy first, so that work which did not wait would read stale memory."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import kernelry as kr

COUNT = 1 << 20
SLOW_FILL = """
kernel slow_fill(out f32 y[], f32 value, u32 rounds) {
  u32 state = 1;
  for (u32 i = 0; i < rounds && global_id(0) < 32; ++i) state = state * state + i | 1;
  y[global_id(0)] = state == 0 ? 0 : value;
}
"""


def hold_up_the_stream():
    torch.cuda._sleep(100_000_000)


@pytest.fixture
def slow_fill(cuda):
    kernel = kr.Kernel(SLOW_FILL)
    x = kr.empty(COUNT, device=cuda)
    # Compiling, or loading a module, would hide a missing wait.
    kernel(x, 0.0, 1, items=COUNT)
    torch.from_dlpack(x * 2).clone().add_(1).fill_(0)
    torch.cuda.synchronize()
    return lambda y, value: kernel(y, value, 10_000_000, items=COUNT)


def test_a_torch_producer_and_consumer_on_a_side_stream(cuda, slow_fill):
    with torch.cuda.stream(torch.cuda.Stream()):
        for value in (1.0, 2.0, 3.0):
            source = torch.zeros(COUNT, device="cuda")
            hold_up_the_stream()
            source.fill_(value)
            doubled = kr.asarray(source) * 2
            filled = kr.empty(COUNT, device=cuda)
            slow_fill(filled, value)
            results = [torch.from_dlpack(each) + 1 for each in (doubled, filled)]
            assert [each.unique().tolist() for each in results] == [[2 * value + 1], [value + 1]]


@pytest.fixture(params=["default", "side"])
def stream(request, cuda):
    with torch.cuda.stream(torch.cuda.Stream() if request.param == "side" else None):
        yield
    torch.cuda.synchronize()


def test_pytorch_sees_what_a_call_wrote(stream):
    a, out = torch.empty(4096, 4096, device="cuda"), torch.empty(4096, 4096, device="cuda")
    for value in range(1, 21):
        a.fill_(value)
        kept = kr.matmul(a, a, out=out)
        assert out[-1, -1].item() == 4096 * value * value
    assert kept.shape == out.shape


@pytest.mark.parametrize(
    "call",
    [
        lambda a: kr.mul_scalar(a, value=1),
        lambda a: kr.elementwise("a * b", a=a, b=1),
        lambda a: kr.asarray(a, "f64"),
        lambda a: kr.asarray(a)[::-1].contiguous(),
        lambda a: kr.asarray([0.0], device="cuda") + a,
    ],
    ids=["operator", "expression", "cast", "copy", "arithmetic"],
)
def test_pytorch_writes_only_after_a_call_has_read(call, cuda, slow_fill, stream):
    a = torch.empty(COUNT, device="cuda")
    for value in (1, 2, 3):
        a.fill_(value)
        slow_fill(kr.empty(COUNT, device=cuda), 0.0)
        y = call(a)
        a.zero_()
        assert np.unique(y.numpy()).tolist() == [value]


@pytest.mark.parametrize("owner", ["pytorch", "kernelry"])
def test_memory_that_stays_shared_is_ordered_both_ways(owner, cuda, slow_fill, stream):
    if owner == "pytorch":
        x = kr.asarray(theirs := torch.zeros(COUNT, device="cuda"))
    else:
        theirs = torch.from_dlpack(x := kr.empty(COUNT, device=cuda))
    with kr.Graph(cuda) as graph:
        doubled = x * 2
    for value, queue in enumerate([cuda.queue, cuda.queue, kr.Queue(cuda)], 1):
        with queue:
            for read in (x.numpy, lambda: (x * 1).numpy(), lambda: graph.replay() or doubled.numpy() / 2):
                theirs.zero_()
                hold_up_the_stream()
                theirs.fill_(value)
                assert np.unique(read()).tolist() == [value]
            slow_fill(x, -1.0 * value)
            assert theirs.unique().tolist() == [-value]


def test_a_bad_index_is_raised_before_pytorch_can_read_the_result(cuda, stream):
    w, bad = torch.ones(1, 2, device="cuda"), torch.tensor([7], device="cuda")
    out = torch.ones(1, 2, device="cuda")
    with pytest.raises(kr.Error, match="index 7"):
        kr.embedding(w, bad, out=out)
    assert out.tolist() == [[0, 0]]
    y = kr.embedding(w, bad)
    with pytest.raises(kr.Error, match="index 7"):
        torch.from_dlpack(y)


def test_pytorchs_graph_capture_survives_exports_and_imports(cuda, slow_fill):
    x = kr.full(shape=8, value=2, device=cuda)
    y = torch.zeros(8, device="cuda")
    dropped = [torch.from_dlpack(kr.empty(size, device=cuda)) for size in (8, 1 << 26)]
    dropped += [kr.asarray(torch.ones(8, device="cuda")) for _ in range(2)]
    dropped += [dropped[-1] * 2, torch.from_dlpack(dropped[-2])]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        dropped.clear()
        torch.from_dlpack(kr.empty(12345, device=cuda))
        y += torch.from_dlpack(x)
        with pytest.raises(kr.Error, match="capturing"):
            kr.relu(y)
    graph.replay()
    graph.replay()
    assert y.tolist() == [4] * 8


def test_pytorchs_graph_holds_the_calls_on_its_stream(cuda):
    x, y = torch.ones(COUNT, device="cuda"), torch.zeros(COUNT, device="cuda")
    index = torch.zeros(1, dtype=torch.int64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), kr.Queue(cuda, stream=torch.cuda.current_stream()):
        kr.add(kr.elementwise("x * 12.5", x=x), y, out=y)
        with pytest.raises(kr.Error, match="can fail"):
            kr.index_select(x, index)
    for value in range(80):
        kr.elementwise(f"x + {value}", x=kr.empty(1, device=cuda))
    others = [kr.full(shape=COUNT, value=7, device=cuda) for _ in range(3)]
    graph.replay()
    graph.replay()
    assert y.unique().tolist() == [25]
    assert all(np.unique(each.numpy()).tolist() == [7] for each in others)


def test_an_import_is_held_until_its_work_ends(cuda, slow_fill):
    source = torch.ones(COUNT, device="cuda")
    x = kr.asarray(source)
    slow_fill(kr.empty(COUNT, device=cuda), 0.0)
    doubled = x * 2
    del source, x
    torch.zeros(COUNT, device="cuda")
    assert np.unique(doubled.numpy()).tolist() == [2]


def test_an_export_is_not_reused_under_its_consumer(cuda, slow_fill):
    kr.full(shape=COUNT, value=0, device=cuda)
    with torch.cuda.stream(torch.cuda.Stream()):
        shared = torch.from_dlpack(kr.full(shape=COUNT, value=1, device=cuda))
        hold_up_the_stream()
        copied = shared.clone()
        del shared
        overwritten = [kr.full(shape=COUNT, value=7, device=cuda) for _ in range(4)]
        assert copied.unique().tolist() == [1]
    assert overwritten[0][0].item() == 7


def test_exports_end_while_another_thread_prepares_graphs(cuda):
    def replay_new_graphs():
        with kr.Queue(cuda):
            x = kr.full(shape=8, value=0, device=cuda)
            for _ in range(100):
                with kr.Graph(cuda) as graph:
                    for _ in range(50):
                        kr.add_scalar(x, value=1, out=x)
                graph.replay()
            return x.numpy().tolist()

    with ThreadPoolExecutor(1) as thread:
        counted = thread.submit(replay_new_graphs)
        while not counted.done():
            torch.from_dlpack(kr.empty(8, device=cuda))
    assert counted.result() == [5000] * 8


def test_work_goes_to_the_callers_stream(cuda, slow_fill):
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream), kr.Queue(cuda, stream=stream) as queue:
        assert queue.native_handle == stream.cuda_stream
        y = torch.zeros(COUNT, device="cuda")
        slow_fill(y, 5.0)
        assert y.unique().tolist() == [5]


def test_strides_are_shared(cuda):
    source = torch.arange(48.0, device="cuda").reshape(6, 8).T[1::2]
    back = torch.from_dlpack(kr.asarray(source))
    assert (back.data_ptr(), back.stride()) == (source.data_ptr(), source.stride())


def test_cupy(cuda, slow_fill):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        source = cupy.zeros(COUNT, "f4")
        source.fill(0)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            hold_up_the_stream()
        source.fill(3)
        doubled = kr.asarray(source) * 2
        slow_fill(filled := kr.empty(COUNT, device=cuda), 4.0)
        assert cupy.from_dlpack(kr.asarray(source)).data.ptr == source.data.ptr
        assert [np.unique(cupy.from_dlpack(x).get()).tolist() for x in (filled, doubled)] == [[4], [6]]


def test_jax(cuda, slow_fill, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    for value in (1.0, 2.0):
        square = jnp.full((4096, 4096), value)
        assert np.unique((kr.asarray(square @ square) * 2).numpy()).tolist() == [8192 * value * value]
        slow_fill(filled := kr.empty(COUNT, device=cuda), value)
        assert np.unique(np.asarray(jnp.from_dlpack(filled) + 1)).tolist() == [value + 1]
