// Pooling over the last few dims; the others are batch. A window attribute is one integer, or one
// for each axis. If unset, the stride is the kernel's size.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct MaxPoolOptions {
  Required<Integers> kernel_size;
  Integers stride;
  Integers padding = 0;
  bool ceil_mode = false;
  Integers dilation = 1;
  Tensor out;
};

/// A NaN is the greatest.
KERNELRY_API Tensor max_pool2d(const Tensor& x, const MaxPoolOptions& options);
KERNELRY_API Tensor max_pool3d(const Tensor& x, const MaxPoolOptions& options);

struct Pooled {
  Tensor y;
  /// i64: the first maximum's flat offset in its plane or volume.
  Tensor indices;
};

struct MaxPoolWithIndicesOptions {
  Required<Integers> kernel_size;
  Integers stride;
  Integers padding = 0;
  bool ceil_mode = false;
  Integers dilation = 1;
  Pooled out;
};

KERNELRY_API Pooled max_pool2d_with_indices(const Tensor& x, const MaxPoolWithIndicesOptions& options);
KERNELRY_API Pooled max_pool3d_with_indices(const Tensor& x, const MaxPoolWithIndicesOptions& options);

struct MaxPoolBackwardOptions {
  Required<Integers> kernel_size;
  Integers stride;
  Integers padding = 0;
  bool ceil_mode = false;
  Integers dilation = 1;
  Required<Integers> input_shape;
  Tensor out;
};

/// Each index must lie in its own window, as the forward's do.
KERNELRY_API Tensor max_pool2d_backward(const Tensor& g, const Tensor& indices,
                                        const MaxPoolBackwardOptions& options);
KERNELRY_API Tensor max_pool3d_backward(const Tensor& g, const Tensor& indices,
                                        const MaxPoolBackwardOptions& options);

struct AvgPoolOptions {
  Required<Integers> kernel_size;
  Integers stride;
  Integers padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
  Tensor out;
};

KERNELRY_API Tensor avg_pool2d(const Tensor& x, const AvgPoolOptions& options);
KERNELRY_API Tensor avg_pool3d(const Tensor& x, const AvgPoolOptions& options);

struct AvgPoolBackwardOptions {
  Required<Integers> kernel_size;
  Integers stride;
  Integers padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
  Required<Integers> input_shape;
  Tensor out;
};

KERNELRY_API Tensor avg_pool2d_backward(const Tensor& g, const AvgPoolBackwardOptions& options);
KERNELRY_API Tensor avg_pool3d_backward(const Tensor& g, const AvgPoolBackwardOptions& options);

struct AdaptivePoolOptions {
  /// The result's last one, two or three sizes. Along each of those dims, output i of m takes the inputs from
  /// floor(i n / m) to before ceil((i + 1) n / m), of n.
  Required<Integers> size;
  Tensor out;
};

KERNELRY_API Tensor adaptive_avg_pool(const Tensor& x, const AdaptivePoolOptions& options);

struct AdaptiveMaxPoolOptions {
  Required<Integers> size;
  Pooled out;
};

/// A NaN is the greatest. An index is a flat offset in the pooled dims.
KERNELRY_API Pooled adaptive_max_pool(const Tensor& x, const AdaptiveMaxPoolOptions& options);

struct AdaptivePoolBackwardOptions {
  Required<Integers> input_shape;
  Required<Integers> size;
  Tensor out;
};

KERNELRY_API Tensor adaptive_avg_pool_backward(const Tensor& g, const AdaptivePoolBackwardOptions& options);
/// Each index must lie in its own window, as the forward's do.
KERNELRY_API Tensor adaptive_max_pool_backward(const Tensor& g, const Tensor& indices,
                                               const AdaptivePoolBackwardOptions& options);

}  // namespace kernelry
