// The narrow floats on the host. The conversions have no branches, so loops over them vectorize.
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

/// One of OCP's 8-bit floats. Without an infinity, only the last code is NaN, and a value too large becomes
/// it.
template <unsigned mantissa_bits, bool has_infinity>
struct Float8 {
  Float8() = default;
  /// Rounds to nearest even.
  explicit Float8(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7fffffffU;
    // Adding a number whose last bit is worth one subnormal leaves the rounded mantissa in the low bits.
    constexpr std::uint32_t anchor = rebias + ((dropped + 1) << 23);
    const std::uint32_t subnormal =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + std::bit_cast<float>(anchor)) - anchor;
    const std::uint32_t normal =
        (magnitude - rebias + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1U)) >> dropped;
    const std::uint32_t rounded = magnitude < rebias + (1U << 23) ? subnormal : normal;
    const std::uint32_t bounded = rounded < first_special ? rounded : first_special;
    bits = (wide >> 24 & 0x80U) | (magnitude > 0x7f800000U ? 0x7fU : bounded);
  }
  operator float() const {
    const std::uint32_t code = bits & 0x7fU;
    constexpr auto scale = std::bit_cast<float>(rebias + 0x3f800000U);
    const auto finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(code << dropped) * scale);
    const std::uint32_t special = has_infinity && code == first_special ? 0x7f800000U : 0x7fc00000U;
    return std::bit_cast<float>((bits & 0x80U) << 24 | (code >= first_special ? special : finite));
  }

  std::uint8_t bits;

private:
  static constexpr std::uint32_t dropped = 23 - mantissa_bits;
  /// The difference of the two exponents' biases, in an f32's exponent field.
  static constexpr std::uint32_t rebias = (128 - (64U >> mantissa_bits)) << 23;
  static constexpr std::uint32_t first_special = has_infinity ? 0x80U - (1U << mantissa_bits) : 0x7fU;
};

using Float8E4M3 = Float8<3, false>;
using Float8E5M2 = Float8<2, true>;

}  // namespace kernelry
