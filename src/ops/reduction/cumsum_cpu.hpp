#pragma once

#include <kernelry/tensor.hpp>

#include "ops/around_dim.hpp"

namespace kernelry {

/// Both are packed, and not empty.
void cumsum_on_cpu(const AroundDim& lines, const Tensor& x, const Tensor& y);

}  // namespace kernelry
