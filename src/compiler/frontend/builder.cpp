#include "compiler/frontend/builder.hpp"

#include <algorithm>

#include "compiler/ir/narrow.hpp"

namespace kernelry::dialect {
namespace {

using Kind = Expr::Kind;

bool is_number(const Expr* value) {
  return (value->type->is_scalar() && !value->type->is_scoped_enum) || value->type->is_complex();
}

std::string_view complex_function(Op op) {
  switch (op) {
    case Op::add: return "kr_complex_add";
    case Op::subtract: return "kr_complex_subtract";
    case Op::multiply: return "kr_complex_multiply";
    case Op::divide: return "kr_complex_divide";
    case Op::equal: return "kr_complex_equal";
    case Op::not_equal: return "kr_complex_not_equal";
    default: return {};
  }
}

/// Literals and integers combine into a float that may still take its context's type.
bool stays_flexible(const Expr* a, const Expr* b) {
  return is_open(a) && is_open(b) && (a->type->is_floating() || b->type->is_floating());
}

}  // namespace

const Expr* Builder::add(Expr expr) {
  if (expr.function != nullptr) expr.inlined_depth = expr.function->inlined_depth + 1;
  for (const Expr* operand : expr.operands) {
    expr.inlined_depth = std::max(expr.inlined_depth, operand->inlined_depth + 1);
    expr.depth = std::max(expr.depth, operand->depth + 1);
  }
  if (expr.depth > max_nesting) reject(expr.where, "this expression is more than {} deep", max_nesting);
  if (expr.inlined_depth > max_inlined_depth)
    reject(expr.where, "with its helpers inlined, this is more than {} deep", max_inlined_depth);
  // Each use of a table or of an overloaded name copies its list.
  parts_ += 1 + (expr.operands.size() + expr.overloads.size()) / 32;
  if (parts_ > max_tokens) reject(expr.where, "the kernel has more than {} parts", max_tokens);
  return Maker(program_).add(std::move(expr));
}

const Expr* Builder::constant(const Type* type, Bits bits, const Location& where, bool is_flexible) {
  return add(
      {.kind = Kind::constant, .type = type, .where = where, .bits = bits, .is_flexible = is_flexible});
}

const Expr* Builder::integer(std::int64_t value, const Location& where) {
  return constant(type_of(ScalarType::i64), value, where, true);
}

const Expr* Builder::boolean(bool value, const Location& where) {
  return constant(type_of(ScalarType::boolean), value, where);
}

const Expr* Builder::zero(const Type* type, const Location& where) {
  return type->is_scalar() ? constant(type, 0, where) : add({Kind::construct, type, where});
}

const Expr* Builder::reference(Variable* variable, const Location& where) {
  return add({.kind = Kind::variable,
              .type = variable->type,
              .where = where,
              .variable = variable,
              .is_read_only = variable->is_const});
}

const Expr* Builder::subscript(const Expr* value) {
  if (!value->type->is_scalar() || value->type->is_floating()) {
    reject(value->where, "an index must be an integer, not {}", describe(value));
  }
  return value->type->is_integer() ? settle(value) : convert(value, type_of(ScalarType::i32));
}

const Expr* Builder::bit_cast(const Expr* value, const Type* type) {
  if (value->is_flexible && type->is_scalar()) {
    using enum DType;
    const DType bits = type->size() == 8 ? u64 : type->size() == 4 ? u32 : type->size() == 2 ? u16 : u8;
    value = convert(value, program_.types.of(value->type->is_floating() ? (bits == u64 ? f64 : f32) : bits));
  }
  const auto has_bits = [](const Type* side) { return side->is_integer() || side->is_floating(); };
  if (!has_bits(type) || !has_bits(value->type) || type->size() != value->type->size()) {
    reject(value->where, "bit_cast needs numbers of one size, not {} and {}", type, describe(value));
  }
  if (value->is_constant()) {
    const Bits bits =
        type->is_narrow() ? fold_recoding(*type->dtype, *value->type->dtype, value->bits) : value->bits;
    return constant(type, bits, value->where);
  }
  if (!type->is_narrow() && type->is_floating() == value->type->is_floating()) return convert(value, type);
  return add({Kind::bit_cast, type, value->where, {value}});
}

const Expr* Builder::construct(const Type* type, Operands parts, const Location& where) {
  if (std::ssize(parts) > type->part_count()) {
    reject(where, "{} has {} parts, but {} are given", type, type->part_count(), parts.size());
  }
  if (parts.empty()) return zero(type, where);
  for (std::int64_t i = 0; i < type->part_count(); ++i) {
    if (i == std::ssize(parts)) parts.push_back(zero(type->part(i), where));
    parts[i] = convert(parts[i], type->part(i));
  }
  return add({Kind::construct, type, where, std::move(parts)});
}

/// The operands have the type already.
const Expr* Builder::operation(Op op, const Type* type, Operands operands, const Location& where) {
  const Expr* right = operands.back();
  if ((op == Op::divide || op == Op::remainder) && type->is_integer() && right->is_constant() &&
      right->bits == 0) {
    reject(where, "this divides by zero");
  }
  const Type* result = is_comparison(op) ? type_of(ScalarType::boolean) : type;
  const bool is_flexible = !is_comparison(op) && (operands[0]->is_flexible || right->is_flexible);
  if (operands[0]->is_constant() && right->is_constant()) {
    return add({.kind = Kind::constant,
                .type = result,
                .where = where,
                .bits = fold(op, type->scalar, operands[0]->bits, right->bits),
                .is_flexible = is_flexible,
                .is_unsigned_word = operands[0]->is_unsigned_word || right->is_unsigned_word});
  }
  return add({.kind = Kind::operation,
              .type = result,
              .where = where,
              .operands = std::move(operands),
              .op = op,
              .is_flexible = is_flexible});
}

const Expr* Builder::unary(Op op, const Expr* operand, const Location& where) {
  if (is_vector(operand->type) || operand->type->is_tile())
    return vector_operation(op, operand, integer(0, where), where);
  if (op == Op::logical_not) return operation(op, type_of(ScalarType::boolean), {condition(operand)}, where);
  if (op == Op::negate && operand->type->is_complex())
    return call_library_("kr_complex_negate", {operand}, where);
  if (!operand->type->is_scalar() || operand->type->is_scoped_enum ||
      (needs_integers(op) && operand->type->is_floating())) {
    reject(where, "'{}' does not apply to {}", op, describe(operand));
  }
  if (!operand->is_flexible) operand = convert(operand, common_type(operand, operand));
  return operation(op, operand->type, {operand}, where);
}

const Expr* Builder::binary(Op op, const Expr* left, const Expr* right, const Location& where) {
  if (is_vector(left->type) || is_vector(right->type) || left->type->is_tile() || right->type->is_tile())
    return vector_operation(op, left, right, where);
  if (left->type->is_scoped_enum && left->type == right->type && is_comparison(op))
    return operation(op, left->type, {left, right}, where);
  const bool is_complex = left->type->is_complex() || right->type->is_complex();
  const bool is_floating = left->type->is_floating() || right->type->is_floating();
  if (!is_number(left) || !is_number(right) || (is_complex && complex_function(op).empty()) ||
      (is_floating && needs_integers(op))) {
    reject(where, "'{}' does not apply to {} and {}{}", op, describe(left), describe(right),
           op == Op::remainder ? ": use fmod" : "");
  }
  const bool is_shift = op == Op::shift_left || op == Op::shift_right;
  const bool can_wait = (left->is_constant() && right->is_constant()) || !is_comparison(op);
  if (left->is_flexible && right->is_flexible && !is_floating && can_wait) {
    return operation(op, type_of(std::max(left->type->scalar, right->type->scalar)), {left, right}, where);
  }
  if (stays_flexible(left, right)) {
    if (can_wait)
      return operation(op, type_of(ScalarType::f64), {open_float(left), open_float(right)}, where);
    if (const Expr* exact = compare_exactly(op, left, right, where)) return exact;
  }
  // A count says little of how wide the shifted literal must be, so that is left to the context.
  if (is_shift && left->is_flexible) {
    const Expr* count =
        right->is_constant() ? convert(right, left->type) : add({Kind::convert, left->type, where, {right}});
    return operation(op, left->type, {left, count}, where);
  }
  const Type* type = common_type(left, is_shift ? left : right);
  Operands operands{convert(left, type), convert(right, type)};
  if (!is_complex) return operation(op, type, std::move(operands), where);

  // A real factor scales both parts, with no 0 * infinity from an imaginary part that is not there.
  const bool scales = op == Op::multiply || op == Op::divide;
  if (scales && right->type->is_scalar()) operands[1] = convert(right, type->part(0));
  if (op == Op::multiply && left->type->is_scalar()) operands = {operands[1], convert(left, type->part(0))};
  return call_library_(complex_function(op), std::move(operands), where);
}

const Expr* Builder::open_call(std::string_view name, Operands arguments, const Location& where) {
  return add({.kind = Kind::call,
              .type = type_of(ScalarType::f64),
              .where = where,
              .operands = std::move(arguments),
              .name = name,
              .is_flexible = true});
}

const Expr* Builder::select(const Expr* test, const Expr* first, const Expr* second, const Location& where) {
  test = condition(test);
  if (first->is_flexible && second->is_flexible && first->type == second->type) {
    if (test->is_constant()) return test->bits != 0 ? first : second;
    return add({.kind = Kind::select,
                .type = first->type,
                .where = where,
                .operands = {test, first, second},
                .is_flexible = true});
  }
  const bool is_flexible = stays_flexible(first, second) && !test->is_constant();
  const bool are_alike = same(first->type, second->type) && !first->is_flexible && !second->is_flexible;
  const Type* type = is_flexible                                            ? type_of(ScalarType::f64)
                     : are_alike || !is_number(first) || !is_number(second) ? settle(first)->type
                                                                            : common_type(first, second);
  const auto branch = [&](const Expr* side) { return is_flexible ? open_float(side) : convert(side, type); };
  const Operands operands{test, branch(first), branch(second)};
  if (test->is_constant()) return operands[test->bits != 0 ? 1 : 2];
  return add(
      {.kind = Kind::select, .type = type, .where = where, .operands = operands, .is_flexible = is_flexible});
}

const Expr* Builder::part(const Expr* aggregate, std::int64_t number, const Location& where) {
  const Type* type = aggregate->type->part(number);
  if (aggregate->kind == Kind::construct && !aggregate->has_effects) {
    return aggregate->operands.empty() ? zero(type, where) : aggregate->operands[number];
  }
  return add(
      {.kind = Kind::part, .type = type, .where = where, .operands = {aggregate}, .bits = Bits(number)});
}

const Expr* Builder::item(const Expr* array, const Expr* index, const Location& where) {
  if (!array->type->is_array()) reject(where, "{} cannot be indexed", describe(array));
  index = subscript(index);
  if (!index->is_constant()) return add({Kind::item, array->type->element, where, {array, index}});
  const std::int64_t number = constant_integer(index, "an index");
  if (number < 0 || number >= array->type->length)
    reject(where, "index {} is outside {}", number, array->type);
  return part(array, number, where);
}

std::int64_t Builder::constant_integer(const Expr* value, std::string_view what) {
  if (!value->is_constant() || value->type->is_floating())
    reject(value->where, "{} must be a constant integer", what);
  return from_bits<std::int64_t>(fold_conversion(ScalarType::i64, value->type->scalar, value->bits));
}

}  // namespace kernelry::dialect
