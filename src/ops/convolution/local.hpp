// A locally connected layer on the GEMM engine, with a matmul for each position.
#pragma once

#include <kernelry/extend/convolution.hpp>

namespace kernelry {

/// The window is of an image, with no padding or dilation. For each position, the passes are:
///
///   y[filter, image] = w[filter, feature] x[feature, image]
///   dx[channel, image] = w[channel, filter and tap] g[filter and tap, image]
///   dw[filter, feature] = g[filter, image] x[image, feature]
void run_locally(const ConvolutionPass& work);

}  // namespace kernelry
