// Weights that stay packed in blocks, as GGUF files hold them. docs/language_models.md has the formats.
#pragma once

#include <string>

#include <kernelry/attributes.hpp>

namespace kernelry {

struct KERNELRY_API QuantizedTensor {
  /// Of the weights.
  Shape shape() const;
  QuantizedTensor to(Device device) const { return {blocks.to(device), format}; }

  /// u8. Its last dim is a row's blocks.
  Tensor blocks;
  std::string format;
};

/// The options of the forms that take the blocks alone, as a call by name does.
struct BlockOptions {
  Required<std::string> format;
  Tensor out;
};

struct DequantizeOptions {
  Required<std::string> format;
  DType dtype = DType::f32;
  Tensor out;
};

/// The blocks of x's rows.
KERNELRY_API Tensor quantize_blocks(const Tensor& x, const BlockOptions& options);
KERNELRY_API Tensor dequantize(const Tensor& w, const DequantizeOptions& options);
KERNELRY_API Tensor quantized_embedding(const Tensor& w, const Tensor& index,
                                        const DequantizeOptions& options);
KERNELRY_API Tensor quantized_matmul(const Tensor& x, const Tensor& w, const BlockOptions& options);

inline QuantizedTensor quantize(const Tensor& x, const std::string& format) {
  return {quantize_blocks(x, {format}), format};
}

inline Tensor dequantize(const QuantizedTensor& w, DType dtype = DType::f32, const Tensor& out = {}) {
  return dequantize(w.blocks, {w.format, dtype, out});
}

/// The rows of w[V, D] that an index of any shape names.
inline Tensor embedding(const QuantizedTensor& w, const Tensor& index, DType dtype = DType::f32,
                        const Tensor& out = {}) {
  return quantized_embedding(w.blocks, index, {w.format, dtype, out});
}

/// x[..., K] times the transpose of w[N, K]. For many rows, the weights are first rounded to x's dtype.
inline Tensor quantized_matmul(const Tensor& x, const QuantizedTensor& w, const Tensor& out = {}) {
  return quantized_matmul(x, w.blocks, {w.format, out});
}

}  // namespace kernelry
