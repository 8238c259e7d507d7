// One pass of transforms along the last dim, for lines that a workgroup or a core's cache can hold.
#pragma once

#include <kernelry/extend/walk.hpp>

namespace kernelry {

/// Stockham's stages: each is a butterfly of its radix, after twiddles.
struct FftPlan {
  /// As a largest radix, it asks for those of the CPU implementation.
  static constexpr int cpu_radices = 0;

  /// None where the length has a large prime factor, or is too long for one pass.
  static const FftPlan* find(Device device, DType dtype, std::int64_t length, int largest_radix);

  int length;
  Shape radices;
  /// For each stage in turn, exp(-2 pi i r k / (span radix)) at [r][k], for r under its radix and k under its
  /// span, which is the product of the radices before it.
  Tensor twiddles;
};

inline constexpr int largest_prime_radix = 13;
bool has_small_factors(std::int64_t length);

/// The operands are x and y, which may be the same view. The walk's run is the line.
struct FftPass {
  const FftPlan& plan;
  const Operands& operands;
  const Walk& walk;
  Loop lines;
  bool inverse;
};

void run_fft_on_cpu(const FftPass& pass);

}  // namespace kernelry
