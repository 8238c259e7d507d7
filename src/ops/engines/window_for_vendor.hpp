#pragma once

#include "ops/engines/window_geometry.hpp"
#include "vendor/variants.hpp"

namespace kernelry {

/// The window's last `rank` axes.
inline vendor::WindowShape for_vendor(const Window& window, int rank) {
  vendor::WindowShape shape;
  for (const WindowAxis& axis : std::span(window.axes).last(rank)) {
    shape.taps.push_back(axis.taps);
    shape.stride.push_back(axis.stride);
    shape.padding.push_back(axis.padding);
    shape.dilation.push_back(axis.dilation);
  }
  return shape;
}

}  // namespace kernelry
