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

struct FftnOptions {
  /// By default the last dims, as many as there are sizes; or all.
  Integers dim;
  /// The points along each. x is cut or padded with zeros to that, and -1 takes what it has.
  Integers size;
  /// Which way divides by the number of points: "backward", "forward", or "ortho" for its root both ways.
  std::string norm = "backward";
  Tensor out;
};

KERNELRY_API Tensor fftn(const Tensor& x, const FftnOptions& options = {});
KERNELRY_API Tensor ifftn(const Tensor& x, const FftnOptions& options = {});
/// Of f32 or f64. The last of the dims keeps n / 2 + 1 values, since the rest are their conjugates.
KERNELRY_API Tensor rfftn(const Tensor& x, const FftnOptions& options = {});
/// Its inverse. By default, m values along the last of the dims give 2 (m - 1) points.
KERNELRY_API Tensor irfftn(const Tensor& x, const FftnOptions& options = {});

}  // namespace kernelry
