#include "core/overflow.hpp"

#include <optional>

#include <gtest/gtest.h>

namespace kernelry {
namespace {

void expect_product(std::int64_t a, std::int64_t b, std::optional<std::int64_t> expected) {
  for (const auto& [first, second] : {std::pair(a, b), std::pair(b, a)}) {
    std::int64_t product = 0;
    const bool overflows = multiply_overflows(first, second, product);
    EXPECT_EQ(overflows ? std::nullopt : std::optional(product), expected) << first << " * " << second;
  }
}

TEST(Overflow, IsFoundAtTheEdgesOfAProduct) {
  constexpr std::int64_t word = std::int64_t{1} << 32;
  expect_product(INT32_MIN, INT32_MIN, std::int64_t{1} << 62);
  expect_product(0, INT64_MIN, 0);
  expect_product(1, INT64_MIN, INT64_MIN);
  expect_product(-1, INT64_MAX, -INT64_MAX);
  expect_product(-1, INT64_MIN, std::nullopt);
  expect_product(word, -word / 2, INT64_MIN);
  expect_product(word, word / 2, std::nullopt);
  expect_product(word, word, std::nullopt);
  expect_product(word + 1, word + 1, std::nullopt);
}

}  // namespace
}  // namespace kernelry
