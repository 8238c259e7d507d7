// The three passes of a convolution, and the list of their variants.
#pragma once

#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/window_geometry.hpp>

namespace kernelry {

/// In the order of the attribute's choices.
enum class Precision { full, tf32, winograd };

/// x is [images, groups, channels, inputs], w is [groups, filters, channels, taps], and y is [images, groups,
/// filters, outputs].
struct Convolution {
  std::int64_t images;
  std::int64_t groups;
  std::int64_t channels;
  std::int64_t filters;
  Window window;
  /// Whether w has a set of filters for each output position, as its first dim.
  bool is_local = false;
  Precision precision = Precision::full;

  /// The length of a filter.
  std::int64_t features() const { return channels * window.taps(); }
};

/// In this order, they write y, x and w.
enum class Pass { forward, input_gradient, weight_gradient };

/// The tensors have any strides but the bias, and are on the call's device. x and y have the layer's own
/// rank. A gradient stands in the place of what it is the gradient of.
struct ConvolutionPass {
  const Call& call;
  Pass pass;
  const Convolution& conv;
  const Tensor& x;
  const Tensor& w;
  const Tensor& y;
  /// One for each channel that is written, or absent.
  const Tensor& bias;
  /// Whether the layer is a transposed convolution, whose forward pass is this one's input gradient.
  bool is_transposed;
};

/// Runs the pass on contiguous copies of those of its tensors that are not.
KERNELRY_API void run_contiguous(const ConvolutionPass& work,
                                 const std::function<void(const ConvolutionPass&)>& run);

/// The list named "convolution".
KERNELRY_API const Variants<const ConvolutionPass&>& convolution_variants();

}  // namespace kernelry
