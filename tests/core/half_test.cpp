#include <kernelry/extend/cpu/half.hpp>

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

template <class Narrow>
void expect_8_bits_nearest_even(float least, float greatest, int greatest_bits) {
  const auto value_of = [](int bits) {
    return float(std::bit_cast<Narrow>(static_cast<std::uint8_t>(bits)));
  };
  EXPECT_EQ(value_of(1), least);
  EXPECT_EQ(value_of(greatest_bits), greatest);
  for (int bits = 0; bits < greatest_bits; ++bits) {
    const float low = value_of(bits);
    const float high = value_of(bits + 1);
    const float middle = (low + high) / 2;
    ASSERT_EQ(Narrow(-low).bits, bits | 0x80);
    ASSERT_EQ(Narrow(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(Narrow(middle).bits, bits + bits % 2);
    ASSERT_EQ(Narrow(std::nextafter(middle, high)).bits, bits + 1);
  }
  EXPECT_TRUE(std::isnan(float(Narrow(NAN))));
}

TEST(Half, E4M3HasNoInfinity) {
  expect_8_bits_nearest_even<Float8E4M3>(0x1p-9F, 448, 0x7e);
  EXPECT_EQ(Float8E4M3(464.0F), 448.0F);
  for (const float large : {465.0F, 1e30F, INFINITY}) EXPECT_TRUE(std::isnan(float(Float8E4M3(large))));
}

TEST(Half, E5M2OverflowsToInfinity) {
  expect_8_bits_nearest_even<Float8E5M2>(0x1p-16F, 57344, 0x7b);
  EXPECT_EQ(Float8E5M2(61439.0F), 57344.0F);
  for (const float large : {61440.0F, 1e30F, INFINITY}) EXPECT_EQ(Float8E5M2(-large), -INFINITY);
}

}  // namespace
}  // namespace kernelry
