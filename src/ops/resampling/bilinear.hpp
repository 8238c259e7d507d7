#pragma once

#include <algorithm>

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/divisor.hpp>

namespace kernelry {

#include "ops/resampling/bilinear_plan.kr"

/// Where each output lies among the inputs, as an exact fraction, so that both directions and every device
/// agree on the pixels.
struct ResizeAxis : AxisMap {
  ResizeAxis(std::int64_t input, std::int64_t output, bool align_corners)
      : AxisMap{input, output, align_corners ? input - 1 : 2 * input, align_corners ? 0 : input - output,
                align_corners ? output - 1 : 2 * output} {
    extent = (input + 1) * unit.value + step;
  }

  /// `unit` is one pixel. Past the last pixel, both of an output's pixels are that one.
  std::int64_t place(std::int64_t position) const {
    return std::max<std::int64_t>(start + position * step, 0);
  }
  /// The first output whose place is this pixel or a later one.
  std::int64_t first_output(std::int64_t pixel) const {
    if (pixel <= 0) return 0;
    return pixel >= input ? output : std::min((pixel * unit.value - start + step - 1) / step, output);
  }
  /// The first output that reads this pixel. An axis that keeps its size reads no neighbour.
  std::int64_t first_reader(std::int64_t pixel) const {
    return input == output ? pixel : first_output(pixel - 1);
  }
};

struct Resize {
  ResizeAxis down;
  ResizeAxis across;
};

/// The tensors are contiguous, and not empty.
void resize_on_cpu(const Resize& resize, const Tensor& x, const Tensor& y);
void resize_backward_on_cpu(const Resize& resize, const Tensor& g, const Tensor& dx);

}  // namespace kernelry
