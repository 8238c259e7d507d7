"""Weights that stay packed in blocks, and the functions on them. The declared ones take the blocks."""

from dataclasses import dataclass
from typing import Any

from . import _core
from ._arrays import TensorLike, asarray
from ._core import Device, Tensor, functions
from ._dtypes import DTypeLike
from ._error import Error


@dataclass(frozen=True, eq=False, repr=False)
class QuantizedTensor:
    """`blocks` is u8, and its last dim is a row's blocks in the format."""

    __module__ = "kernelry"

    blocks: Tensor
    format: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "blocks", asarray(self.blocks))
        _, size = _core.block_sizes(self.format)
        if self.blocks.dtype != "u8" or self.blocks.ndim == 0 or self.blocks.shape[-1] % size != 0:
            given = f"{self.blocks.dtype} {list(self.blocks.shape)}"
            raise Error(
                f"the blocks are {given}, and {self.format} has u8 rows of a multiple of {size}",
                "invalid_argument",
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the weights."""
        weights, size = _core.block_sizes(self.format)
        return (*self.blocks.shape[:-1], self.blocks.shape[-1] // size * weights)

    @property
    def ndim(self) -> int:
        return self.blocks.ndim

    @property
    def device(self) -> Device:
        return self.blocks.device

    def to(self, device: Device | str) -> "QuantizedTensor":
        return QuantizedTensor(self.blocks.to(device), self.format)

    def __array__(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError(f"this takes a tensor, and not one in {self.format}: kr.dequantize gives its weights")

    def __repr__(self) -> str:
        return f"QuantizedTensor({self.format}, shape={self.shape}, device={self.device})"


def _on_blocks(
    name: str, w: QuantizedTensor, before: tuple[Any, ...] = (), after: tuple[Any, ...] = (), **options: Any
) -> Tensor:
    if not isinstance(w, QuantizedTensor):
        raise TypeError(f"{name}: w is a {type(w).__name__}, and must be a QuantizedTensor")
    result: Tensor = functions[name](*before, w.blocks, *after, format=w.format, **options)
    return result


def quantize(x: TensorLike, /, *, format: str) -> QuantizedTensor:
    """The rows of x in blocks of q4_0, q8_0 or tq2_0."""
    return QuantizedTensor(functions["quantize"](x, format=format), format)


def dequantize(w: QuantizedTensor, /, *, dtype: DTypeLike = "f32", out: TensorLike | None = None) -> Tensor:
    """The weights of w."""
    return _on_blocks("dequantize", w, dtype=dtype, out=out)


def quantized_matmul(x: TensorLike, w: QuantizedTensor, /, *, out: TensorLike | None = None) -> Tensor:
    """x[..., K] times the transpose of w[N, K]."""
    return _on_blocks("quantized_matmul", w, before=(x,), out=out)


def embedding(w: TensorLike | QuantizedTensor, index: TensorLike, /, **options: Any) -> Tensor:
    """The rows of w that an index of any shape names.

    It takes `out`, and for a QuantizedTensor also `dtype`, which is f32 by default.
    """
    if isinstance(w, QuantizedTensor):
        return _on_blocks("quantized_embedding", w, after=(index,), **options)
    result: Tensor = functions["embedding"](w, index, **options)
    return result
