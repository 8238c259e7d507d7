#include <numbers>

#include "ops/values.hpp"

namespace kernelry {
namespace {

using RandomOps = DeviceTest;

TEST_P(RandomOps, NormalComesFromPhiloxAsDocumented) {
  // Philox4x32-10's known answer for a key and a counter of zeros.
  const std::array<std::uint64_t, 4> words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
  Values expected;
  const auto transform = [&](double u, double v) {
    const double radius = std::sqrt(-2 * std::log(1 - u));
    expected.insert(expected.end(), {radius * std::cos(2 * std::numbers::pi * v),
                                     radius * std::sin(2 * std::numbers::pi * v)});
  };
  for (const int i : {0, 2}) transform((words[i] >> 8) * 0x1p-24, (words[i + 1] >> 8) * 0x1p-24);
  EXPECT_TRUE(is_close(normal({.shape = 4, .seed = 0, .device = device()}), expected));
  expected.clear();
  transform(((words[1] << 32 | words[0]) >> 11) * 0x1p-53, ((words[3] << 32 | words[2]) >> 11) * 0x1p-53);
  EXPECT_TRUE(is_close(normal({.shape = 2, .seed = 0, .dtype = DType::f64, .device = device()}), expected));
}

TEST_P(RandomOps, NormalIsTheSameOnEveryDeviceAndHasTheRightMoments) {
  const Tensor out = misaligned(sample({333, 301}, device()));
  normal({.shape = out.shape(), .seed = -7, .offset = 3, .out = out});
  const Values values =
      values_of(normal({.shape = out.shape(), .seed = -7, .offset = 3, .device = Device::cpu()}));
  EXPECT_TRUE(is_close(out, values));
  std::array<double, 5> moments{};
  for (const double value : values) {
    for (const int power : {1, 2, 4}) moments[power] += std::pow(value, power) / values.size();
  }
  EXPECT_NEAR(moments[1], 0, 0.015);
  EXPECT_NEAR(moments[2], 1, 0.02);
  EXPECT_NEAR(moments[4], 3, 0.15);
  EXPECT_FALSE(is_close(normal({.shape = 1, .seed = -7, .offset = 4, .device = device()}), {values[0]}));
  EXPECT_FALSE(is_close(normal({.shape = 1, .seed = 7, .offset = 3, .device = device()}), {values[0]}));
}

KERNELRY_TEST_ON_EVERY_DEVICE(RandomOps);

}  // namespace
}  // namespace kernelry
