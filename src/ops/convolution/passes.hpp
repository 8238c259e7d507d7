// The three passes of a convolution, and the choice of the work that makes each. Their tensors are packed, on
// the call's device, and may have any shape of the right size. A bias may be absent.
#pragma once

#include "engines/window/window_geometry.hpp"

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

void convolve(const Call& call, const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& bias,
              const Tensor& y);
/// With a bias for each of dx's channels, this is the transposed convolution.
void find_input_gradient(const Call& call, const Convolution& conv, const Tensor& g, const Tensor& w,
                         const Tensor& bias, const Tensor& dx);
void find_weight_gradient(const Call& call, const Convolution& conv, const Tensor& g, const Tensor& x,
                          const Tensor& dw);

}  // namespace kernelry
