"""PyTorch's own samples of its operators, forward and backward, against its CPU."""

import random
import zlib

import pytest
import torch
from comparing import assert_same, layout, moved
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

import kernelry.torch

# An operator is tried in the first of these that it takes.
DTYPES = [torch.float32, torch.int64, torch.complex64, torch.bool]
OPERATORS = {
    op.full_name: op
    for op in op_db
    if "sparse" not in op.name and "jiterator" not in op.name and op.supported_dtypes("cpu") & set(DTYPES)
}
# Their values are random, or were never written.
UNPREDICTABLE = """bernoulli cauchy exponential geometric log_normal multinomial normal uniform rand_like
    randint randint_like randn randn_like empty empty_like empty_permuted empty_strided new_empty
    new_empty_strided resize_ resize_as_ nn.functional.dropout nn.functional.dropout2d
    nn.functional.dropout3d nn.functional.alpha_dropout nn.functional.feature_alpha_dropout
    nn.functional.rrelu svd_lowrank pca_lowrank"""
# Outside linalg, these run on the CPU for some sample.
ON_CPU = """_segment_reduce frexp geqrf hash_tensor histogram histogramdd igamma igammac logdet lu lu_solve
    lu_unpack matrix_exp native_group_norm native_layer_norm nn.functional.ctc_loss
    nn.functional.fractional_max_pool2d nn.functional.fractional_max_pool3d nn.functional.group_norm
    nn.functional.layer_norm nn.functional.multi_margin_loss nn.functional.multilabel_margin_loss
    nn.functional.silu.complex norm.nuc ormqr pca_lowrank pinverse special.airy_ai special.bessel_j0
    special.bessel_j1 special.bessel_y0 special.bessel_y1 special.modified_bessel_k0
    special.modified_bessel_k1 special.scaled_modified_bessel_k0 special.scaled_modified_bessel_k1 svd
    svd_lowrank unique unique_consecutive"""
# Newer releases have modes that the library lacks.
if torch.__version__ >= "2.14":
    ON_CPU += """ nn.functional.grid_sample grid_sampler_3d nn.functional.interpolate.inter-area
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu"""
# The CPU's strides are not those that PyTorch's meta kernel gives, or there is none.
OTHER_STRIDES = """fft.hfft2 fft.hfftn fft.rfft2 fft.rfftn linalg.lstsq nn.functional.max_unpool2d
    nonzero_static unique_consecutive"""


def is_among(names, op):
    return op.name in names.split() or op.full_name in names.split()


def call(op, function, arguments, device):
    def place(value):
        return device if isinstance(value, str | torch.device) and str(value) == "cpu" else value

    x, args, kwargs = tree_map(place, moved(arguments, device))
    if op.name == "tensor_split":
        args = moved(arguments[1], "cpu")
    return function(x, *args, **kwargs), tree_leaves((x, args, kwargs))


def is_tracked(value):
    return isinstance(value, torch.Tensor) and value.requires_grad


def gradients(results, inputs):
    results, inputs = [it for it in tree_leaves(results) if is_tracked(it)], list(filter(is_tracked, inputs))
    generator = torch.Generator().manual_seed(1)
    seeds = [torch.randn(it.shape, dtype=it.dtype, generator=generator).to(it.device) for it in results]
    return torch.autograd.grad(results, inputs, seeds, materialize_grads=True) if results and inputs else []


def is_predictable(op, sample):
    drops = sample.kwargs.get("dropout_p") or (op.name.endswith("head_attention_forward") and sample.args[9])
    draws_windows = "fractional" in op.name and "_random_samples" not in sample.kwargs
    return not (is_among(UNPREDICTABLE, op) or drops or draws_windows)


def has_stable_gradient(op, sample):
    """Rounding decides it at a kink, for one element's norm and beside a huge logarithm.

    An eigenvector has no fixed phase.
    """
    has_kinks = op.name == "grid_sampler_3d" and sample.input.numel() > 10_000
    is_constant = op.name.endswith("layer_norm") and sample.input.numel() == 1
    # Two observations have the same covariance whatever their weights.
    is_constant |= (
        op.name == "cov" and sample.input.shape[-1:] == (2,) and sample.kwargs.get("aweights") is not None
    )
    return not (
        has_kinks
        or is_constant
        or op.name == "linalg.eig"
        or (op.name == "logcumsumexp" and sample.input.amax() > 1000)
    )


def check(op, sample, device):
    arguments = sample.input, sample.args, sample.kwargs
    expected, their_inputs = call(op, op, arguments, "cpu")
    actual, our_inputs = call(op, op, arguments, device)
    if "native_batch_norm" in op.name and expected[1].numel() == 0:
        # Outside training the CPU saves no statistics, where a GPU does.
        actual, expected = actual[0], expected[0]
    values = is_predictable(op, sample)
    assert_same(actual, expected, values)
    if not is_among(OTHER_STRIDES, op):
        for ours, theirs in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
            assert not isinstance(ours, torch.Tensor) or layout(ours) == layout(theirs)
    # Autograd serves one accelerator, and on a machine with CUDA, some samples of `to` move there.
    reaches_cuda = any(isinstance(it, torch.Tensor) and it.is_cuda for it in tree_leaves(actual))
    if has_stable_gradient(op, sample) and not reaches_cuda:
        assert_same(gradients(actual, our_inputs), gradients(expected, their_inputs), values)


def check_other_forms(op, sample, device):
    arguments = tree_map_only(torch.Tensor, torch.Tensor.detach, (sample.input, sample.args, sample.kwargs))

    def into_out(*args, **kwargs):
        out = tree_map_only(torch.Tensor, lambda it: it.new_empty(0), op(*args, **kwargs))
        op(*args, **kwargs, out=out)
        return out

    for form in [into_out] * op.supports_out + [op.inplace_variant] * bool(op.inplace_variant):
        try:
            expected, _ = call(op, form, arguments, "cpu")
        except (RuntimeError, TypeError, ValueError):
            continue
        assert_same(call(op, form, arguments, device)[0], expected, is_predictable(op, sample))


def is_dense(sample):
    operands = tree_leaves((sample.input, sample.args))
    return all(it.layout == torch.strided for it in operands if isinstance(it, torch.Tensor))


def run_samples(op, dtype, count, device):
    tracks = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
    samples = list(filter(is_dense, op.sample_inputs("cpu", dtype, requires_grad=tracks)))
    before = kernelry.torch.fallbacks()
    for sample in random.Random(op.full_name).sample(samples, min(len(samples), count or len(samples))):
        print(sample.summary())
        check(op, sample, device)
        if not sample.broadcasts_input and "native_batch_norm" not in op.name:
            check_other_forms(op, sample, device)
    assert kernelry.torch.fallbacks() == before or is_among(ON_CPU, op) or op.name.startswith("linalg")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OPERATORS)
def test_samples(name, device, is_sampled, lenient, request):
    if is_sampled and zlib.crc32(name.encode()) % 24:
        pytest.skip("--all runs it")
    op = OPERATORS[name]
    dtype = next(it for it in DTYPES if it in op.supported_dtypes("cpu"))
    run_samples(op, dtype, None if request.config.getoption("all") else 2, device)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [torch.int64, torch.uint8, torch.bool, torch.complex64], ids=str)
@pytest.mark.parametrize(
    "name",
    [
        "add",
        "div.floor_rounding",
        "pow",
        "lt",
        "where",
        "sum",
        "amax",
        "cumsum",
        "sort",
        "index_add",
        "scatter_add",
        "index_put",
        "cat",
    ],
)
def test_other_dtypes(name, dtype):
    if dtype not in OPERATORS[name].supported_dtypes("cpu"):
        pytest.skip("PyTorch lacks it")
    run_samples(OPERATORS[name], dtype, 3, "kernelry")


def test_nine_operators_in_ten_need_no_fallback():
    counted = [op for op in OPERATORS.values() if not op.name.startswith("linalg")]
    on_device = sum(not is_among(ON_CPU, op) for op in counted)
    print(on_device, "of", len(counted))
    assert on_device >= 0.9 * len(counted)
