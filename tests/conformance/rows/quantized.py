"""The oracle is the gguf package, from the makers of the format."""

import gguf
import numpy as np
import torch

from conformance.dtypes import TORCH
from conformance.table import Data, Index, Made, Row, Sample

# Where each block has an f16 scale.
SCALES = {
    "q4_0": [0],
    "q5_0": [0],
    "q8_0": [0],
    "q4_k": [0, 2],
    "q5_k": [0, 2],
    "q6_k": [208],
    "tq2_0": [64],
    "mxfp4": [],
}


def type_of(format):
    return gguf.GGMLQuantizationType[format.upper()]


def random_blocks(shape, format, generator):
    """Any codes, with scales that keep the weights well inside f16's range."""
    weights, size = gguf.GGML_QUANT_SIZES[type_of(format)]
    blocks = torch.randint(256, (*shape[:-1], shape[-1] // weights, size), generator=generator).byte()
    for at in SCALES[format]:
        blocks[..., at : at + 2] = (
            (torch.randn(*blocks.shape[:-1], 2, generator=generator) / 256).half().view(torch.uint8)[..., :2]
        )
    if format == "mxfp4":
        blocks[..., 0] = 122 + blocks[..., 0] % 6
    return blocks.flatten(-2)


def blocks(shape, format):
    return Made(random_blocks, (shape, format))


def dequantize(w, format, dtype="f32"):
    weights, size = gguf.GGML_QUANT_SIZES[type_of(format)]
    if not w.numel():
        return torch.zeros(*w.shape[:-1], w.shape[-1] // size * weights).double()
    return torch.from_numpy(gguf.dequantize(w.byte().numpy(), type_of(format))).to(TORCH[dtype]).double()


def quantize(x, format):
    weights, size = gguf.GGML_QUANT_SIZES[type_of(format)]
    if not x.numel():
        return torch.zeros(*x.shape[:-1], x.shape[-1] // weights * size).long()
    return torch.from_numpy(gguf.quantize(x.float().contiguous().numpy(), type_of(format)).astype(np.int64))


def drawn_format(n):
    return list(SCALES)[n(0, len(SCALES) - 1)]


def product(rows, n, k, format):
    return Sample((*rows, k), blocks((n, k), format), format=format)


ROWS = [
    Row(
        "quantize",
        quantize,
        [
            Sample(Data(shape, tame=True), format=format)
            for shape in [(3, 5, 256), (0, 256)]
            for format in ("q4_0", "q8_0", "tq2_0")
        ],
        lambda n: Sample(Data((n(1, 9), 32 * n(1, 9)), tame=True), format="q8_0"),
        result_dtypes=lambda dtype, attributes: "u8",
    ),
    Row(
        "dequantize",
        dequantize,
        [Sample(blocks(shape, "q4_0"), format="q4_0") for shape in [(3, 5, 96), (0, 32), (3, 0), (32,)]]
        + [Sample(blocks((7, 512), format), format=format) for format in SCALES],
        lambda n: Sample(blocks((n(1, 9), 256 * n(1, 3)), format := drawn_format(n)), format=format),
        "largest",
    ),
    Row(
        "quantized_embedding",
        lambda w, index, **attributes: dequantize(w, **attributes)[index],
        [
            Sample(blocks((11, 96), "q4_0"), Index((3, 5), 11), format="q4_0"),
            Sample(blocks((11, 96), "q4_0"), Index((0,), 11), format="q4_0"),
            Sample(blocks((11, 512), "q6_k"), Index((), 11, "i32"), format="q6_k"),
        ],
        lambda n: Sample(blocks((7, 32 * n(1, 9)), "q4_0"), Index((n(1, 9),), 7), format="q4_0"),
        "largest",
    ),
    Row(
        "quantized_matmul",
        lambda x, w, format: x @ dequantize(w, format).T,
        [
            product((3, 9), 37, 96, "q4_0"),
            product((0,), 5, 32, "q4_0"),
            product((), 5, 0, "q4_0"),
            product((29,), 5, 0, "q4_0"),
            product((3,), 37, 96, "q4_0"),
            product((29,), 24, 512, "q4_k"),
            *(product((1,), 37, 768, format) for format in SCALES),
        ],
        lambda n: product((n(1, 40),), n(1, 70), 32 * n(1, 9), "q4_0"),
        "rounded",
        tells_nan_from_infinity=False,
    ),
]
