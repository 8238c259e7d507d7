// The operations that keep a pattern one, so that an index shows where each lane goes in memory.
#include <algorithm>
#include <numeric>

#include "compiler/jit/lanes/gang.hpp"

namespace kernelry::jit {
namespace {

constexpr std::int64_t offset_limit = std::int64_t{1} << offset_bits;

}  // namespace

bool is_carry_free(const Shape& pattern, int zeros) {
  const int free = std::min(pattern.zeros, zeros);
  return std::ranges::all_of(*pattern.offsets, [&](std::int64_t offset) { return offset >> free == 0; });
}

Lanes Gang::lane_numbers(ScalarType type) {
  Offsets offsets(width);
  std::iota(offsets.begin(), offsets.end(), 0);
  Lanes numbers = constant(type, 0);
  numbers = pattern(numbers, offsets).value_or(numbers);
  numbers.range.high = width - 1;
  return numbers;
}

std::optional<Lanes> Gang::pattern(Lanes base, Offsets offsets) {
  const auto [least, most] = std::ranges::minmax(offsets);
  if (least == most) return operate(Op::add, base, least);
  if (least <= -offset_limit || most >= offset_limit) return {};
  base.spread = Spread::pattern;
  base.offsets = &*offsets_.insert(std::move(offsets)).first;
  return base;
}

/// Where consecutive numbers meet a bound, a count of lanes tells the result.
std::optional<Lanes> Gang::lanes_below(Op op, const Lanes& a, const Lanes& b) {
  const Lanes& numbers = a.is_uniform() ? b : a;
  const Lanes& bound = a.is_uniform() ? a : b;
  if (!bound.is_uniform() || size_of(a.type) > 4 || numbers.offsets != lane_numbers(a.type).offsets)
    return {};
  const Lanes first = convert(ScalarType::i64, numbers);
  if (!first.has_base()) return {};
  const bool holds_below = (op == Op::less || op == Op::less_equal) != a.is_uniform();
  const bool includes_bound = (op == Op::less_equal || op == Op::greater_equal) == holds_below;
  Ir count = code.binary(LLVMAdd, code.binary(LLVMSub, convert(ScalarType::i64, bound).ir, first.ir),
                         includes_bound);
  count = code.bounded("smin", code.bounded("smax", count, 0), width);
  Ir rest = code.resize(code.binary(LLVMShl, code.number_like(count, ~Bits{0}), count), 32, false);
  Ir on = holds_below ? code.binary(LLVMXor, rest, ~Bits{0}) : code.binary(LLVMAnd, rest, all_lanes());
  return Lanes{{ScalarType::boolean, Spread::pattern}, on};
}

Lanes Gang::combine_bits(Op op, const Lanes& a, const Lanes& b) {
  Ir first = bits(a);
  Ir on = op == Op::logical_not ? code.binary(LLVMXor, first, all_lanes())
                                : instruction(op, ScalarType::u32, first, bits(b));
  return {{ScalarType::boolean, Spread::pattern}, on};
}

std::optional<Lanes> Gang::keep_pattern(Op op, const Lanes& a, const Lanes& b) {
  if (a.type == ScalarType::boolean) return combine_bits(op, a, b);
  const auto base_of = [&](const Lanes& value) {
    Lanes base = make(value.type, value.ir);
    base.zeros = std::max(base.zeros, value.zeros);
    return base;
  };
  const auto offset = [](const Lanes& value, unsigned lane) {
    return value.offsets ? (*value.offsets)[lane] : 0;
  };
  const auto with_offsets = [&](const Lanes& base, auto make_offset) {
    Offsets offsets(width);
    for (unsigned lane = 0; lane < width; ++lane)
      offsets[lane] = make_offset(offset(a, lane), offset(b, lane));
    return pattern(base, std::move(offsets));
  };
  const auto on_bases = [&] { return operate(op, base_of(a), base_of(b)); };
  if (op == Op::add) return with_offsets(on_bases(), std::plus());
  if (op == Op::subtract) return with_offsets(on_bases(), std::minus());
  if (op == Op::negate) return with_offsets(on_bases(), [](std::int64_t x, std::int64_t) { return -x; });
  // The whole gang lies on one side of a bound that is aligned as it is.
  if ((op == Op::less || op == Op::greater_equal) && b.is_uniform() && is_carry_free(a, b.zeros))
    return on_bases();
  if (op >= Op::less && op <= Op::greater_equal) return lanes_below(op, a, b);

  if (!b.known() || b.range.low <= -offset_limit || b.range.high >= offset_limit) return {};
  const auto factor = static_cast<std::int64_t>(b.range.low);
  const auto scaled = [&](std::int64_t by) {
    return with_offsets(on_bases(), [&](std::int64_t x, std::int64_t) { return x * by; });
  };
  if (op == Op::multiply) return scaled(factor);
  if (factor < 0) return {};
  if (op == Op::shift_left) return factor < offset_bits ? scaled(std::int64_t{1} << factor) : std::nullopt;
  if (op == Op::divide || op == Op::remainder) {
    if (factor == 0 || a.range.low < 0 || !is_carry_free(a, b.zeros)) return {};
    return op == Op::divide ? on_bases() : pattern(on_bases(), *a.offsets);
  }

  // The low bits are the offsets' alone if they do not carry, and the base's alone if no offset has any.
  const auto on_offsets = [&](Bits operand) {
    return [=](std::int64_t x, std::int64_t) { return dialect::fold(op, ScalarType::i64, x, operand); };
  };
  const Bits low = (Bits{1} << a.zeros) - 1;
  if (op == Op::bit_and) {
    const Bits reach = std::bit_ceil<Bits>(factor + 1) - 1;
    if (std::ranges::all_of(*a.offsets, [&](Bits each) { return (each & reach) == 0; })) return on_bases();
    if (reach <= low) return with_offsets(constant(a.type, 0), on_offsets(factor));
  }
  if (!is_carry_free(a, a.zeros)) return {};
  if (op == Op::shift_right && factor < 32) return with_offsets(on_bases(), on_offsets(factor));
  if (op < Op::bit_and || op > Op::bit_xor) return {};
  return with_offsets(operate(op, base_of(a), factor & ~low), on_offsets(factor & low));
}

}  // namespace kernelry::jit
