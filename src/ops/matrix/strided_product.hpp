#pragma once

#include <algorithm>
#include <cstdlib>

#include "ops/engines/gemm_size.hpp"
#include "runtime/views.hpp"

namespace kernelry {

/// As in matmul.kr.
struct StridedMatrix {
  const Tensor& tensor;
  std::int64_t line;
  std::int64_t along;
  Shape batch_strides;

  bool runs_along() const { return std::abs(along) == 1 || std::abs(line) != 1; }

  /// Whether every run of four values is one aligned pack.
  bool is_packed(bool run_along) const {
    const auto keeps_alignment = [](std::int64_t stride) { return stride % 4 == 0; };
    return (run_along ? along : line) == 1 && keeps_alignment(run_along ? line : along) &&
           std::all_of(batch_strides.begin(), batch_strides.end(), keeps_alignment) &&
           address_alignment(tensor) >= 4 * item_size(tensor.dtype());
  }
};

/// c = a b + bias, in as few batch dims as the strides allow.
struct StridedProduct {
  StridedProduct(const Tensor& left, const Tensor& right, const Tensor& added, const Tensor& result);

  StridedMatrix a;
  StridedMatrix b;
  StridedMatrix c;
  const Tensor& bias;
  Shape batch;
  GemmSize size;
};

void multiply_on_cpu(const StridedProduct& product);

}  // namespace kernelry
