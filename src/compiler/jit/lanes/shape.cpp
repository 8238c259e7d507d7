#include "compiler/jit/lanes/shape.hpp"

#include <algorithm>
#include <cmath>

namespace kernelry::jit {
namespace {

constexpr double exact_limit = 0x1p52;
constexpr double infinite = std::numeric_limits<double>::infinity();
constexpr Range unknown{-infinite, infinite};

bool is_exact(Range range) { return range.low >= -exact_limit && range.high <= exact_limit; }
bool is_shift(Range count) { return count.low == count.high && count.low >= 0 && count.low < 32; }

Range product(Range a, Range b) {
  if (!is_exact(a) || !is_exact(b)) return unknown;
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

Range quotient(Range a, Range b) {
  if (a.low < 0 || b.low < 1 || !is_exact(a) || !is_exact(b)) return unknown;
  const auto divided = [](std::int64_t x, std::int64_t y) -> std::int64_t { return x / y; };
  return {static_cast<double>(divided(a.low, b.high)), static_cast<double>(divided(a.high, b.low))};
}

Range is_less(Range a, Range b) { return {a.high < b.low ? 1.0 : 0, a.low >= b.high ? 0 : 1.0}; }
Range opposite(Range truth) { return {1 - truth.high, 1 - truth.low}; }
Range is_equal(Range a, Range b) { return {0, a.high < b.low || b.high < a.low ? 0 : 1.0}; }

Range unwrapped(Op op, Range a, Range b) {
  const Range power = is_shift(b) ? Range{std::exp2(b.low), std::exp2(b.low)} : unknown;
  switch (op) {
    case Op::add: return {a.low + b.low, a.high + b.high};
    case Op::subtract: return {a.low - b.high, a.high - b.low};
    case Op::negate: return {-a.high, -a.low};
    case Op::multiply: return product(a, b);
    case Op::shift_left: return product(a, power);
    case Op::divide: return quotient(a, b);
    case Op::shift_right: return quotient(a, power);
    case Op::remainder: return a.low >= 0 && b.low >= 1 ? Range{0, std::min(a.high, b.high - 1)} : unknown;
    case Op::bit_and:
      if (a.low < 0 && b.low < 0) return unknown;
      return {0, std::min(a.low < 0 ? infinite : a.high, b.low < 0 ? infinite : b.high)};
    case Op::bit_or:
    case Op::bit_xor: return a.low >= 0 && b.low >= 0 ? Range{0, a.high + b.high} : unknown;
    case Op::less: return is_less(a, b);
    case Op::greater: return is_less(b, a);
    case Op::less_equal: return opposite(is_less(b, a));
    case Op::greater_equal: return opposite(is_less(a, b));
    case Op::equal: return is_equal(a, b);
    case Op::not_equal: return opposite(is_equal(a, b));
    default: return unknown;
  }
}

}  // namespace

Range Range::of(ScalarType type) {
  switch (type) {
    case ScalarType::boolean: return {0, 1};
    case ScalarType::i32: return {INT32_MIN, INT32_MAX};
    case ScalarType::u32: return {0, UINT32_MAX};
    case ScalarType::u64: return {0, infinite};
    default: return unknown;
  }
}

Range Range::in(ScalarType type) const {
  return is_exact(*this) && of(type).contains(*this) ? *this : of(type);
}

Shape joined(const Shape& a, const Shape& b) {
  const Range range{std::min(a.range.low, b.range.low), std::max(a.range.high, b.range.high)};
  if (a.has_base() && b.has_base() && a.offsets == b.offsets)
    return {a.type, std::max(a.spread, b.spread), a.offsets, std::min(a.zeros, b.zeros), range};
  return {a.type, std::max({a.spread, b.spread, Spread::computed}), nullptr, 0, range};
}

Shape widened(const Shape& before, const Shape& after) {
  Shape shape = joined(before, after);
  if (shape.range.low < before.range.low) shape.range.low = Range::of(shape.type).low;
  if (shape.range.high > before.range.high) shape.range.high = Range::of(shape.type).high;
  // A variable that is halved would lose one zero at each try.
  if (shape.zeros == before.zeros - 1) shape.zeros = 0;
  return shape;
}

Range range_after(Op op, const Shape& a, const Shape& b) {
  return unwrapped(op, a.range, b.range).in(dialect::is_comparison(op) ? ScalarType::boolean : a.type);
}

int zeros_after(Op op, const Shape& a, const Shape& b) {
  const int shift = is_shift(b.range) ? static_cast<int>(b.range.low) : -1;
  switch (op) {
    case Op::add:
    case Op::subtract:
    case Op::negate:
    case Op::remainder:
    case Op::bit_or:
    case Op::bit_xor: return std::min(a.zeros, b.zeros);
    case Op::bit_and: return std::max(a.zeros, b.zeros);
    case Op::multiply: return std::min(a.zeros + b.zeros, offset_bits);
    case Op::shift_left: return std::min(a.zeros + std::max(shift, 0), offset_bits);
    case Op::shift_right: return shift < 0 ? 0 : std::max(a.zeros - shift, 0);
    default: return 0;
  }
}

}  // namespace kernelry::jit
