#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace kernelry {

/// A launch argument that a kernel divides by with a multiplication, as divisor.kr does.
struct Divisor {
  /// 0 counts as 1. A size that passes 32 bits widens index_t, and the multiplier is then not used.
  Divisor(std::int64_t size = 1) : value(std::max<std::int64_t>(size, 1)) {
    if (value >> 31 != 0) return;
    shift = std::bit_width(static_cast<std::uint32_t>(value - 1));
    multiplier = (((std::int64_t{1} << shift) - value) << 32) / value + 1;
  }

  std::int64_t value;
  std::uint32_t multiplier = 0;
  std::uint32_t shift = 0;
};

}  // namespace kernelry
