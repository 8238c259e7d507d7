#pragma once

#include <numeric>
#include <vector>

#include <kernelry/extend/views.hpp>
#include <kernelry/tensor.hpp>

namespace kernelry {

/// An f32 tensor of 0, 1, 2 and so on.
inline Tensor ramp(const Shape& shape, Device device) {
  std::vector<float> values(checked_numel(shape, DType::f32));
  std::iota(values.begin(), values.end(), 0.0F);
  return Tensor::from(values, shape, device);
}

}  // namespace kernelry
