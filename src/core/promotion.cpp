#include <algorithm>
#include <tuple>

#include <kernelry/dtype.hpp>

namespace kernelry {
namespace {

int level_of(DType dtype) {
  return is_complex(dtype) ? 3 : is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0;
}

bool is_byte_float(DType dtype) { return is_floating(dtype) && item_size(dtype) == 1; }

}  // namespace

std::optional<DType> promoted(DType a, DType b) {
  if (a == b) return a;
  if (is_byte_float(a) || is_byte_float(b)) return {};
  const auto height = [](DType dtype) {
    return std::tuple(level_of(dtype), item_size(dtype), is_unsigned(dtype));
  };
  const auto [low, high] = std::minmax(a, b, [&](DType x, DType y) { return height(x) < height(y); });
  if (low == DType::f64 && high == DType::c32) return DType::c64;
  if (is_floating(low) && item_size(low) == 2 && item_size(high) == 2) return DType::f32;
  if (!is_unsigned(high) || !is_integer(low) || is_unsigned(low)) return high;
  for (const DType wider : {DType::i16, DType::i32, DType::i64}) {
    if (item_size(wider) > item_size(high)) return wider;
  }
  return {};
}

}  // namespace kernelry
