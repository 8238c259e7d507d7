// The two 16-bit floats on the host. The conversions have no branches, so loops over them vectorize.
#pragma once

#include <bit>
#include <cstdint>

namespace kernelry {

struct BFloat16 {
  BFloat16() = default;
  /// Rounds to nearest even.
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    bits = (is_nan ? wide | 0x400000U : wide + 0x7fffU + (wide >> 16 & 1U)) >> 16;
  }
  operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;
};

struct Float16 {
  Float16() = default;
  /// Rounds to nearest even.
  explicit Float16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7fffffffU;
    // Adding 0.5 leaves a subnormal's rounded mantissa in the low bits.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F);
    const std::uint32_t normal = (magnitude - 0x38000000U + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    const std::uint32_t special = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    const std::uint32_t finite = magnitude < 0x38800000U ? subnormal & 0x7ffU : normal;
    bits = (wide >> 16 & 0x8000U) | (magnitude >= 0x47800000U ? special : finite);
  }
  operator float() const {
    const std::uint32_t shifted = (bits & 0x7fffU) << 13;
    const auto finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
    return std::bit_cast<float>((bits & 0x8000U) << 16 |
                                (shifted >= 0xf800000U ? shifted | 0x7f800000U : finite));
  }

  std::uint16_t bits;
};

}  // namespace kernelry
