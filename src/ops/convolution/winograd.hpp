#pragma once

#include "ops/convolution/passes.hpp"

namespace kernelry {

/// As `correlate`, with a quarter of the multiplications, if it is a large 3x3 layer in f32 whose precision
/// allows that. An output's error follows the largest values of its tile, not its own terms.
bool try_winograd(const Call& call, const Convolution& conv, const Tensor& x, const Tensor& w,
                  const Tensor& bias, const Tensor& y);

}  // namespace kernelry
