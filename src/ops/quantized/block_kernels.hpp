#pragma once

#include <kernelry/extend/block_format.hpp>
#include <kernelry/extend/gemm.hpp>

namespace kernelry {

inline constexpr DTypeSet quantized_dtypes{DType::f16, DType::bf16, DType::f32};

/// The quantized operators' kernels, around one format's decoder.
struct BlockKernels {
  static const BlockKernels& of(const BlockFormat& format);

  BlockKernels(const BlockFormat& format, const std::string& module);

  KernelTemplate dequantize;
  KernelTemplate quantize;
  KernelTemplate few_rows;
  Gemm tiles;
};

}  // namespace kernelry
