"""What a program expects of a device, beside its operators."""

import copy
import gc
import io
import json
import os
import subprocess
import sys
import threading
import warnings

import pytest
import torch
import torch.nn.functional as F
from comparing import assert_same, layout

import kernelry as kr
import kernelry.torch


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_program_may_end_with_a_backward_pass():
    code = """
import sys, torch, kernelry.torch
class Same(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x.view(-1))
    backward = staticmethod(lambda context, gradient: gradient)
x = torch.ones(2, device="kernelry", requires_grad=True)
sys.setswitchinterval(100)
print(torch.autograd.grad(Same.apply(x), x, x.detach())[0].numel())
"""
    assert run_python(code) == ["2"]


def test_only_its_own_import_registers_it_and_device_0_is_the_best():
    code = """if True:
        import torch, kernelry as kr
        print(torch._C._get_privateuse1_backend_name())
        import kernelry.torch
        print(kr.asarray(torch.ones(1, device="kernelry")).device == kr.device())
        print(torch.accelerator.current_accelerator())"""
    assert run_python(code, KERNELRY_TORCH_DEVICES="") == ["privateuseone", "True", "kernelry"]


def test_several_devices():
    count = torch.kernelry.device_count()
    x = torch.randn(5, 3, requires_grad=True)
    y = x
    for index in range(count):
        y = y.to(f"kernelry:{index}") * 2
        assert kr.asarray(y.detach()).device == kernelry.torch.devices()[index]
    y.sum().backward()
    assert_same(x.grad, torch.full((5, 3), 2.0**count))
    with pytest.raises(RuntimeError, match=f"no device kernelry:{count}"):
        x.to(f"kernelry:{count}")


@pytest.mark.parametrize(
    "operator", [torch.add, torch.mm, torch.cdist, lambda a, b: torch.cat([a, b]), torch.igamma, F.mse_loss]
)
@pytest.mark.parametrize("other", ["cpu", "kernelry:1"])
def test_operands_on_two_devices_are_refused(operator, other, lenient):
    if other != "cpu" and torch.kernelry.device_count() < 2:
        pytest.skip("there is one device")
    with pytest.raises(RuntimeError, match="device"):
        operator(torch.ones(2, 2, device="kernelry"), torch.ones(2, 2, device=other))


DTYPES = [
    torch.bool,
    torch.uint8,
    torch.int8,
    torch.int64,
    torch.bfloat16,
    torch.float32,
    torch.complex64,
    torch.float8_e4m3fn,
]


def test_copies_convert_and_take_any_view(device):
    x = torch.arange(-12.0, 12).view(2, 3, 4)
    for first, second in zip(DTYPES * 2, DTYPES[3:] + DTYPES[:3] + DTYPES[::-1], strict=True):
        with warnings.catch_warnings(action="ignore"):
            expected = x.to(first).to(second)
            for found in (
                x.to(first).to(device).to(second),
                x.to(first).to(device, second),
                x.to(device, first).to("cpu", second),
            ):
                assert torch.equal(found.cpu().to(torch.complex128), expected.to(torch.complex128)), (
                    first,
                    second,
                )
    ours, host = torch.zeros(4, 3, 4, device=device), torch.zeros(4, 6, 2)
    ours[::2].mT.copy_(x.mT)
    host[:, ::2].copy_(ours[::2].permute(2, 1, 0))
    assert torch.equal(host[:, ::2], x.permute(2, 1, 0)) and not host[:, 1::2].any() and not ours[1::2].any()
    z = torch.randn(3, dtype=torch.complex64)
    assert torch.equal(z.to(device).conj().imag.cpu(), -z.imag) and torch.equal(
        z.conj().to(device).cpu(), z.conj()
    )
    deep = torch.randn([2] * 10)
    assert torch.equal(
        deep.to(device).permute(*range(9, -1, -1)).contiguous().cpu(), deep.permute(*range(9, -1, -1))
    )


def test_storages_resize_and_clone_lazily(device):
    x = torch.arange(4, device=device)
    view, lazy = x[1:], x._lazy_clone()
    x.resize_(1000)[4:] = 7
    x[1] = -1
    assert view.tolist() == [-1, 2, 3] and lazy.tolist() == [0, 1, 2, 3] and x[-1] == 7
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError):
        view + 1


def test_save_load_and_deepcopy_keep_values_and_sharing(device):
    w = torch.randn(4, 6, device=device, dtype=torch.bfloat16)
    state = {"w": torch.nn.Parameter(w), "row": w[1], "empty": w[:0].clone()}
    file = io.BytesIO()
    torch.save(state, file)
    loaded = [torch.load(io.BytesIO(file.getvalue()), map_location=place) for place in (None, "cpu", device)]
    for found, place in zip(
        [*loaded, copy.deepcopy({**state, "w": w})], [device, "cpu", device, device], strict=True
    ):
        assert_same(found, state)
        assert found["w"].device == torch.device(place)
        assert found["row"].data_ptr() == found["w"][1].data_ptr() != state["row"].data_ptr()


def test_a_module_keeps_its_parameters_when_it_moves(device):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    tied = model[1].weight = model[0].weight
    for place in device, torch.device("cpu"):
        model.to(place)(torch.ones(2, device=place)).sum().backward()
        assert model[0].weight is model[1].weight is tied and tied.device == tied.grad.device == place


def test_memory_statistics_and_running_out(device):
    gc.collect()
    torch.kernelry.reset_peak_memory_stats()
    before = torch.kernelry.memory_allocated()
    x = torch.empty(1 << 20, device=device)
    assert torch.kernelry.memory_allocated() == before + x.nbytes <= torch.kernelry.memory_reserved()
    del x
    torch.kernelry.empty_cache()
    assert (torch.kernelry.memory_allocated(), torch.kernelry.max_memory_allocated()) == (
        before,
        before + (4 << 20),
    )
    wide = torch.ones(1, device=device).expand(1 << 22, 1)
    for too_much in (
        lambda: torch.empty(1 << 50, device=device),
        lambda: wide @ wide.T,
        lambda: wide.expand(-1, 1 << 22).tril(),
    ):
        with pytest.raises(torch.OutOfMemoryError):
            too_much()
    assert wide.sum() == 1 << 22


def test_streams_and_events(device):
    x = torch.ones(1 << 16, device=device)
    side, start, end = torch.Stream(device), *(torch.Event(device, enable_timing=True) for _ in range(2))
    side.wait_stream(torch.kernelry.current_stream())
    with torch.kernelry.stream(side):
        assert torch.kernelry.current_stream() == side
        queue = kr.asarray(x).device.queue
        start.record()
        for _ in range(20):
            x = x + 1
        end.record()
    assert kr.asarray(x).device.queue != queue
    assert torch.kernelry.current_stream() == torch.kernelry.default_stream()
    end.wait()
    assert (x == 21).all()
    torch.kernelry.synchronize()
    assert end.query() and any(side.query() for _ in range(1000)) and start.elapsed_time(end) > 0


def test_synchronize_waits_for_the_work(device):
    x, done = torch.ones(300, 300, device=device), torch.Event(device)
    for _ in range(3):
        x = x @ x / 300
    done.record()
    torch.accelerator.synchronize()
    assert done.query()


def test_generators(device):
    def draws(generator=None):
        return torch.cat(
            [
                torch.randn(4, device=device, generator=generator),
                torch.rand(4, device=device, generator=generator),
            ]
        )

    first, state = draws(), torch.kernelry.get_rng_state()
    second = draws()
    assert len(set(first.tolist() + second.tolist())) == 16
    torch.kernelry.set_rng_state(state)
    assert torch.equal(draws(torch.Generator(device).manual_seed(0)), first) and torch.equal(draws(), second)
    with pytest.raises(RuntimeError, match="generator"):
        draws(torch.Generator())


DISTRIBUTIONS = {
    "uniform": lambda x: x.uniform_(-2, 3),
    "normal": lambda x: x.normal_(1, 2),
    "exponential": lambda x: x.exponential_(3),
    "geometric": lambda x: x.geometric_(0.3),
    "cauchy": lambda x: x.cauchy_(1, 2),
    "log_normal": lambda x: x.log_normal_(0.5, 0.7),
    "bernoulli": lambda x: torch.bernoulli(x * 0.3),
    "integers": lambda x: x.random_(-3, 9),
    "truncated": lambda x: torch.nn.init.trunc_normal_(x, a=-1),
    "dropout": lambda x: F.dropout(x, 0.3),
    "odd_dropout": lambda x: F.dropout(x[1:], 0.8),
    "permutation": lambda x: torch.randperm(len(x), device=x.device).diff(),
    "one_of_each_row": lambda x: (x[:, None] * x.new_tensor([1, 0, 3, 2])).multinomial(1),
    "with_replacement": lambda x: x.new_tensor([0, 1, 0, 3, 2, 0]).multinomial(len(x), True),
    "without_replacement": lambda x: (x[:, None] * x.new_tensor([1, 0, 3, 2])).multinomial(2)[:, 1],
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_random_numbers_have_the_cpus_distribution(name):
    ours, theirs = (
        DISTRIBUTIONS[name](torch.ones(20_000, device=it)).cpu().flatten().sort().values
        for it in ("kernelry", "cpu")
    )
    places = torch.cat([ours, theirs])
    gap = (torch.searchsorted(ours, places) - torch.searchsorted(theirs, places)).abs().max() / len(ours)
    assert gap < 0.025


def test_checkpointing_repeats_its_dropout(device):
    x = torch.ones(64, device=device, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(F.dropout, x, use_reentrant=False)
    y.sum().backward()
    assert torch.equal(x.grad, y) and 0 < y.count_nonzero() < 64


def test_autocast_follows_cudas_lists(device):
    x, w = torch.randn(2, 8, 8, device=device)
    with torch.autocast("kernelry", torch.bfloat16):
        y = F.linear(x, w)
        wide = [
            y.softmax(0),
            y.sum(),
            F.layer_norm(y, [8]),
            torch.addcmul(y, y, x),
            F.cross_entropy(y, y.argmax(1)),
        ]
        assert [it.dtype for it in [y, y.relu(), *wide]] == [torch.bfloat16] * 2 + [torch.float32] * 5
    assert_same(y, (x @ w.T).bfloat16())


@pytest.mark.parametrize("fused", [False, True])
def test_a_gradient_scaler_skips_a_step_that_overflows(device, fused):
    w = torch.nn.Parameter(torch.ones(3, 3, device=device))
    optimizer, scaler = (
        torch.optim.SGD([w], 0.25, fused=fused),
        torch.amp.GradScaler("kernelry", 2.0**16, growth_interval=2),
    )
    history = []
    for _ in range(4):
        optimizer.zero_grad()
        with torch.autocast("kernelry", torch.float16):
            loss = (torch.eye(3, device=device) @ w).sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        history.append((w[0, 0].item(), scaler.get_scale()))
    assert history == [(1, 2**15), (0.75, 2**15), (0.5, 2**16), (0.5, 2**15)]


OPTIMIZERS = [
    (torch.optim.AdamW, {}),
    (torch.optim.AdamW, {"fused": True}),
    (
        torch.optim.Adam,
        {"fused": True, "amsgrad": True, "weight_decay": 0.1, "maximize": True, "betas": (0.0, 0.5)},
    ),
    (torch.optim.SGD, {"fused": True, "momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    (torch.optim.SGD, {"fused": True, "momentum": 0.9, "dampening": 0.3}),
    (torch.optim.Adagrad, {"fused": True, "lr_decay": 0.1}),
    (torch.optim.RMSprop, {"foreach": True, "centered": True}),
    (torch.optim.NAdam, {"foreach": True}),
]


@pytest.mark.parametrize(("kind", "options"), OPTIMIZERS)
def test_optimizers(kind, options):
    def train(device):
        torch.manual_seed(1)
        weights = [torch.nn.Parameter(it.to(device)) for it in (torch.randn(5, 3).T, torch.randn(()))]
        optimizer = kind(weights, lr=0.1, **options)
        for _ in range(4):
            optimizer.zero_grad()
            (weights[0] * weights[1]).sin().sum().backward()
            torch.nn.utils.clip_grad_norm_(weights, 2)
            optimizer.step()
        return weights

    assert_same(train("kernelry"), train("cpu"))


def test_a_fallback_is_an_error_when_strict_and_otherwise_counted_and_named_once(device):
    x = torch.rand(3, device=device)
    with pytest.raises(RuntimeError, match="special_airy_ai.*strict"):
        torch.special.airy_ai(x)
    code = """if True:
        import warnings, torch, kernelry as kr, kernelry.torch
        with warnings.catch_warnings(record=True, action="always") as seen:
            for _ in range(3):
                y = torch.special.airy_ai(torch.zeros(1, device="kernelry"))
        print(len(seen), "airy_ai" in str(seen[0].message))
        print(*kernelry.torch.fallbacks().values(), kr.stats()["cpu_fallbacks"], f"{y.item():.3}")"""
    if device.index == 0:
        assert run_python(code, KERNELRY_TORCH_DEVICES="") == ["1", "True", "3", "3", "0.355"]


def test_a_bad_index_is_an_index_error_and_the_device_goes_on(device):
    w = torch.ones(4, 2, device=device)
    for lookup in F.embedding, lambda index, w: w[index], lambda index, w: F.cross_entropy(w[:1], index):
        with pytest.raises(IndexError):
            lookup(torch.tensor([4], device=device), w).sum().item()
    assert w.sum() == 8


def test_an_error_in_a_gradient_hook_reaches_the_caller(device):
    x = torch.ones(2, device=device, requires_grad=True)
    x.register_hook(lambda g: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        x.sum().backward()


def test_threads_share_it(device):
    results = {}

    def work(number):
        x = torch.full((100,), float(number), device=device, requires_grad=True)
        results[number] = [
            torch.autograd.grad(x.hypot(x.new_zeros(())).cumsum(0)[-1] * number, x)[0].sum().item()
            for _ in range(20)
        ]

    threads = [threading.Thread(target=work, args=(number,)) for number in range(1, 5)]
    for action in "start", "join":
        for thread in threads:
            getattr(thread, action)()
    assert results == {number: [100 * number] * 20 for number in range(1, 5)}


def test_the_profiler_shows_each_kernel_under_its_operator(device, tmp_path):
    x = torch.randn(64, 64, device=device)
    x.softmax(1)
    with torch.profiler.profile() as profile:
        x.softmax(1)
    (operator,) = [it for it in profile.events() if it.name == "aten::_softmax"]
    # PyTorch's own tracer for CUDA gives the entry point's name.
    (kernel,) = operator.kernels
    assert ("softmax" in kernel.name or kernel.name == "map_rows_kernel") and operator.device_time_total > 0
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert any(it.get("cat") == "kernel" and it["name"] == kernel.name for it in events)


def test_channels_last_stays_so(device):
    layers = (
        torch.nn.Conv2d(4, 8, 3),
        torch.nn.BatchNorm2d(8),
        torch.nn.GroupNorm(2, 8),
        torch.nn.MaxPool2d(2),
        torch.nn.Upsample(scale_factor=2),
    )
    model = torch.nn.Sequential(*layers).to(memory_format=torch.channels_last)
    x = torch.randn(2, 4, 8, 8)
    expected, actual = model(x), copy.deepcopy(model).to(device)(x.to(device))
    assert_same(actual, expected)
    assert layout(actual) == layout(expected)


@pytest.mark.parametrize(
    "kind",
    [
        torch.nn.LSTM,
        lambda *sizes: torch.nn.LSTM(*sizes, bias=False),
        torch.nn.GRU,
        lambda *sizes: torch.nn.TransformerEncoderLayer(4, 2, 8, 0),
    ],
)
def test_sequence_layers(kind):
    def outcome(model, device):
        y = torch.utils._pytree.tree_leaves(model(x.to(device)))
        gradients = torch.autograd.grad(sum(it.sin().sum() for it in y), list(model.parameters()))
        with torch.no_grad():
            return y, gradients, model.eval()(x.to(device))

    model, x = kind(4, 6, 2), torch.randn(5, 3, 4)
    assert_same(outcome(copy.deepcopy(model).to("kernelry"), "kernelry"), outcome(model, "cpu"))


def test_gradients_of_gradients_and_function_transforms():
    def outcome(device):
        torch.manual_seed(2)
        x, target = torch.randn(3, 5).to(device).requires_grad_(), torch.tensor([1, -100, 4], device=device)

        def loss(x):
            return F.cross_entropy(F.rms_norm(F.layer_norm(x, [5]).exp(), [5]), target)

        (first,) = torch.autograd.grad(loss(x), x, create_graph=True)
        return (
            first,
            torch.autograd.grad(first.square().sum(), x),
            torch.func.grad(loss)(x),
            torch.func.vmap(torch.dot)(x, x),
        )

    assert_same(outcome("kernelry"), outcome("cpu"))


def test_foreach_takes_small_tensors_together_and_keeps_their_order(device):
    def work(place):
        torch.manual_seed(0)
        xs = [torch.randn(size).to(place) for size in [*range(0, 3000, 150), 1 << 20 | 1]]
        images = torch.randn(2, 3, 4, 5).to(place, memory_format=torch.channels_last)
        # One tensor comes twice, one is a part of another, and some are not as those around them.
        xs[5:5] = [xs[4], xs[3][7:90], images, xs[9][::2], torch.randn(9).to(place, torch.float16)]
        torch._foreach_mul_(xs, [1 + i / 8 for i in range(len(xs))])
        return xs, torch._foreach_addcmul(xs, xs, torch._foreach_sin(xs), value=0.5)

    with kr.Profiler() as profiler:
        actual = work(device)
    assert_same(actual, work("cpu"))
    assert ("foreach_mul" in profiler.summary()) == (kr.asarray(actual[0][1]).device.backend != "cpu")
