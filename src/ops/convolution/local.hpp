// A locally connected layer on the GEMM engine, with a product for each position.
#pragma once

#include "ops/convolution/passes.hpp"

namespace kernelry {

/// local.kr has the same numbers.
enum class LocalPass {
  /// y[filter, image] = w[filter, feature] x[feature, image], for each output.
  forward,
  /// dx[channel, image] = w[channel, filter and tap] g[filter and tap, image], for each input.
  input_gradient,
  /// dw[filter, feature] = g[filter, image] x[image, feature], for each output.
  weight_gradient,
};

/// c = a b + bias, in the order above. The window is of an image, with no padding or dilation.
void multiply_locally(const Call& call, const Convolution& conv, LocalPass pass, const Tensor& a,
                      const Tensor& b, const Tensor& bias, const Tensor& c);

}  // namespace kernelry
