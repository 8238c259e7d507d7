// Fourier transforms of c32 and c64, of any size, in O(n log n). Leading dims are batch.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct FftOptions {
  /// The inverse divides by the number of points.
  bool inverse = false;
  Tensor out;
};

/// Along the last dim.
KERNELRY_API Tensor fft(const Tensor& x, const FftOptions& options = {});
/// Along the last two dims.
KERNELRY_API Tensor fft2d(const Tensor& x, const FftOptions& options = {});

}  // namespace kernelry
