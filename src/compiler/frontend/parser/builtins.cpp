// The built-ins that the library cannot write as helpers: they take types or places, or give constants.
#include <cmath>

#include "compiler/frontend/advice.hpp"
#include "compiler/frontend/parser/parser.hpp"

namespace kernelry::dialect {
namespace {

using Kind = Expr::Kind;

Bits extreme(const Type* of, bool highest) {
  const ScalarType type = of->widened()->scalar;
  if (type == ScalarType::boolean) return highest;
  if (of->dtype == DType::f8e4m3) return to_bits(highest ? 448.F : -448.F);
  if (of->is_narrow() && !is_floating(type)) {
    const std::uint32_t greatest = (1U << (8 * item_size(*of->dtype) - is_signed(type))) - 1;
    return highest ? greatest : is_signed(type) ? ~greatest : 0;
  }
  return visit_scalar(type, [&]<class T>(T) {
    using Range = std::numeric_limits<T>;
    if constexpr (Range::has_infinity) {
      return to_bits(highest ? Range::infinity() : -Range::infinity());
    } else {
      return to_bits(highest ? Range::max() : Range::min());
    }
  });
}

bool is_wide_number(const Type* type) {
  return (type->is_integer() || type->is_floating()) && !type->is_narrow();
}

void require_count(const Token& name, const Operands& arguments, std::size_t count) {
  if (arguments.size() != count)
    reject(name.where, "{} takes {} arguments, not {}", name, count, arguments.size());
}

}  // namespace

const Expr* Parser::parse_builtin(const Token& name) {
  for (const std::string_view query : {"sizeof", "is_floating", "is_integer", "is_complex", "is_same",
                                       "highest", "lowest", "bit_cast", "member_count"}) {
    if (!name.is(query)) continue;
    cursor().expect("(");
    const Expr* result = parse_type_query(name);
    cursor().expect(")");
    return result;
  }
  if (name.is("load_pack") || name.is("store_pack")) reject(name.where, "{} is a statement of its own", name);
  for (const std::string_view call : {"length", "member", "local_size", "is_present"}) {
    if (name.is(call)) return builtin_call(name, parse_arguments());
  }
  for (const std::string_view call : {"atomic_add", "atomic_min", "atomic_max", "atomic_or", "atomic_and",
                                      "atomic_xor", "atomic_exchange", "atomic_cas"}) {
    if (name.is(call)) return atomic_call(name, parse_arguments());
  }
  if (name.is("kernel_buffer") || name.is("buffer_count")) return buffer_query(name, parse_arguments());
  if (!name.where.in_library) reject(name.where, "{} is not declared{}", name, advice_for(name.text));
  return library_builtin(name, parse_arguments());
}

const Expr* Parser::parse_type_query(const Token& name) {
  const Location& where = name.where;
  const Type* type = parse_type_or_expression();
  if (name.is("bit_cast")) {
    cursor().expect(",");
    return build_.bit_cast(parse_expression(), type);
  }
  if (name.is("is_same")) {
    cursor().expect(",");
    return build_.boolean(same(type, parse_type_or_expression()), where);
  }
  if (name.is("sizeof"))
    return build_.integer(type->dtype ? item_size(*type->dtype) : layout_of(type).size, where);
  if (name.is("member_count")) {
    if (type->members.empty()) reject(where, "{} takes a struct, not {}", name, type);
    return build_.integer(std::ssize(type->members), where);
  }
  if (name.is("is_floating")) return build_.boolean(type->widened()->is_floating(), where);
  if (name.is("is_integer")) return build_.boolean(type->widened()->is_integer(), where);
  if (name.is("is_complex")) return build_.boolean(type->is_complex(), where);

  const bool highest = name.is("highest");
  if (!type->widened()->is_scalar()) reject(where, "{} takes a scalar type, not {}", name, type);
  return build_.constant(type->widened(), extreme(type, highest), where);
}

const Expr* Parser::buffer_query(const Token& name, const Operands& arguments) {
  if (!kernel_buffers_) reject(name.where, "{} works only in a kernel and the helpers that it calls", name);
  require_count(name, arguments, name.is("kernel_buffer") ? 1 : 0);
  const std::int64_t count = std::ssize(*kernel_buffers_);
  if (arguments.empty()) return build_.integer(count, name.where);
  const std::int64_t number = build_.constant_integer(arguments[0], "a buffer's number");
  if (number < 0 || number >= count)
    reject(name.where, "the kernel has {} buffers, so none is number {}", count, number);
  return refer_to((*kernel_buffers_)[number]->memory, name.where);
}

const Expr* Parser::builtin_call(const Token& name, Operands arguments) {
  const Location& where = name.where;
  if (name.is("length")) {
    require_count(name, arguments, 1);
    const Expr* array = arguments[0];
    if (array->kind == Kind::memory && !array->memory->lengths.empty())
      return build_.integer(array->memory->lengths[0], where);
    if (!array->type->is_array()) reject(where, "{} has no length", describe(array));
    return build_.integer(array->type->length, where);
  }
  if (name.is("member")) {
    require_count(name, arguments, 2);
    const Type* type = arguments[0]->type;
    if (type->members.empty()) reject(where, "{} takes a struct, not {}", name, describe(arguments[0]));
    const std::int64_t number = build_.constant_integer(arguments[1], "a member's number");
    if (number < 0 || number >= type->part_count())
      reject(where, "{} has {} members, so none is number {}", type, type->part_count(), number);
    return build_.part(arguments[0], number, where);
  }
  require_count(name, arguments, 1);
  if (name.is("is_present")) {
    if (arguments[0]->type->role == Type::Role::view)
      arguments[0] = static_member(arguments[0]->type, {.text = "DATA"});
    if (arguments[0]->kind != Kind::memory)
      reject(where, "{} takes a buffer, not {}", name, describe(arguments[0]));
    return build_.boolean(!arguments[0]->memory->is_absent, where);
  }
  const std::int64_t axis = build_.constant_integer(arguments[0], "an axis");
  if (axis < 0 || axis > 2) reject(where, "an axis is 0, 1 or 2");
  return build_.convert(build_.integer(source_.workgroup_size[static_cast<int>(axis)], where),
                        program_.types.index());
}

/// The library's form of an atomic takes the memory and the index apart.
const Expr* Parser::atomic_call(const Token& name, const Operands& arguments) {
  const Location& where = name.where;
  require_count(name, arguments, name.is("atomic_cas") ? 3 : 2);
  const Expr* place = arguments[0];
  const Type* type = place->kind == Kind::element ? place->memory->element : place->type;
  if (place->kind != Kind::element || !is_wide_number(type)) {
    reject(place->where, "{} takes an element of a buffer or shared array of 32- or 64-bit numbers", name);
  }
  mark_written(place);
  Operands expanded{refer_to(place->memory, where), place->operands[0]};
  for (std::size_t i = 1; i < arguments.size(); ++i) expanded.push_back(build_.convert(arguments[i], type));
  return call_library(formatted("kr_{}", name.text), expanded, where);
}

/// What only the library uses. The count of the arguments is trusted, but their types may be a user's.
const Expr* Parser::library_builtin(const Token& name, const Operands& arguments) {
  const Location& where = name.where;
  const Memory* memory = arguments[0]->kind == Kind::memory ? arguments[0]->memory : nullptr;
  if (const Expr* result = tile_builtin(name, arguments)) return result;
  if (name.is("kr_takes_inout")) {
    const auto& overloads = arguments[0]->overloads;
    return build_.boolean(overloads.size() != 1 || overloads[0]->parameters.empty() ||
                              overloads[0]->parameters[0].access.value_or(Access::in) != Access::in,
                          where);
  }
  if (name.is("kr_is_shared")) return build_.boolean(memory != nullptr && memory->is_shared, where);
  if (name.is("kr_map_scalars")) return map_scalars(arguments[0], arguments[1], arguments[2]);
  if (name.is("kr_item_by_item")) {
    const std::int64_t op = build_.constant_integer(arguments[0], "an operator");
    if (op < 0 || op >= std::ssize(op_symbols)) reject(where, "no operator has the number {}", op);
    return build_.item_by_item(static_cast<Op>(op), arguments[1], arguments[2], where);
  }
  if (name.is("kr_polynomial")) {
    // kr_polynomial(x, c0, c1, ...) is c0 + c1 x + ..., by Horner's rule.
    const Expr* sum = arguments.back();
    for (std::size_t i = arguments.size() - 2; i > 0; --i)
      sum = call_library("fma", {sum, arguments[0], arguments[i]}, where);
    return sum;
  }
  constexpr std::string_view native_atomic = "kr_native_";
  if (!name.text.starts_with(native_atomic)) reject(where, "{} is not declared", name);
  const Type* type = arguments.back()->type;
  if (memory == nullptr || !is_wide_number(memory->element) || !arguments[1]->type->is_integer() ||
      !is_wide_number(type) || !same(arguments[2]->type, type) ||
      size_of(type->scalar) != size_of(memory->element->scalar)) {
    reject(where, "an atomic takes a buffer or shared array, an index, and numbers of its elements' size");
  }
  if (type->is_floating() && !name.is("kr_native_add"))
    reject(where, "this atomic takes integers, not {}", type);
  state_.function->writes_memory = true;
  return build_.add({.kind = Kind::atomic,
                     .type = type,
                     .where = where,
                     .operands = {arguments.begin() + 1, arguments.end()},
                     .name = name.text.substr(native_atomic.size()),
                     .memory = memory});
}

/// The value with helper(scalar, extra) in the place of each of its scalars.
const Expr* Parser::map_scalars(const Expr* helper, const Expr* value, const Expr* extra) {
  if (const Type* type = value->type; type->is_scalar())
    return build_.cast(call(helper, {build_.cast(value, type_of(type->scalar)), extra}, value->where), type);
  Operands parts;
  for (std::int64_t i = 0; i < value->type->part_count(); ++i) {
    parts.push_back(map_scalars(helper, build_.part(value, i, value->where), extra));
  }
  return build_.construct(value->type, parts, value->where);
}

}  // namespace kernelry::dialect
