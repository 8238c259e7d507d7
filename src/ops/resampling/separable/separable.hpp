// Resizing by a filter along each axis, one axis at a time.
#pragma once

#include "ops/resampling/volumes.hpp"

namespace kernelry {

#include "ops/resampling/separable/filter_plan.kr"

/// From the inputs to the outputs, or for a gradient, back.
enum class Direction { forward, backward };

/// An axis whose filter has no taps is left as it is. The tensors are on the call's device.
void apply_filters(const Call& call, const Filters& filters, int axes, Direction direction,
                   const Tensor& source, const Tensor& target);

}  // namespace kernelry
