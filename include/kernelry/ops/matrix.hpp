// Matrix products.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct MatmulOptions {
  /// Each swaps an operand's last two dims.
  bool transpose_a = false;
  bool transpose_b = false;
  /// "full", or "tf32" to allow f32 operands to be rounded to TF32.
  std::string precision = "full";
  Tensor out;
};

/// As torch.matmul: batches broadcast, and an operand of one dim is a vector. The bias is added to each row.
KERNELRY_API Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& bias,
                           const MatmulOptions& options = {});
KERNELRY_API Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

}  // namespace kernelry
