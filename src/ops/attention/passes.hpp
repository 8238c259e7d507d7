#pragma once

#include <kernelry/ops/attention.hpp>

#include "ops/attention/heads.hpp"

namespace kernelry {

/// One call of attention, whose arguments have been checked.
struct Attention {
  /// The lse may be absent.
  void forward(const AttentionResult& results, const PageTable& pages = {}) const;
  void backward(const Tensor& g, const AttentionResult& saved, const AttentionGradients& results) const;

  Call& call;
  Tensor q;
  Tensor k;
  Tensor v;
  /// Of four dims, each the scores' or 1; or absent.
  Tensor mask;
  /// Absent where there is no dropout.
  Tensor offset;
  /// But for its strides.
  AttentionPlan plan;
};

}  // namespace kernelry
