#pragma once

#include "ops/convolution/implicit_gemm.hpp"

namespace kernelry {

/// Winograd's algorithm, for f32 3x3 windows of stride 1.
void correlate_by_winograd(const Correlation& work);
Fit fits_winograd(const Correlation& work);

}  // namespace kernelry
