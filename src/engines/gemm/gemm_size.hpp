#pragma once

#include <cstdint>

namespace kernelry {

/// `batches` products of an [m, k] matrix A and a [k, n] matrix B.
struct GemmSize {
  std::int64_t batches;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

}  // namespace kernelry
