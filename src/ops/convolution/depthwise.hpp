// Convolutions whose groups have one channel and few filters. They are bound by memory, not by products.
#pragma once

#include "engines/window/window.hpp"
#include "ops/convolution/passes.hpp"

namespace kernelry {

inline bool is_depthwise(const Convolution& conv) {
  return conv.channels == 1 && conv.filters >= 1 && conv.filters <= 8;
}

inline Sliding depthwise(const Convolution& conv, bool backward, const Tensor& source, const Tensor& w,
                         const Tensor& bias, const Tensor& target) {
  return {.rule = WindowRule::weighted,
          .window = conv.window,
          .backward = backward,
          .source = source,
          .target = target,
          .weights = w,
          .bias = bias,
          .filters = conv.groups * conv.filters,
          .multiplier = conv.filters};
}

/// Does nothing, and gives false, if the window is too large for a GPU thread's registers.
bool try_depthwise_weight_gradient(const Call& call, const Convolution& conv, const Tensor& g,
                                   const Tensor& x, const Tensor& dw);

/// partials[part, filter, tap] is the sum over `images_per_part` images. The sliding's target is g.
void sum_taps_on_cpu(const Sliding& sliding, std::int64_t images_per_part, const Tensor& partials);

}  // namespace kernelry
