import copy

import pytest
import torch
import torch.nn.functional as F
from comparing import assert_same, layout, moved
from torch.utils.checkpoint import checkpoint

import kernelry as kr


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def kernels_of(work):
    with kr.Profiler() as profiler:
        work()
    return profiler.summary()


def rms_norm(x, residual, w):
    total = (x + residual).float()
    return w * (total * torch.rsqrt(total.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def standardized(x, y, w):
    centred = x - x.mean(-1, keepdim=True)
    return centred / centred.square().sum(-1, keepdim=True).sqrt() * y[..., :1]


# Each has the name of a kernel that it must come to.
FUSED = {
    "fused_gt_mul_tanh_add_where": lambda x, y, w: torch.where(y > 0.25, (x * y).tanh() + w, y),
    "fused_add_pow_mean_rsqrt_mul": rms_norm,
    "fused_mean_sub_pow_sum_sqrt_div_mul": standardized,
    "fused_sub_abs_sum": lambda x, y, w: (x - y).abs().sum((0, 1)),
    "fused_mul_amax": lambda x, y, w: (x * w).amax(1, keepdim=True),
    "fused_addmm_view_gelu_add": lambda x, y, w: F.gelu(F.linear(x, w[:, None] * w.cos(), w)) + y,
    "fused_gt_copy_floor_divide": lambda x, y, w: (x > y).to(torch.uint8) // 1,
}


@pytest.mark.parametrize("name", FUSED)
def test_fuses_and_stays_right_for_new_shapes(name, device, is_sampled):
    compiled = torch.compile(FUSED[name], backend="kernelry", fullgraph=True)
    for shape in [(3, 11, 16), (2, 19, 24), (5, 7, 24)][: 1 if is_sampled else 3]:
        inputs = [torch.randn(each, requires_grad=True) for each in (shape, shape, shape[-1:])]
        ours = moved(inputs, device)
        expected, actual = FUSED[name](*inputs), compiled(*ours)
        assert_same(actual, expected)
        if expected.requires_grad:
            g = torch.randn_like(expected)
            assert_same(
                torch.autograd.grad(actual, ours, g.to(device), materialize_grads=True),
                torch.autograd.grad(expected, inputs, g, materialize_grads=True),
            )
    with torch.no_grad():
        assert name in kernels_of(lambda: compiled(*ours))


@pytest.mark.skipif(torch.__version__ < "2.16", reason="older releases refuse or wrap such a bound")
def test_a_size_beyond_the_dtype_bounds_nothing():
    compiled = torch.compile(lambda x: x.clamp(max=x.size(0)) + 1, backend="kernelry", dynamic=True)
    for size, bounded in ((7, 8), (260, 101)):
        x = torch.full((size,), 100, dtype=torch.uint8, device="kernelry")
        assert compiled(x).tolist() == [bounded] * size


def test_keeps_channels_last(device):
    x = torch.randn(2, 4, 5, 6).contiguous(memory_format=torch.channels_last)
    y = torch.compile(lambda x: (x * 2).relu(), backend="kernelry")(x.to(device))
    assert_same(y, (x * 2).relu())
    assert layout(y) == layout(x)


def random_program(seed):
    """Mixes dtypes, broadcasts, reductions, products and shared values."""
    choices = torch.randint(1000, (14, 3), generator=torch.Generator().manual_seed(seed)).tolist()
    steps = [
        lambda a, b, w: a + b,
        lambda a, b, w: a * b.sigmoid(),
        lambda a, b, w: torch.where(a > 0.1, a, b - 1),
        lambda a, b, w: a.double().sin().float(),
        lambda a, b, w: a - b.mean(-1, keepdim=True),
        lambda a, b, w: a.sum(-1, keepdim=True) * 0.1,
        lambda a, b, w: a.amax(0, keepdim=True) + b,
        lambda a, b, w: F.silu(a + w[0]),
        lambda a, b, w: F.linear(a + w[1], w, w[2]) * 0.2,
        lambda a, b, w: a.masked_fill(b < -0.3, 0.5),
        lambda a, b, w: a * (b > 0.2).long(),
        lambda a, b, w: a.clamp(-2, 2).flip(1),
    ]

    def program(x, w):
        values = [x, x.cos()]
        for step, first, second in choices:
            values.append(steps[step % len(steps)](values[-1 - first % 2], values[second % len(values)], w))
        return values[-1], values[7], values[3].sum()

    return program


@pytest.mark.parametrize("seed", range(6))
def test_random_programs(seed):
    program = random_program(seed)
    inputs = [torch.randn(3, 7, 8, requires_grad=True), torch.randn(8, 8, requires_grad=True)]
    ours = moved(inputs, "kernelry")
    expected, actual = (
        program(*inputs),
        torch.compile(program, backend="kernelry", dynamic=seed % 2 == 1)(*ours),
    )
    assert_same(actual, expected)
    gradients = [
        torch.autograd.grad(sum(it.square().mean() for it in results), leaves, materialize_grads=True)
        for results, leaves in ((actual, ours), (expected, inputs))
    ]
    assert_same(*gradients)


def network():
    layers = torch.nn.Linear(8, 32), torch.nn.BatchNorm1d(32), torch.nn.GELU(), torch.nn.Linear(32, 4)
    return torch.nn.Sequential(*layers)


@pytest.mark.parametrize("accumulates", [False, True])
def test_replays_a_training_step(device, accumulates, monkeypatch):
    replays = []
    replay = kr.Graph.replay
    monkeypatch.setattr(kr.Graph, "replay", lambda graph: replays.append(replay(graph)))
    batches = [(torch.randn(24, 8), torch.randint(4, (24,))) for _ in range(14)]

    def train(model, forward, device):
        optimizer, kept = torch.optim.SGD(model.parameters(), 0.1), []
        for step, (x, target) in enumerate(batches):
            kept.append(forward(x.to(device)))
            F.cross_entropy(kept[-1], target.to(device)).backward()
            if not accumulates or step % 3 == 0:
                optimizer.step()
                optimizer.zero_grad()
        return kept, list(model.state_dict().values())

    model = network()
    ours = copy.deepcopy(model).to(device)
    assert_same(train(ours, torch.compile(ours, backend="kernelry"), device), train(model, model, "cpu"))
    assert len(replays) >= (12 if accumulates else 23)


def test_a_replay_spares_values_that_are_still_needed(device):
    w = torch.randn(5, device=device, requires_grad=True)
    compiled = torch.compile(lambda x: (x * w).softmax(0).sin(), backend="kernelry")
    for _ in range(5):
        compiled(torch.randn(5, device=device)).sum().backward()
    a, b = torch.randn(2, 5, device=device)
    found = torch.autograd.grad((compiled(a) * compiled(b)).sum(), w)
    assert_same(found, torch.autograd.grad(((a * w).softmax(0).sin() * (b * w).softmax(0).sin()).sum(), w))
    w.data = torch.zeros(5, device=device)
    assert_same(compiled(a), torch.full((5,), 0.2).sin())


def test_each_replay_draws_as_an_eager_call_would(device):
    def noisy(q):
        return F.dropout(q, 0.5) + torch.rand_like(q) + F.scaled_dot_product_attention(q, q, q, dropout_p=0.5)

    q, compiled = torch.randn(1, 2, 9, 8, device=device), torch.compile(noisy, backend="kernelry")
    runs = []
    for function in noisy, compiled:
        torch.manual_seed(5)
        runs.append([function(q) for _ in range(6)])
    assert_same(*runs)
    assert not torch.equal(*runs[1][-2:])


def test_a_graph_that_reads_values_is_not_replayed(device):
    compiled = torch.compile(lambda x, mask: x.index_put((mask,), x.sum()) + 1, backend="kernelry")
    for _ in range(6):
        x = torch.randn(9)
        assert_same(compiled(x.to(device), (x > 0).to(device)), x.index_put((x > 0,), x.sum()) + 1)


def test_an_unknown_option_is_named():
    with pytest.raises(Exception, match="one option, 'graphs', and is given fast"):
        torch.compile(torch.sin, backend="kernelry", options={"fast": True})(torch.ones(1, device="kernelry"))


@pytest.mark.parametrize("keep", ["on another stream", "as Kernelry's", "resized"])
def test_a_replay_spares_a_result_that_is_held_unseen(device, keep):
    double, side = torch.compile(lambda x: x * 2, backend="kernelry"), torch.Stream(device)
    inputs, busy, kept = torch.arange(9.0, device=device).split(1), torch.ones(256, 256, device=device), []
    for x in [it.clone() for it in inputs]:
        y = double(x)
        side.wait_stream(torch.kernelry.current_stream())
        if keep == "on another stream":
            with side:
                busy @ busy
                kept.append(y.clone())
        else:
            kept.append(kr.asarray(y) if keep == "as Kernelry's" else y.resize_(8)[:1].clone())
        del y
    torch.kernelry.synchronize()
    assert [it.item() for it in kept] == list(range(0, 18, 2))


def test_a_function_that_only_changes_its_input():
    def step(x):
        x.mul_(2).add_(1)

    x, compiled = torch.zeros(3, device="kernelry"), torch.compile(step, backend="kernelry")
    for _ in range(6):
        compiled(x)
    assert x.tolist() == [63] * 3


def test_batch_norm_outside_training():
    model = network()
    model(torch.randn(24, 8))
    ours, x = copy.deepcopy(model.eval()).to("kernelry"), torch.randn(24, 8)
    results = torch.compile(ours, backend="kernelry")(x.to("kernelry")), model(x)
    assert_same(*results)
    assert_same(
        *(
            torch.autograd.grad(y.square().sum(), list(it.parameters()))
            for y, it in zip(results, (ours, model), strict=True)
        )
    )


def test_a_checkpoint_with_attention_and_dropout():
    def block(x):
        return F.dropout(F.scaled_dot_product_attention(x * 2, x, x).sin(), 0.5).cos()

    x, found = torch.randn(1, 2, 5, 8, device="kernelry", requires_grad=True), []
    for function in (
        block,
        torch.compile(lambda x: checkpoint(block, x, use_reentrant=False), backend="kernelry"),
    ):
        torch.manual_seed(1)
        found.append(torch.autograd.grad(function(x).sum(), x))
    assert_same(*found)


def test_a_channels_last_network_copies_nothing_and_keeps_its_statistics(device):
    layers = [torch.nn.Conv2d(8, 8, 3, bias=False), torch.nn.BatchNorm2d(8), torch.nn.ReLU()]
    theirs = torch.nn.Sequential(*layers).to(memory_format=torch.channels_last)
    ours = copy.deepcopy(theirs).to(device)
    x = torch.randn(2, 8, 9, 9).contiguous(memory_format=torch.channels_last)

    def twice(model, x):
        # The second call changes the statistics before the first one's backward pass.
        y = (model(x) + x[..., 1:-1, 1:-1]).relu() + model(2 * x)
        y.square().sum().backward()
        return y

    compiled, given = torch.compile(ours, backend="kernelry"), x.to(device)
    actual, expected = twice(compiled, given), twice(theirs, x)
    assert_same(
        [actual, ours[0].weight.grad, *ours.buffers()], [expected, theirs[0].weight.grad, *theirs.buffers()]
    )
    doubled = torch.compile(lambda x: (ours(x) * 2).tanh(), backend="kernelry")
    assert layout(doubled(given)) == layout(expected)
    assert "copy" not in kernels_of(lambda: doubled(given))
