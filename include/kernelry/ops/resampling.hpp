// Resampling and layout. Leading dims are batch, at any rank.
#pragma once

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
};

KERNELRY_API Tensor pad(const Tensor& x, const PadOptions& options);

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
