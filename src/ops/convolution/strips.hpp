#pragma once

#include "ops/convolution/passes.hpp"

namespace kernelry {

/// As `correlate`, by plain matrix products, if it is a 16-bit layer on images and they are the faster way.
bool try_strips(const Call& call, const Convolution& conv, const Tensor& x, const Tensor& w,
                const Tensor& bias, const Tensor& y);

}  // namespace kernelry
