// Resampling and layout. Leading dims are batch, at any rank.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <kernelry/attributes.hpp>

namespace kernelry {

struct NearestOptions {
  /// A whole number, or one for each axis.
  Required<Integers> scale;
  Tensor out;
};

KERNELRY_API Tensor upsample_nearest2d(const Tensor& x, const NearestOptions& options);
KERNELRY_API Tensor upsample_nearest2d_backward(const Tensor& g, const NearestOptions& options);

struct BilinearOptions {
  /// The result's height and width, which may also be smaller than the input's.
  Required<Integers> size;
  bool align_corners = false;
  Tensor out;
};

KERNELRY_API Tensor upsample_bilinear2d(const Tensor& x, const BilinearOptions& options);

struct BilinearBackwardOptions {
  /// If set, it is checked against g.
  Integers size;
  bool align_corners = false;
  Required<Integers> input_shape;
  Tensor out;
};

KERNELRY_API Tensor upsample_bilinear2d_backward(const Tensor& g, const BilinearBackwardOptions& options);

struct InterpolateOptions {
  /// The result's last one, two or three sizes.
  Required<Integers> size;
  /// "nearest", "nearest_exact", "linear" or "cubic". The first two take u8 too.
  std::string mode = "nearest";
  /// This and antialias are for "linear" and "cubic".
  bool align_corners = false;
  bool antialias = false;
  /// The factors that map places along the third last, second last and last dim. Where one is unset or not
  /// positive, or with align_corners, the sizes decide.
  std::optional<double> scale_d;
  std::optional<double> scale_h;
  std::optional<double> scale_w;
  Tensor out;
};

KERNELRY_API Tensor interpolate(const Tensor& x, const InterpolateOptions& options);

struct InterpolateBackwardOptions {
  Required<Integers> input_shape;
  Required<Integers> size;
  std::string mode = "nearest";
  bool align_corners = false;
  bool antialias = false;
  std::optional<double> scale_d;
  std::optional<double> scale_h;
  std::optional<double> scale_w;
  Tensor out;
};

KERNELRY_API Tensor interpolate_backward(const Tensor& g, const InterpolateBackwardOptions& options);

struct GridSampleOptions {
  /// "linear", "nearest" or, for images, "cubic".
  std::string mode = "linear";
  /// What lies outside x: "zeros", "border" or "reflection".
  std::string padding = "zeros";
  bool align_corners = false;
  Tensor out;
};

/// The values [N, C, Ho, Wo] of x[N, C, H, W] at grid[N, Ho, Wo, 2], or the same with a depth and three
/// coordinates. The first coordinate is along W, and each spans x from -1 to 1.
KERNELRY_API Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options = {});

struct GridSampleGradients {
  Tensor dx;
  Tensor dgrid;
};

struct GridSampleBackwardOptions {
  std::string mode = "linear";
  std::string padding = "zeros";
  bool align_corners = false;
  GridSampleGradients out;
};

/// dx is added up by atomics, so its last bits may vary from run to run.
KERNELRY_API GridSampleGradients grid_sample_backward(const Tensor& g, const Tensor& x, const Tensor& grid,
                                                      const GridSampleBackwardOptions& options = {});

struct PixelShuffleOptions {
  Required<std::int64_t> factor;
  Tensor out;
};

/// [..., C * factor * factor, H, W] to [..., C, H * factor, W * factor].
KERNELRY_API Tensor pixel_shuffle(const Tensor& x, const PixelShuffleOptions& options);
KERNELRY_API Tensor pixel_shuffle_backward(const Tensor& g, const PixelShuffleOptions& options);

struct CropOptions {
  Required<std::int64_t> top;
  Required<std::int64_t> left;
  Required<std::int64_t> height;
  Required<std::int64_t> width;
  Tensor out;
};

/// A copy of a box that lies inside the last two dims.
KERNELRY_API Tensor crop(const Tensor& x, const CropOptions& options);

struct PadOptions {
  /// Before and after the last dim, then the one before it, and so on. A negative amount removes elements.
  Required<Integers> pad;
  Scalar value = 0;
  Tensor out;
  /// "constant", which alone takes a value; "reflect", "replicate" or "circular".
  std::string mode = "constant";
};

KERNELRY_API Tensor pad(const Tensor& x, const PadOptions& options);

struct PadBackwardOptions {
  Required<Integers> pad;
  std::string mode = "constant";
  Tensor out;
};

KERNELRY_API Tensor pad_backward(const Tensor& g, const PadBackwardOptions& options);

struct CatOptions {
  std::int64_t dim = 0;
  Tensor out;
};

/// Joins tensors whose shapes differ only along dim.
KERNELRY_API Tensor cat(const std::vector<Tensor>& tensors, const CatOptions& options = {});
inline Tensor concat(const std::vector<Tensor>& tensors, const CatOptions& options = {}) {
  return cat(tensors, options);
}

}  // namespace kernelry
