#include "compiler/frontend/parser/parser.hpp"

namespace kernelry::dialect {

/// A plain enum is the integer under it, as in C. An `enum class` converts only by a cast.
const Type* Parser::parse_enum() {
  const bool is_scoped = cursor().accept("class");
  if (at_type() && !cursor().peek(1).is("{") && !cursor().peek(1).is(":")) return parse_type();
  const Token* name =
      !is_scoped && (cursor().peek().is("{") || cursor().peek().is(":")) ? nullptr : &parse_name();
  const Location where = cursor().here();
  const Type* integer = cursor().accept(":") ? parse_type() : type_of(ScalarType::i32);
  if (integer == nullptr || !integer->is_integer() || integer->is_narrow() || integer->is_index)
    reject(where, "an enum is based on i32, u32, i64 or u64");
  const Type* type = program_.types.enumeration(std::string(name ? name->text : "enum"), integer, is_scoped);
  if (name != nullptr) declare(*name, {.type = type});

  cursor().expect("{");
  const Expr* value = nullptr;
  // Inside the braces, the earlier names are plain integers.
  Scope* const outer = state_.scope;
  const InnerScope inner(state_);
  while (!cursor().accept("}")) {
    const Token& enumerator = parse_name();
    if (cursor().accept("=")) {
      value = exactly_as(parse_expression(), integer, "an enumerator's value");
    } else if (value == nullptr) {
      value = build_.zero(integer, enumerator.where);
    } else {
      const Expr* next = build_.binary(Op::add, value, build_.integer(1, enumerator.where), enumerator.where);
      if (build_.binary(Op::less, next, value, enumerator.where)->bits != 0)
        reject(enumerator.where, "{} is past the range of {}", enumerator, integer);
      value = next;
    }
    declare(enumerator, {.value = value});
    const Symbol symbol{.value = build_.constant(type, value->bits, enumerator.where)};
    enumerators_[type].symbols[enumerator.text] = symbol;
    if (!is_scoped) outer->declare(enumerator, symbol);
    if (!cursor().peek().is("}")) cursor().expect(",");
  }
  return type;
}

const Expr* Parser::parse_enumerator() {
  const Token& name = cursor().next();
  cursor().expect("::");
  const Symbol* type = state_.scope->find(name.text);
  const auto found = enumerators_.find(type != nullptr ? type->type : nullptr);
  if (found == enumerators_.end()) reject(name.where, "{} is not an enum, and there are no namespaces", name);
  const Token& enumerator = parse_name();
  const Symbol* symbol = found->second.find(enumerator.text);
  if (symbol == nullptr) reject(enumerator.where, "{} has no enumerator {}", name, enumerator);
  return build_.constant(symbol->value->type, symbol->value->bits, name.where);
}

/// An integer constant in another type, which must hold it.
const Expr* Parser::exactly_as(const Expr* value, const Type* type, std::string_view what) {
  const std::int64_t number = build_.constant_integer(value, what);
  const Expr* converted = build_.convert(value, type);
  if (build_.constant_integer(converted, what) != number)
    reject(value->where, "{} is {}, which {} does not hold", what, number, type);
  return converted;
}

}  // namespace kernelry::dialect
