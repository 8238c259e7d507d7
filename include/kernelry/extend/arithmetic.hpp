#pragma once

#include <concepts>

namespace kernelry {

constexpr auto ceil_div(std::integral auto value, std::integral auto divisor) {
  return value / divisor + (value % divisor > 0);
}

constexpr auto round_up(std::integral auto value, std::integral auto multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace kernelry
