#pragma once

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/shapes.hpp>

namespace kernelry {

/// y is x, or zeros if that is absent, plus each slice of src at the row that the index names. All is
/// contiguous, and x may be y.
struct SliceSum {
  const Tensor& x;
  const Tensor& index;
  const Tensor& src;
  const Tensor& y;
  /// Of y.
  AroundDim rows;
};

void sum_slices_on_cpu(const Call& call, const SliceSum& sum);

}  // namespace kernelry
