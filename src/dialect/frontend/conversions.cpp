// The Builder's rules for how one type becomes another.
#include <algorithm>

#include "dialect/frontend/builder.hpp"

namespace kernelry::dialect {
namespace {

using Kind = Expr::Kind;

bool fits(const Expr* literal, ScalarType type) {
  const auto value = from_bits<std::int64_t>(literal->bits);
  if (literal->type->is(ScalarType::u64)) return type == ScalarType::u64;
  switch (type) {
    case ScalarType::i32: return std::in_range<std::int32_t>(value);
    case ScalarType::u32: return std::in_range<std::uint32_t>(value);
    case ScalarType::u64: return value >= 0;
    default: return type == ScalarType::i64;
  }
}

}  // namespace

std::string describe(const Expr* value) {
  if (value->kind == Kind::overloads) return formatted("the helper '{}'", value->name);
  if (value->kind == Kind::memory) {
    return formatted("{} of {}", value->memory->is_shared ? "a shared array" : "a buffer",
                     value->memory->element);
  }
  if (value->is_flexible) return value->type->is_floating() ? "a float" : "an integer";
  return value->type->name;
}

ScalarType Builder::default_type(const Expr* value) const {
  if (value->type->is_complex()) return value->type->part(0)->scalar;
  if (!value->is_flexible) return value->type->scalar;
  if (value->type->is_floating()) return default_float_;
  return fits(value, ScalarType::i32) ? ScalarType::i32 : value->type->scalar;
}

/// C's usual arithmetic conversions, where a literal yields to the other side.
const Type* Builder::common_type(const Expr* a, const Expr* b) const {
  const auto beside = [&](const Expr* value, const Expr* other) {
    const ScalarType theirs = default_type(other);
    const bool yields =
        value->is_flexible && (value->type->is_floating() ? is_floating(theirs) : fits(value, theirs));
    return yields ? theirs : default_type(value);
  };
  const ScalarType scalar = std::max({beside(a, b), beside(b, a), ScalarType::i32});
  if (!a->type->is_complex() && !b->type->is_complex()) return type_of(scalar);
  return program_.types.of(scalar == ScalarType::f64 ? DType::c64 : DType::c32);
}

const Expr* Builder::settle(const Expr* value) {
  if (value->type->is_void()) reject(value->where, "expected a value, but found {}", describe(value));
  return value->is_flexible ? convert(value, type_of(default_type(value))) : value;
}

/// Rebuilds an expression of literals and integers to compute in a float type.
const Expr* Builder::retype(const Expr* flexible, const Type* type) {
  Expr result = *flexible;
  result.type = type;
  result.is_flexible = false;
  for (std::size_t i = result.kind == Kind::select ? 1 : 0; i < result.operands.size(); ++i) {
    const Expr*& operand = result.operands[i];
    const bool was_widened = operand->kind == Kind::convert && !operand->is_flexible;
    operand = convert(was_widened ? operand->operands[0] : operand, type);
  }
  return add(std::move(result));
}

const Expr* Builder::convert(const Expr* value, const Type* type) {
  const Location& where = value->where;
  if (!conversion_cost(value, type)) reject(where, "expected {}, but found {}", type, describe(value));
  if (same(value->type, type) && !value->is_flexible) return value;
  if (type->is_complex()) {
    if (value->type->is_scalar()) return construct(type, {value}, where);
    return call_library_("kr_other_complex", {value}, where);
  }
  if (type->is(ScalarType::boolean)) return binary(Op::not_equal, value, integer(0, where), where);
  if (value->is_constant())
    return constant(type, fold_conversion(type->scalar, value->type->scalar, value->bits), where);
  if (value->is_flexible && type->is_floating()) return retype(value, type);
  return add({Kind::convert, type, where, {settle(value)}});
}

std::optional<int> Builder::conversion_cost(const Expr* value, const Type* type) const {
  constexpr int widening = 10;
  constexpr int to_float = 20;
  constexpr int narrowing = 100;
  constexpr int to_complex = 200;
  if (type->is_void()) return std::nullopt;
  if (value->type == type && !value->is_flexible) return 0;
  if (type->is_complex() && (value->type->is_scalar() || value->type->is_complex())) {
    return to_complex + (default_type(value) > type->part(0)->scalar ? narrowing : 0);
  }
  if (!value->type->is_scalar() || !type->is_scalar()) return std::nullopt;

  const int distance = static_cast<int>(type->scalar) - static_cast<int>(default_type(value));
  const int unusual_float = type->scalar == default_float_ ? 0 : 1;
  if (distance == 0) return 0;
  if (value->is_flexible && type->is_floating()) return 3 + unusual_float;
  if (value->is_flexible && !value->type->is_floating() && fits(value, type->scalar))
    return size_of(type->scalar) == 4 ? 1 : 2;
  if (type->is_floating() && !value->type->is_floating()) return to_float + unusual_float;
  return distance > 0 ? widening + distance : narrowing - distance;
}

}  // namespace kernelry::dialect
