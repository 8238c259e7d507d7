// The window engine: pooling and depthwise convolution, in which each plane of the result comes from planes
// of its own. It gathers, in both directions, so its results are the same from run to run.
#pragma once

#include <kernelry/extend/window_geometry.hpp>

namespace kernelry {

/// What a target makes of its sources. window_rules.kr has the same numbers.
enum class WindowRule {
  sum,
  /// Each window is divided by its taps, less those past the padding.
  mean,
  /// Each window is divided by its taps that are inside the input.
  mean_of_inside,
  maximum,
  /// Also writes `indices`.
  indexed_maximum,
  /// Sums the sources whose entry in `indices` names the target. One that is outside its window is an error.
  routed,
  weighted,
};

/// The tensors are on the call's device, and those that the rule has no use for are absent. `slide` takes any
/// strides, and copies what is not contiguous unless source, target and indices are channels-last.
struct Sliding {
  WindowRule rule;
  Window window;
  /// Whether the sources are the window's outputs and the targets its inputs, as for a gradient.
  bool backward = false;
  Tensor source;
  Tensor target;
  Tensor indices;
  /// [filters, taps]. An image has `filters` output planes, which is `multiplier` for each input plane.
  Tensor weights;
  /// One for each of an image's target planes, or absent.
  Tensor bias;
  std::int64_t filters = 1;
  std::int64_t multiplier = 1;

  std::int64_t sources(int axis) const { return backward ? window[axis].output : window[axis].input; }
  std::int64_t targets(int axis) const { return backward ? window[axis].input : window[axis].output; }
  /// Whether a kernel can take the tensors as channels-last images. At least one is not contiguous.
  KERNELRY_API bool is_channels_last() const;
  std::int64_t target_planes() const { return target.numel() / (targets(0) * targets(1) * targets(2)); }
};

KERNELRY_API void slide(const Call& call, const Sliding& sliding);

}  // namespace kernelry
