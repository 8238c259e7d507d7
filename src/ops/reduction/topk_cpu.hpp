#pragma once

#include <kernelry/extend/shapes.hpp>
#include <kernelry/ops/reduction.hpp>

namespace kernelry {

/// x has the three dims of `lines`, and any strides. The results are contiguous, and not empty.
void topk_on_cpu(const AroundDim& lines, std::int64_t k, const Tensor& x, const TopkResult& results);

}  // namespace kernelry
