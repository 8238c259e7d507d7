// Convolution as a GEMM with the matrix of x's patches, which is never stored. It has a row for each
// feature (a channel and a tap) and a column for each image and output position. Each group is a batch of the
// GEMM.
#pragma once

#include <kernelry/extend/convolution.hpp>

namespace kernelry {

/// y = w patches + bias. y is [images, groups * filters, depth, height, width], with any strides. The padding
/// may be negative, and the outputs any number.
struct Correlation {
  const Call& call;
  const Convolution& conv;
  const Tensor& x;
  const Tensor& w;
  const Tensor& bias;
  const Tensor& y;
};

void correlate(const Correlation& work);
/// dw = g patches^T.
void correlate_with_gradient(const Call& call, const Convolution& conv, const Tensor& g, const Tensor& x,
                             const Tensor& dw);

void correlate_on_cpu(const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& bias,
                      const Tensor& y);
void correlate_with_gradient_on_cpu(const Convolution& conv, const Tensor& g, const Tensor& x,
                                    const Tensor& dw);

}  // namespace kernelry
