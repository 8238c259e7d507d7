#include "core/half.hpp"

#include <cmath>

#include <gtest/gtest.h>

namespace kernelry {
namespace {

template <class Half>
Half from_bits(int bits) {
  return std::bit_cast<Half>(static_cast<std::uint16_t>(bits));
}

template <class Half>
void expect_nearest_even(int infinity_bits) {
  for (int bits = 0; bits + 1 < infinity_bits; ++bits) {
    const float low = from_bits<Half>(bits);
    const float high = from_bits<Half>(bits + 1);
    const float middle = low + (high - low) / 2;
    ASSERT_EQ(Half(low).bits, bits);
    ASSERT_EQ(Half(-low).bits, bits | 0x8000);
    ASSERT_EQ(Half(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(Half(middle).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(middle, high)).bits, bits + 1);
  }
  EXPECT_EQ(from_bits<Half>(infinity_bits), INFINITY);
  EXPECT_EQ(Half(3.4e38F).bits, infinity_bits);
  EXPECT_TRUE(std::isnan(static_cast<float>(Half(NAN))));
}

TEST(Half, Float16RoundsToNearestEven) {
  expect_nearest_even<Float16>(0x7c00);
  EXPECT_EQ(from_bits<Float16>(1), 0x1p-24F);
  EXPECT_EQ(Float16(65519.0F), 65504.0F);
  EXPECT_EQ(Float16(65520.0F), INFINITY);
}

TEST(Half, BFloat16RoundsToNearestEven) { expect_nearest_even<BFloat16>(0x7f80); }

}  // namespace
}  // namespace kernelry
