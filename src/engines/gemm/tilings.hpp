// Which tiles a GEMM takes, and into how many parts it splits k.
#pragma once

#include <kernelry/extend/gemm.hpp>

namespace kernelry {

struct Tiling {
  int rows;
  int columns;
  /// The elements of k in one step.
  int depth;
  int threads;
  int stages;
  /// In each part of k.
  std::int64_t steps;
  std::int64_t parts;
};

/// `sizes` are what the tuner knows the work by.
Tiling choose_tiling(Device device, const Gemm::Arguments& work, bool tensor_cores, const Shape& sizes);

}  // namespace kernelry
