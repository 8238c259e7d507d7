// Matrix multiplication of any strides, and the list of its variants.
#pragma once

#include <algorithm>
#include <cstdlib>

#include <kernelry/extend/gemm.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {

/// A line is a row of A or C, or a column of B.
struct StridedMatrix {
  const Tensor& tensor;
  std::int64_t line;
  std::int64_t along;
  Shape batch_strides;

  bool runs_along() const { return std::abs(along) == 1 || std::abs(line) != 1; }

  std::int64_t pitch() const { return runs_along() ? line : along; }
};

/// What may become of f32 operands, in the order of the attribute's choices. `split` multiplies each as three
/// bf16 parts.
enum class MatmulPrecision { full, tf32, split };

struct MatmulSettings {
  MatmulPrecision precision = MatmulPrecision::full;
  /// f32 factors: one, or one for each row of A and each column of B. There are both or neither, and no batch
  /// with them.
  Tensor a_scale;
  Tensor b_scale;
};

/// c = a b + bias, in as few batch dims as the strides allow.
struct KERNELRY_API Matmul {
  Matmul(const Call& call, const Tensor& left, const Tensor& right, const Tensor& added, const Tensor& result,
         const MatmulSettings& settings);

  Shape sizes() const { return {size.batches, size.m, size.n, size.k}; }

  const Call& call;
  StridedMatrix a;
  StridedMatrix b;
  StridedMatrix c;
  const Tensor& bias;
  Shape batch;
  GemmSize size;
  MatmulPrecision precision;
  const Tensor& a_scale;
  const Tensor& b_scale;
};

/// c = a b + bias, on the call's device. All three have the same batch dims and then two more, with any
/// strides. c has the call's dtype, or that widened. The bias is absent or has one dim.
KERNELRY_API void multiply(const Call& call, const Tensor& a, const Tensor& b, const Tensor& bias,
                           const Tensor& c, const MatmulSettings& settings = {});

/// The list named "matmul", which `multiply` runs.
KERNELRY_API const Variants<const Matmul&>& matmul_variants();

}  // namespace kernelry
