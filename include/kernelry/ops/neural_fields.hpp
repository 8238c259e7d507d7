// The parts of a neural field. docs/operators.md has their definitions.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct PositionalEncodingOptions {
  Required<std::int64_t> frequencies;
  bool include_input = false;
  Tensor out;
};

/// For each coordinate of x[N, D], the sine and cosine of 2^l pi x at each frequency l.
KERNELRY_API Tensor positional_encoding(const Tensor& x, const PositionalEncodingOptions& options);
KERNELRY_API Tensor positional_encoding_backward(const Tensor& g, const Tensor& x,
                                                 const PositionalEncodingOptions& options);

struct VolumeRenderingOptions {
  /// The length of each ray's last step.
  double last_delta = 0.01;
  Tensor out;
};

/// The colours [R, C] of rays, from rgb[R, S, C] and density[R, S] at the distances t[R, S].
KERNELRY_API Tensor volume_rendering(const Tensor& rgb, const Tensor& density, const Tensor& t,
                                     const VolumeRenderingOptions& options = {});

struct TrilinearOptions {
  /// Whether positions run from 0 to 1, and not in voxels.
  bool normalized = false;
  Tensor out;
};

/// The values [P, C] of grid[D, H, W, C] at pos[P, 3], which is (z, y, x) and is clamped to the grid.
KERNELRY_API Tensor trilinear_interpolate(const Tensor& grid, const Tensor& pos,
                                          const TrilinearOptions& options = {});

struct TrilinearBackwardOptions {
  bool normalized = false;
  Required<Integers> grid_shape;
  Tensor out;
};

/// The grid's gradient.
KERNELRY_API Tensor trilinear_interpolate_backward(const Tensor& g, const Tensor& pos,
                                                   const TrilinearBackwardOptions& options);

}  // namespace kernelry
