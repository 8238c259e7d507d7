#pragma once

#include <vector>

#include <kernelry/extend/cpu/gemm.hpp>
#include <kernelry/extend/window_geometry.hpp>

namespace kernelry {

/// The part of a row of outputs that lies in a range of a GEMM's columns.
struct OutputSegment {
  std::int64_t image;
  std::int64_t z;
  std::int64_t y;
  std::int64_t x;
  std::int64_t count;
  /// Its place in the range.
  std::int64_t start;
};

std::vector<OutputSegment> segments_of(const Window& window, std::int64_t first, std::int64_t count);

/// The matrix of a contiguous CPU tensor's patches, with a batch for each group.
struct HostPatches {
  /// What it reads for the first output, and the outputs of a row for which it is inside the input.
  struct Tap {
    std::int64_t z;
    std::int64_t y;
    std::int64_t x;
    std::int64_t first;
    std::int64_t end;
  };

  HostPatches(const Tensor& x, const Window& window, std::int64_t groups, std::int64_t channels);

  void read(const HostGemmTiles::Tile& tile, void* values, std::int64_t pitch) const;

  const Tensor& x;
  Window window;
  std::int64_t groups;
  std::int64_t channels;
  std::vector<Tap> taps;
};

}  // namespace kernelry
