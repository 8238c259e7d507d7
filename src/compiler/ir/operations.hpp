// What each operator does to numbers: the one definition behind constant folding and the interpreter. Where C
// leaves a result undefined, it is still some value here.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/signature.hpp"

namespace kernelry::dialect {

enum class Op : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  remainder,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  negate,
  bit_not,
  logical_not,
};

inline constexpr std::array<std::string_view, 19> op_symbols{
    "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">=", "-", "~", "!"};

constexpr std::string_view to_string(Op op) { return op_symbols[static_cast<std::size_t>(op)]; }
constexpr bool is_comparison(Op op) { return op >= Op::equal && op <= Op::greater_equal; }
constexpr bool is_unary(Op op) { return op >= Op::negate; }
constexpr bool needs_integers(Op op) {
  return (op >= Op::remainder && op <= Op::shift_right) || op > Op::negate;
}

/// A number of any scalar type, in the low bytes.
using Bits = std::uint64_t;

template <class T>
using UnsignedOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
constexpr Bits to_bits(T value) {
  return std::bit_cast<UnsignedOf<T>>(value);
}

template <class T>
constexpr T from_bits(Bits bits) {
  return std::bit_cast<T>(static_cast<UnsignedOf<T>>(bits));
}

/// Calls `visitor` with a zero of the C++ type. A bool is a uint32_t that holds 0 or 1.
template <class Visitor>
auto visit_scalar(ScalarType type, Visitor visitor) {
  switch (type) {
    case ScalarType::i32: return visitor(std::int32_t{});
    case ScalarType::i64: return visitor(std::int64_t{});
    case ScalarType::u64: return visitor(std::uint64_t{});
    case ScalarType::f32: return visitor(float{});
    case ScalarType::f64: return visitor(double{});
    default: return visitor(std::uint32_t{});
  }
}

/// Calls `visitor` with the operator as an integral_constant.
template <Op Candidate = Op::add, class Visitor>
auto visit_op(Op op, Visitor visitor) {
  if constexpr (Candidate != Op::logical_not) {
    if (op != Candidate) return visit_op<static_cast<Op>(static_cast<int>(Candidate) + 1)>(op, visitor);
  }
  return visitor(std::integral_constant<Op, Candidate>{});
}

template <Op Which, class T>
constexpr T apply_integer(T a, T b) {
  const auto x = static_cast<UnsignedOf<T>>(a);
  const auto y = static_cast<UnsignedOf<T>>(b);
  const bool by_minus_one = std::is_signed_v<T> && b == static_cast<T>(-1);
  switch (Which) {
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return x * y;
    case Op::divide: return b == 0 || by_minus_one ? x * y : a / b;
    case Op::remainder: return b == 0 || by_minus_one ? 0 : a % b;
    case Op::bit_and: return x & y;
    case Op::bit_or: return x | y;
    case Op::bit_xor: return x ^ y;
    case Op::shift_left: return x << (y % (8 * sizeof(T)));
    case Op::shift_right: return a >> (y % (8 * sizeof(T)));
    case Op::negate: return 0 - x;
    case Op::bit_not: return ~x;
    default: return x ^ 1;
  }
}

/// A unary operator ignores b.
template <Op Which, class T>
constexpr auto apply(T a, T b) {
  if constexpr (is_comparison(Which)) {
    return std::uint32_t{Which == Op::equal        ? a == b
                         : Which == Op::not_equal  ? a != b
                         : Which == Op::less       ? a < b
                         : Which == Op::less_equal ? a <= b
                         : Which == Op::greater    ? a > b
                                                   : a >= b};
  } else if constexpr (std::is_integral_v<T>) {
    return apply_integer<Which>(a, b);
  } else {
    return Which == Op::add        ? a + b
           : Which == Op::subtract ? a - b
           : Which == Op::multiply ? a * b
           : Which == Op::divide   ? a / b
                                   : -a;
  }
}

/// C's conversion, except that a float saturates in an integer, where NaN gives 0.
template <class To, class From>
constexpr To convert_number(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Range = std::numeric_limits<To>;
    if (value >= static_cast<From>(Range::max())) return Range::max();
    if (value <= static_cast<From>(Range::min())) return Range::min();
    return value == value ? static_cast<To>(value) : 0;  // NOLINT(misc-redundant-expression): a NaN test
  } else {
    return static_cast<To>(value);
  }
}

Bits fold(Op op, ScalarType type, Bits a, Bits b);
Bits fold_conversion(ScalarType to, ScalarType from, Bits value);

}  // namespace kernelry::dialect
