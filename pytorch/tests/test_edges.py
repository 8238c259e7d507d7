"""Cases that PyTorch's own samples lack. Each gives the CPU's result, or raises as it does."""

import itertools

import pytest
import torch


def written(x, write):
    write(x)
    return x


def scaled_scores(new):
    q = new([40.0], torch.float16).expand(1, 2, 64)
    return torch.baddbmm(q.new_zeros(()), q, q.mT, beta=0, alpha=0.125)


RESULTS = {
    "a scaled f16 product": scaled_scores,
    "an f64 filler": lambda new: new([1, 2], torch.float64).index_fill(0, new([1]), 1e300),
    "a sum in the dtype of out": lambda new: torch.sum(new([[3e4]] * 3, torch.float16), 0, out=new([0.0])),
    "past the greatest fp8": lambda new: new([1e3, -470, 3]).to(torch.float8_e4m3fn).float(),
    "filling a broadcast": lambda new: new([1.0]).expand(3, 2).fill_(4),
    "copying to windows": lambda new: written(
        new([0] * 5), lambda x: x.unfold(0, 3, 2).copy_(new([[1, 2, 3], [3, 4, 5]]))
    ),
    "nine dims": lambda new: new(list(range(512))).view([2] * 9).flip(3).cumsum(1),
}
# Each has a number that the dtype takes, and then one that it does not.
REFUSALS = {
    "clamp": (lambda new, number: new([5], torch.uint8).clamp(number), 255, 256),
    "masked_fill": (lambda new, number: new([5], torch.float16).masked_fill(new([True]), number), -1.0, -1e9),
    "pow": (lambda new, number: new([5]) ** number, 2, -1),
    "fill_": (lambda new, number: new([5], torch.int8).fill_(number), -128, -129),
}
TAKE_NUMBERS = """add sub rsub mul div floor_divide remainder fmod pow eq ne lt le gt ge bitwise_and
    bitwise_or bitwise_xor clamp clamp_min clamp_max hardtanh threshold fill"""


def maker(device):
    return lambda values, dtype=None: torch.tensor(values, dtype=dtype).to(device)


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
@pytest.mark.parametrize("name", RESULTS)
def test_results(name, device, lenient):
    torch.testing.assert_close(
        RESULTS[name](maker(device)).cpu(), RESULTS[name](maker("cpu")), rtol=0, atol=0, equal_nan=True
    )


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8], ids=str)
@pytest.mark.parametrize("name", TAKE_NUMBERS.split())
def test_a_number_beyond_the_dtype_does_what_it_does_on_the_cpu(name, dtype):
    def outcome(device, numbers):
        try:
            return getattr(torch.ops.aten, name)(maker(device)([1, 5, 100], dtype), *numbers).tolist()
        except RuntimeError:
            return "refused"

    count = 2 if name in ("clamp", "hardtanh", "threshold") else 1
    numbers = [-200, -1, 3, 257, *([-200.0, 257.0] if name == "hardtanh" else [])]
    outcomes = {it: outcome("cpu", it) for it in itertools.product(numbers, repeat=count)}
    assert outcomes[(3,) * count] != "refused"
    assert {it: outcome("kernelry", it) for it in outcomes} == outcomes


@pytest.mark.parametrize("name", REFUSALS)
def test_a_number_is_checked_on_each_call(name):
    function, good, bad = REFUSALS[name]
    assert function(maker("kernelry"), good).tolist() == function(maker("cpu"), good).tolist()
    for device in "cpu", "kernelry":
        with pytest.raises(RuntimeError):
            function(maker(device), bad)
