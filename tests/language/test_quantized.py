import pickle

import gguf
import numpy as np
import pytest
import torch

import kernelry as kr
from conformance.rows.quantized import SCALES, random_blocks, type_of


@pytest.mark.parametrize("format", SCALES)
def test_every_block_has_the_weights_that_gguf_gives(device, format):
    blocks = random_blocks((64, 1024), format, torch.Generator().manual_seed(0)).numpy()
    actual = kr.dequantize(kr.QuantizedTensor(blocks, format).to(device)).numpy()
    wanted = gguf.dequantize(blocks, type_of(format))
    # A minimum is subtracted from a product, and the two may be fused.
    slack = 2**-23 * np.abs(wanted).max() if format in ("q4_k", "q5_k") else 0
    np.testing.assert_allclose(actual, wanted, rtol=0, atol=slack)


def test_every_exponent_of_mxfp4_is_right():
    blocks = np.full((250, 17), 0x9A, np.uint8)
    blocks[:, 0] = range(250)
    assert np.array_equal(
        kr.dequantize(kr.QuantizedTensor(blocks, "mxfp4")).numpy(), gguf.dequantize(blocks, type_of("mxfp4"))
    )


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("format", ["q4_0", "q8_0", "tq2_0"])
def test_large_activations_and_blocks_of_zeros_stay_finite(device, format, rows):
    weights = np.repeat(np.float32([[1, 0, -1, 1 / 512]]), 256, 1).repeat(3, 0)
    w = kr.quantize(kr.asarray(weights, device=device), format=format)
    assert (w.shape, w.device) == ((3, 1024), device)
    with kr.Profiler() as profiler:
        y = kr.quantized_matmul(kr.full(shape=(rows, 1024), value=1e4, dtype="f16", device=device), w)
    assert ("=few_rows" if rows == 1 else "gemm=") in profiler.summary()
    np.testing.assert_allclose(y.numpy(), np.full((rows, 3), 5000), rtol=2e-3)


def test_a_sum_of_codes_may_overflow_where_the_result_does_not(device):
    w = kr.quantize(kr.full(shape=(5, 256), value=127 * 2**-14, device=device), format="q8_0")
    x = kr.asarray(np.float32([[1e36], [1]]).repeat(256, 1), device=device)
    with kr.Profiler() as profiler:
        y = kr.quantized_matmul(x, w)
    assert "=few_rows" in profiler.summary()
    np.testing.assert_allclose(y.numpy(), np.outer([1e36, 1], [127 / 64] * 5), rtol=1e-5)


@pytest.mark.parametrize("variant", ["few_rows", "dequantized", "tiles"])
def test_each_variant_takes_blocks_at_any_alignment(device, variant):
    weights, x = (
        np.random.default_rng(seed).normal(size=(rows, 96)).astype("f4") for seed, rows in [(0, 7), (1, 3)]
    )
    blocks = kr.quantize(kr.asarray(weights, device=device), format="q4_0").blocks
    for first, end in [(0, 6), (0, 7), (1, 7)]:
        w = kr.QuantizedTensor(blocks[first:end], "q4_0")
        with kr.Choose(f"quantized matmul={variant}"), kr.Profiler() as profiler:
            y = kr.quantized_matmul(kr.asarray(x, device=device), w).numpy()
        assert {"few_rows": "=few_rows", "dequantized": "dequantize", "tiles": "gemm="}[
            variant
        ] in profiler.summary()
        np.testing.assert_allclose(y, x @ kr.dequantize(w).numpy().T, atol=1e-4)


@pytest.mark.parametrize("format", ["q4_0", "q8_0", "tq2_0"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_weight_that_is_not_finite_does_not_turn_finite(device, format, value):
    weights = np.ones((2, 256), "f4")
    weights[0, 5] = value
    restored = kr.dequantize(kr.quantize(kr.asarray(weights, device=device), format=format)).numpy()
    assert not np.isfinite(restored[0, 5]) and np.allclose(restored[1], 1, rtol=1e-3)


def test_embedding_takes_a_quantized_table_and_checks_its_index(device):
    w = kr.quantize(kr.arange(stop=4, device=device)[:, None].expand((4, 32)), format="q4_0")
    rows = kr.embedding(w, kr.asarray([[3, 1]], device=device), dtype="f16")
    assert rows.dtype == "f16" and rows.tolist() == [[[3] * 32, [1] * 32]]
    with pytest.raises(IndexError):
        kr.embedding(w, kr.asarray([4], device=device)).numpy()


@pytest.fixture(scope="module")
def signs():
    source = """#include <kernelry/blocks.kr>
    f32 signs(auto block, u32 run, u32 i) {
      return half_at(block, 0) * (bits_at(block, 2 + 4 * run + i / 8, i % 8, 1) != 0 ? 1 : -1);
    }"""
    kr.add_block_format("signs", source, weights=64, bytes=10)
    bits = np.random.default_rng(0).integers(0, 2, (7, 3, 64), np.uint8)
    blocks = np.concatenate(
        [np.full((7, 3, 1), 0.5, "f2").view("u1"), np.packbits(bits, 2, bitorder="little")], 2
    )
    return kr.QuantizedTensor(blocks.reshape(7, 30), "signs"), bits.reshape(7, 192) - 0.5


def test_an_added_format_serves_every_operator(device, signs):
    w, weights = signs[0].to(device), signs[1]
    assert np.array_equal(kr.dequantize(w).numpy(), weights)
    for rows in (2, 29):
        x = np.arange(rows * 192, dtype="f4").reshape(rows, 192)
        assert np.array_equal(kr.quantized_matmul(kr.asarray(x, device=device), w).numpy(), x @ weights.T)
    with pytest.raises(kr.Error, match="signs, which has no encoder"):
        kr.quantize(kr.dequantize(w), format="signs")


def test_misuse_is_named(tmp_path):
    w = kr.quantize(np.ones((2, 64), "f4"), format="q8_0")
    assert pickle.loads(pickle.dumps(w)).shape == (2, 64) and "q8_0" in repr(w)
    for call, message in [
        (lambda: kr.quantize(np.ones(33, "f4"), format="q4_0"), "whole blocks of q4_0, of 32 weights"),
        (lambda: kr.quantize(np.ones(32, "f4"), format="q9"), "there are q4_0, q5_0"),
        (lambda: kr.quantized_matmul(np.ones(32, "f4"), w), r"w's weights have \[2, 64\]"),
        (lambda: kr.QuantizedTensor(w.blocks, "q4_0"), "a multiple of 18"),
        (lambda: kr.add_block_format("q4_0", "", weights=32, bytes=1), "its name is taken"),
        (lambda: kr.add_block_format("a\n#error", "", weights=32, bytes=1), "that of a function"),
        (lambda: kr.dequantize(w.blocks), "must be a QuantizedTensor"),
        (lambda: kr.save(tmp_path / "w.safetensors", {"w": w}), "kr.dequantize gives its weights"),
    ]:
        with pytest.raises((kr.Error, TypeError), match=message):
            call()
