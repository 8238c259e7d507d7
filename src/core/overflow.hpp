#pragma once

#include <cstdint>
#include <utility>

namespace kernelry {

/// The product wraps if it does. Only large factors cost a division.
constexpr bool multiply_overflows(std::int64_t a, std::int64_t b, std::int64_t& product) {
  product = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  if (std::in_range<std::int32_t>(a) && std::in_range<std::int32_t>(b)) return false;
  return a == -1 ? b == INT64_MIN : a != 0 && product / a != b;
}

}  // namespace kernelry
