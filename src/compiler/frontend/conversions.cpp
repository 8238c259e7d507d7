// The Builder's rules for how one type becomes another.
#include <algorithm>
#include <cmath>
#include <span>

#include "compiler/frontend/builder.hpp"
#include "compiler/ir/narrow.hpp"

namespace kernelry::dialect {
namespace {

using Kind = Expr::Kind;

bool fits(const Expr* literal, ScalarType type) {
  if (!literal->is_constant()) return false;
  const auto value = from_bits<std::int64_t>(literal->bits);
  if (literal->type->is(ScalarType::u64)) return type == ScalarType::u64;
  switch (type) {
    case ScalarType::i32: return std::in_range<std::int32_t>(value);
    case ScalarType::u32: return std::in_range<std::uint32_t>(value);
    case ScalarType::u64: return value >= 0;
    default: return type == ScalarType::i64;
  }
}

/// An operand of a flexible expression, as it was before it was given that expression's type.
const Expr* original(const Expr* operand) {
  return operand->kind == Kind::convert && !operand->is_flexible ? operand->operands[0] : operand;
}

/// index_t does not count, or a kernel's results would change with the size of its buffers.
bool is_long(const Type* type) { return type->is_integer() && size_of(type->scalar) == 8 && !type->is_index; }

bool may_be_negative(const Expr* flexible) {
  if (flexible->is_constant()) return !fits(flexible, ScalarType::u64);
  return flexible->op == Op::negate || flexible->op == Op::subtract || flexible->op == Op::bit_not ||
         std::any_of(flexible->operands.begin(), flexible->operands.end(),
                     [](const Expr* each) { return each->is_flexible && may_be_negative(each); });
}

bool holds_long(const Expr* value) {
  if (!value->is_flexible) return is_long(original(value)->type);
  return std::any_of(value->operands.begin(), value->operands.end(), holds_long);
}

/// Whether the value is one of its operands, give or take a sign.
bool picks(const Expr* flexible) {
  if (flexible->kind != Kind::call) return flexible->kind == Kind::select;
  const std::string_view name = flexible->name.substr(flexible->name.starts_with('f'));
  return name == "min" || name == "max" || name == "abs" || name == "clamp";
}

bool rounds(const Expr* flexible) {
  const std::string_view name = flexible->name;
  return name == "floor" || name == "ceil" || name == "trunc" || name == "round" || name == "rint";
}

/// Whether the value may be one of the 64-bit integers in it, unchanged.
bool picks_long(const Expr* value) {
  if (!value->is_flexible) return holds_long(value);
  return (picks(value) || rounds(value)) && std::ranges::any_of(value->operands, picks_long);
}

bool has_call(const Expr* value) {
  return value->is_flexible && (value->kind == Kind::call || std::ranges::any_of(value->operands, has_call));
}

}  // namespace

std::string describe(const Expr* value) {
  if (value->is_lambda) return "a lambda, which can only be called, passed or named by 'auto'";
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
  if (value->type->is_floating())
    return value->kind == Kind::call && picks_long(value) ? ScalarType::f64 : default_float_;
  if (value->is_constant()) {
    const std::int64_t high_word = from_bits<std::int64_t>(value->bits) >> 32;
    const bool is_word =
        value->is_unsigned_word && value->type->is(ScalarType::i64) && (high_word == 0 || high_word == -1);
    return fits(value, ScalarType::i32) ? ScalarType::i32 : is_word ? ScalarType::u32 : value->type->scalar;
  }
  // It chooses between literals, or shifts one, which is then at least as wide as its count.
  ScalarType widest = ScalarType::i32;
  for (const Expr* operand : value->operands) {
    if (operand->is_flexible) {
      widest = std::max(widest, default_type(operand));
    } else if (!operand->is_constant() && size_of(original(operand)->type->scalar) == 8) {
      widest = std::max(widest, ScalarType::i64);
    }
  }
  return widest;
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

const Expr* Builder::open_float(const Expr* value) {
  const Type* wide = type_of(ScalarType::f64);
  if (value->type == wide) return value;
  const Expr* widened = convert(value, wide);
  // A long constant that this has rounded may yet be wanted whole.
  const bool is_rounded = value->is_constant() && std::fabs(from_bits<double>(widened->bits)) >= 0x1p53;
  return is_rounded ? add({Kind::convert, wide, value->where, {settle(value)}}) : widened;
}

/// Rebuilds an expression of literals and integers to compute in the type.
const Expr* Builder::retype(const Expr* flexible, const Type* type) {
  Operands operands = flexible->operands;
  for (std::size_t i = flexible->kind == Kind::select ? 1 : 0; i < operands.size(); ++i) {
    if (flexible->kind != Kind::call || operands[i]->type->is_floating())
      operands[i] = convert(original(operands[i]), type);
  }
  const Location& where = flexible->where;
  if (flexible->kind == Kind::call) return call_library_(flexible->name, std::move(operands), where);
  if (flexible->kind == Kind::select) return select(operands[0], operands[1], operands[2], where);
  return operation(flexible->op, type, std::move(operands), where);
}

/// A flexible float that only picks or adds whole numbers, computed exactly; null for any other. A value
/// that is to be truncated may also pick a fraction.
const Expr* Builder::as_integer(const Expr* flexible, bool is_truncated) {
  const Location& where = flexible->where;
  if (flexible->is_constant()) {
    const auto number = from_bits<double>(flexible->bits);
    const bool is_whole = (is_truncated || number == std::trunc(number)) && std::fabs(number) < 0x1p63;
    return is_whole ? integer(static_cast<std::int64_t>(number), where) : nullptr;
  }
  if (!flexible->is_flexible) {
    const Expr* whole = original(flexible);
    return whole->type->is(ScalarType::u64) ? whole : convert(whole, type_of(ScalarType::i64));
  }
  const bool is_select = flexible->kind == Kind::select;
  Operands operands;
  for (const Expr* operand : std::span(flexible->operands).subspan(is_select ? 1 : 0)) {
    if (!operand->type->is_floating()) return nullptr;
    if (operands.emplace_back(as_integer(operand, is_truncated && picks(flexible))) == nullptr)
      return nullptr;
  }
  const auto is_unsigned = [](const Expr* each) { return each->type->is(ScalarType::u64); };
  const auto is_natural = [&](const Expr* each) { return is_unsigned(each) || fits(each, ScalarType::u64); };
  const bool has_unsigned = std::any_of(operands.begin(), operands.end(), is_unsigned);
  if (has_unsigned && !std::all_of(operands.begin(), operands.end(), is_natural)) return nullptr;
  if (is_select) return select(flexible->operands[0], operands[0], operands[1], where);
  if (flexible->kind == Kind::operation) {
    if (flexible->op == Op::negate) return has_unsigned ? nullptr : unary(Op::negate, operands[0], where);
    const bool is_exact = flexible->op == Op::add || (flexible->op == Op::subtract && !has_unsigned);
    return is_exact ? binary(flexible->op, operands[0], operands[1], where) : nullptr;
  }
  if (rounds(flexible)) return operands[0];
  if (!picks(flexible)) return nullptr;
  return call_library_(flexible->name.substr(flexible->name.starts_with('f')), operands, where);
}

/// Null unless the sides are whole numbers, one of them from a math function.
const Expr* Builder::compare_exactly(Op op, const Expr* left, const Expr* right, const Location& where) {
  if (!has_call(left) && !has_call(right)) return nullptr;
  left = as_integer(open_float(left), false);
  right = as_integer(open_float(right), false);
  if (left == nullptr || right == nullptr) return nullptr;
  const Type* type = common_type(left, right);
  const auto keeps_sign = [&](const Expr* side) { return side->type == type || fits(side, type->scalar); };
  return keeps_sign(left) && keeps_sign(right) ? binary(op, left, right, where) : nullptr;
}

/// Computes a flexible expression in the type that suits its context.
const Expr* Builder::settle_for(const Expr* flexible, const Type* context) {
  const ScalarType own = default_type(flexible);
  if (!is_floating(own)) {
    const bool widens = context->is(ScalarType::i64) || context->is(ScalarType::u64);
    const ScalarType wide = widens && !may_be_negative(flexible) ? context->scalar : ScalarType::i64;
    return retype(flexible, type_of(widens ? std::max(own, wide) : own));
  }
  if (context->is_floating()) return retype(flexible, context);
  if (const Expr* whole = as_integer(flexible, true)) return whole;
  return retype(flexible, type_of(is_long(context) && holds_long(flexible) ? ScalarType::f64 : own));
}

const Expr* Builder::convert(const Expr* value, const Type* type) {
  const Location& where = value->where;
  if (!conversion_cost(value, type)) reject(where, "expected {}, but found {}", type, describe(value));
  if (same(value->type, type) && !value->is_flexible) return value;
  if (type->is_complex()) {
    if (value->type->is_scalar()) return construct(type, {value}, where);
    return call_library_("kr_other_complex", {value}, where);
  }
  if (type->is_tile()) return tile_cast(value, type);
  if (type->is_narrow()) return narrow(value, type);
  if (type->is(ScalarType::boolean)) return binary(Op::not_equal, value, integer(0, where), where);
  if (value->is_constant())
    return constant(type, fold_conversion(type->scalar, value->type->scalar, value->bits), where);
  if (value->is_flexible) return convert(settle_for(value, type), type);
  return add({Kind::convert, type, where, {value}});
}

const Expr* Builder::widened_for(const Expr* value, const Type* narrow) {
  // Only bf16 reaches the integers that an f32 rounds.
  const bool rounds_twice =
      narrow->is_floating() && !value->is_flexible &&
      (value->type->is(ScalarType::f64) || (value->type->is_integer() && narrow->dtype == DType::bf16));
  if (!rounds_twice) return convert(value, narrow->widened());
  return call_library_("kr_rounded_to_odd", {convert(value, value->type->widened())}, value->where);
}

const Expr* Builder::narrow(const Expr* value, const Type* type) {
  value = widened_for(value, type);
  if (!value->is_constant()) return add({Kind::convert, type, value->where, {value}});
  return constant(type, fold_recoding(*type->dtype, *type->dtype, value->bits), value->where);
}

const Expr* Builder::cast(const Expr* value, const Type* type) {
  const Location& where = value->where;
  if (same(value->type, type)) return convert(value, type);
  if (is_vector(value->type) && is_vector(type) && value->type->length == type->length)
    return call_library_("kr_vector_cast", {value, zero(type, where)}, where);
  const auto renamed = [&](const Expr* integer, const Type* other) {
    return integer->is_constant() ? constant(other, integer->bits, where)
                                  : add({Kind::convert, other, where, {integer}});
  };
  if (value->type->is_scoped_enum) value = renamed(value, type_of(value->type->scalar));
  return type->is_scoped_enum ? renamed(convert(value, type_of(type->scalar)), type) : convert(value, type);
}

std::optional<int> Builder::conversion_cost(const Expr* value, const Type* type) const {
  constexpr int widening = 10;
  constexpr int to_float = 20;
  constexpr int narrowing = 100;
  constexpr int to_complex = 200;
  if (type->is_void()) return std::nullopt;
  if (value->type == type && !value->is_flexible) return 0;
  if (value->type->is_scoped_enum || type->is_scoped_enum) return std::nullopt;
  if (type->is_complex() && (value->type->is_scalar() || value->type->is_complex())) {
    return to_complex + (default_type(value) > type->part(0)->scalar ? narrowing : 0);
  }
  if (type->is_tile() && (value->type->is_scalar() || value->type->is_tile())) return to_complex;
  if (!value->type->is_scalar() || !type->is_scalar()) return std::nullopt;

  const int distance = static_cast<int>(type->scalar) - static_cast<int>(default_type(value));
  const int unusual_float = type->scalar == default_float_ ? 0 : 1;
  if (type->is_narrow()) return narrowing + widening + std::abs(distance);
  if (distance == 0) return value->type->is_narrow() ? 1 : 0;
  const bool is_literal = value->is_flexible && (value->is_constant() || value->type->is_floating());
  if (is_literal && type->is_floating()) return 3 + unusual_float;
  if (is_literal && !value->type->is_floating() && fits(value, type->scalar))
    return size_of(type->scalar) == 4 ? 1 : 2;
  if (type->is_floating() && !value->type->is_floating()) return to_float + unusual_float;
  return distance > 0 ? widening + distance : narrowing - distance;
}

}  // namespace kernelry::dialect
