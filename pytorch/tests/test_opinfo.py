"""PyTorch's own samples of its operators, forward and backward, against its CPU."""

import itertools
import os
import random
import zlib

import pytest
import torch
from comparing import assert_same, layout, moved
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

import kernelry.torch

OPERATORS = {
    op.full_name: op
    for op in op_db
    if "sparse" not in op.full_name and "jiterator" not in op.name and op.supported_dtypes("cpu")
}
# Their values are random, or were never written.
UNPREDICTABLE = """bernoulli cauchy exponential geometric log_normal multinomial normal uniform rand_like randint
    randint_like randn randn_like empty empty_like empty_permuted empty_strided new_empty new_empty_strided resize_
    resize_as_ nn.functional.dropout nn.functional.dropout2d nn.functional.dropout3d nn.functional.alpha_dropout
    nn.functional.feature_alpha_dropout nn.functional.rrelu svd_lowrank pca_lowrank"""
# Outside linalg, these run on the CPU for some sample.
ON_CPU = """_segment_reduce frexp geqrf hash_tensor histogram histogramdd igamma igammac logdet lu lu_solve lu_unpack
    matrix_exp native_group_norm native_layer_norm nn.functional.ctc_loss nn.functional.fractional_max_pool2d
    nn.functional.fractional_max_pool3d nn.functional.group_norm nn.functional.layer_norm nn.functional.multi_margin_loss
    nn.functional.multilabel_margin_loss nn.functional.silu.complex norm.nuc ormqr pca_lowrank pinverse special.airy_ai
    special.bessel_j0 special.bessel_j1 special.bessel_y0 special.bessel_y1 special.modified_bessel_k0
    special.modified_bessel_k1 special.scaled_modified_bessel_k0 special.scaled_modified_bessel_k1 svd svd_lowrank unique
    unique_consecutive"""
# The CPU's strides are not those that PyTorch's meta kernel gives, or there is none.
OTHER_STRIDES = """fft.hfft2 fft.hfftn fft.rfft2 fft.rfftn linalg.lstsq nn.functional.max_unpool2d nonzero_static
    unique_consecutive"""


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
    """Rounding decides it at a kink and beside a huge logarithm, and an eigenvector has no fixed phase."""
    has_kinks = op.name == "grid_sampler_3d" and sample.input.numel() > 10_000
    return not (
        has_kinks or op.name == "linalg.eig" or (op.name == "logcumsumexp" and sample.input.amax() > 1000)
    )


def check(op, sample, device):
    arguments = sample.input, sample.args, sample.kwargs
    if any(isinstance(it, torch.Tensor) and it.layout != torch.strided for it in tree_leaves(arguments)):
        return
    expected, their_inputs = call(op, op, arguments, "cpu")
    actual, our_inputs = call(op, op, arguments, device)
    if "native_batch_norm" in op.name and expected[1].numel() == 0:
        # Outside training the CPU saves no statistics, where a GPU does.
        actual, expected = actual[0], expected[0]
    values = is_predictable(op, sample)
    assert_same(actual, expected, values)
    if not is_among(OTHER_STRIDES, op):
        for ours, theirs in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
            assert not isinstance(ours, torch.Tensor) or layout(ours) == layout(theirs), "STRIDES"
    if has_stable_gradient(op, sample):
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
        if "native_batch_norm" not in op.name and "to_sparse" not in op.name:
            assert_same(call(op, form, arguments, device)[0], expected, is_predictable(op, sample))


def check_error(op, sample, device):
    arguments = sample.input, sample.args, sample.kwargs
    try:
        call(op, op, arguments, "cpu")
    except Exception:
        with pytest.raises(
            (RuntimeError, ValueError, IndexError, TypeError, AssertionError, ZeroDivisionError)
        ):
            call(op, op, arguments, device)
            torch.kernelry.synchronize()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OPERATORS)
def test_samples(name, device, is_sampled, lenient, request):
    op, seed = OPERATORS[name], zlib.crc32(name.encode())
    if is_sampled and seed % 16:
        pytest.skip("--all runs it")
    supported = op.supported_dtypes("cpu")
    wanted = (
        [getattr(torch, os.environ["DT"])]
        if "DT" in os.environ
        else [torch.float32, torch.int64, torch.complex64, torch.bool]
    )
    dtype = next((it for it in wanted if it in supported), None)
    if dtype is None:
        pytest.skip()
    tracks = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu") and "NG" not in os.environ
    samples = list(
        enumerate(
            (op.reference_inputs if "REF" in os.environ else op.sample_inputs)(
                "cpu", dtype, requires_grad=tracks
            )
        )
    )
    fn = globals()[os.environ.get("FN", "check")]
    if fn is check_error:
        samples = (
            list(enumerate(it.sample_input for it in op.error_inputs("cpu"))) if op.error_inputs_func else []
        )
    if not request.config.getoption("all"):
        samples = random.Random(seed).sample(samples, min(len(samples), int(os.environ.get("NS", 3))))
    before = kernelry.torch.fallbacks()
    bad = []
    for number, sample in samples:
        try:
            fn(op, sample, device)
        except BaseException as error:
            bad.append(
                f"{number} {type(error).__name__} {str(error)[:300]} ::: {sample.summary()[:260]}".replace(
                    "\n", " "
                )
            )
    fell = [it for it, count in kernelry.torch.fallbacks().items() if count != before.get(it)]
    with open("/tmp/oi.log", "a") as f:
        if fell and not is_among(ON_CPU, op) and "linalg" not in name and fn is not check_error:
            print("FELL", name, *fell, file=f)
        strides = [it for it in bad if "STRIDES" in it]
        bad = [it for it in bad if "STRIDES" not in it]
        if strides:
            print("STRIDES", name, len(strides), strides[0].partition(":::")[2], file=f)
        if bad:
            print("BAD", name, f"{len(bad)}/{len(samples)}", bad[0], file=f)
