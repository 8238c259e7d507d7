import torch

TORCH = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "c32": torch.complex64,
    "c64": torch.complex128,
    "bool": torch.bool,
    "u8": torch.uint8,
    "i32": torch.int32,
    "u32": torch.uint32,
    "i64": torch.int64,
    "i8": torch.int8,
    "i16": torch.int16,
    "u16": torch.uint16,
    "u64": torch.uint64,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
}

# (relative, absolute): those of torch.testing.assert_close, except that f64's are tighter.
TOLERANCES = {
    "f16": (1e-3, 1e-5),
    "bf16": (1.6e-2, 1e-5),
    "f32": (1.3e-6, 1e-5),
    "f64": (1e-11, 1e-11),
    "f8e4m3": (0, 0),
    "f8e5m2": (0, 0),
}
PART = {"c32": "f32", "c64": "f64"}


def main_dtype(dtypes):
    return next(dtype for dtype in ("f32", "c32", *dtypes) if dtype in dtypes)


def widened(dtype):
    return "f32" if dtype in ("f16", "bf16", "f8e4m3", "f8e5m2") else dtype


def is_inexact(dtype):
    return dtype in TOLERANCES or dtype in PART


def exact(tensor):
    """The tensor as an oracle takes it. The upper half of u64 is left to test_integers.py."""
    if tensor.dtype == torch.bool:
        return tensor
    if tensor.is_complex():
        return tensor.to(torch.complex128)
    return tensor.to(torch.float64 if tensor.is_floating_point() else torch.int64)
