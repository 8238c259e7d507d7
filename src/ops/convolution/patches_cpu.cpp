#include "ops/convolution/patches_cpu.hpp"

#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/half.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/convolution/patches_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

/// A tap's bounds are found once for all of its channels.
template <class Stored, class Real>
void read_patches_as(const HostPatches& patches, const HostGemmTiles::Tile& tile, Real* values,
                     std::int64_t pitch) {
  const auto [depth, down, across] = patches.window;
  const std::int64_t taps = std::ssize(patches.taps);
  const std::int64_t inputs = patches.window.inputs();
  const std::int64_t rows = tile.rows;
  const std::int64_t first_channel = tile.batch * patches.channels + tile.row / taps;
  const std::int64_t first_tap = tile.row % taps;
  const auto* x = static_cast<const Stored*>(patches.x.host_data());
  const auto segments = segments_of(patches.window, tile.column, tile.columns);

  for (std::int64_t feature = 0; feature < std::min(taps, rows); ++feature) {
    const bool wraps = first_tap + feature >= taps;
    const HostPatches::Tap tap = patches.taps[first_tap + feature - (wraps ? taps : 0)];
    for (const OutputSegment segment : segments) {
      const std::int64_t z = segment.z * depth.stride + tap.z;
      const std::int64_t y = segment.y * down.stride + tap.y;
      const bool is_inside = z >= 0 && z < depth.input && y >= 0 && y < down.input;
      const std::int64_t first = std::clamp<std::int64_t>(tap.first - segment.x, 0, segment.count);
      const std::int64_t end = is_inside ? std::clamp(tap.end - segment.x, first, segment.count) : first;
      const std::int64_t plane = segment.image * patches.groups * patches.channels + first_channel + wraps;
      std::int64_t from =
          plane * inputs + (z * down.input + y) * across.input + (segment.x + first) * across.stride + tap.x;
      for (std::int64_t row = feature; row < rows; row += taps, from += inputs) {
        Real* to = values + row * pitch + segment.start;
        clear(first, to);
        if (first < end) copy_every(across.stride, x + from, end - first, to + first);
        clear(segment.count - end, to + end);
      }
    }
  }
}

void read_patches(const HostPatches& patches, const HostGemmTiles::Tile& tile, void* values,
                  std::int64_t pitch) {
  switch (patches.x.dtype()) {
    case DType::f16: return read_patches_as<Float16>(patches, tile, static_cast<float*>(values), pitch);
    case DType::bf16: return read_patches_as<BFloat16>(patches, tile, static_cast<float*>(values), pitch);
    case DType::f32: return read_patches_as<float>(patches, tile, static_cast<float*>(values), pitch);
    default: return read_patches_as<double>(patches, tile, static_cast<double*>(values), pitch);
  }
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

std::vector<OutputSegment> segments_of(const Window& window, std::int64_t first, std::int64_t count) {
  const auto& [depth, down, across] = window;
  const std::int64_t row = first / across.output;
  const std::int64_t slice = row / down.output;
  std::vector<OutputSegment> segments;
  segments.reserve(count / across.output + 2);
  OutputSegment next{slice / depth.output, slice % depth.output, row % down.output, first % across.output};
  while (next.start < count) {
    next.count = std::min(across.output - next.x, count - next.start);
    segments.push_back(next);
    next.start += next.count;
    next.x = 0;
    if (++next.y < down.output) continue;
    next.y = 0;
    if (++next.z < depth.output) continue;
    next.z = 0;
    ++next.image;
  }
  return segments;
}

HostPatches::HostPatches(const Tensor& x, const Window& window, std::int64_t groups, std::int64_t channels)
    : x(x), window(window), groups(groups), channels(channels) {
  const auto& [depth, down, across] = window;
  for (std::int64_t tap = 0; tap < window.taps(); ++tap) {
    const std::int64_t left = across.read_by(0, tap % across.taps);
    taps.push_back({depth.read_by(0, tap / across.taps / down.taps),
                    down.read_by(0, tap / across.taps % down.taps), left, ceil_div(-left, across.stride),
                    ceil_div(across.input - left, across.stride)});
  }
}

void HostPatches::read(const HostGemmTiles::Tile& tile, void* values, std::int64_t pitch) const {
  KERNELRY_BEST_TARGET(read_patches)(*this, tile, values, pitch);
}

}  // namespace kernelry
#endif
