#pragma once

#include "ops/convolution/implicit_gemm.hpp"

namespace kernelry {

/// A matmul for each row of outputs, on a copy of x that holds each tap across as a channel.
void correlate_by_im2col(const Correlation& work);
Fit fits_im2col(const Correlation& work);

}  // namespace kernelry
