#pragma once

#include <kernelry/extend/shapes.hpp>
#include <kernelry/tensor.hpp>

namespace kernelry {

/// Both are contiguous, and not empty.
void cumsum_on_cpu(const AroundDim& lines, const Tensor& x, const Tensor& y);

}  // namespace kernelry
