#include <algorithm>

#include "compiler/frontend/advice.hpp"
#include "compiler/frontend/parser/parser.hpp"

namespace kernelry::dialect {

using Kind = Expr::Kind;

const Expr* Parser::parse_expression() {
  const Nesting nesting(depth_, cursor().here());
  const Expr* test = parse_binary(1);
  const Token& token = cursor().peek();
  if (token.is("=") || token.is("++") || token.is("--")) {
    reject(token.where, "{} is a statement of its own, and cannot stand inside an expression", token);
  }
  if (!cursor().accept("?")) return test;
  const Expr* first = parse_expression();
  cursor().expect(":");
  return build_.select(test, first, parse_expression(), token.where);
}

const Expr* Parser::parse_binary(int lowest) {
  const Expr* left = parse_unary();
  while (precedence(cursor().peek()) >= lowest) {
    const Token& symbol = cursor().next();
    const Expr* right = parse_binary(precedence(symbol) + 1);
    if (const auto op = binary_op(symbol.text)) {
      left = build_.binary(*op, left, right, symbol.where);
    } else if (symbol.is("&&")) {
      left = build_.select(left, build_.condition(right), build_.boolean(false, symbol.where), symbol.where);
    } else {
      left = build_.select(left, build_.boolean(true, symbol.where), build_.condition(right), symbol.where);
    }
  }
  return left;
}

const Expr* Parser::parse_unary() {
  const Token& token = cursor().peek();
  const bool is_cast = token.is("(") && at_type(1) && cursor().peek(2).is(")");
  if (!is_cast && !token.is("-") && !token.is("+") && !token.is("~") && !token.is("!"))
    return parse_postfix();
  const Nesting nesting(depth_, cursor().next().where);
  if (is_cast) {
    const Type* type = value_type(parse_type(), {}, token.where);
    cursor().expect(")");
    return cursor().peek().is("{") ? parse_initializer(type) : build_.cast(parse_unary(), type);
  }
  if (token.is("+")) return parse_unary();
  return build_.unary(token.is("-")   ? Op::negate
                      : token.is("~") ? Op::bit_not
                                      : Op::logical_not,
                      parse_unary(), token.where);
}

const Expr* Parser::parse_postfix() {
  const Expr* value = parse_primary();
  while (true) {
    const Location where = cursor().here();
    if (cursor().peek().is("(")) {
      value = call(value, parse_arguments(), value->where);
    } else if (cursor().peek().is("[") && value->kind == Kind::memory) {
      value = parse_element(value);
    } else if (cursor().accept("[")) {
      const Expr* index = parse_expression();
      value = value->type->role == Type::Role::view ? index_view(value, index, where)
                                                    : build_.item(value, index, where);
      cursor().expect("]");
    } else if (cursor().accept(".")) {
      value = parse_member(value);
    } else {
      return value;
    }
  }
}

const Expr* Parser::parse_construction() {
  const Location where = cursor().here();
  const Type* type = value_type(parse_type(), {}, where);
  if (cursor().peek().is("{")) return parse_initializer(type);
  const Operands arguments = parse_arguments();
  const bool is_cast = arguments.size() == 1 && (build_.conversion_cost(arguments[0], type) ||
                                                 (is_vector(type) && is_vector(arguments[0]->type)));
  if (!is_cast && type->is_aggregate()) return build_.construct(type, arguments, where);
  if (arguments.size() != 1) reject(where, "a cast to {} takes one value", type);
  return build_.cast(arguments[0], type);
}

const Expr* Parser::parse_primary() {
  const Location where = cursor().here();
  if (at_type()) return parse_construction();
  if (cursor().peek(1).is("::")) return parse_enumerator();
  if (cursor().peek().is("[")) return parse_lambda();
  const Token& token = cursor().next();
  if (token.kind == Token::Kind::number) {
    const Number number = parse_number(token);
    return build_.add({.kind = Kind::constant,
                       .type = type_of(number.type),
                       .where = where,
                       .bits = number.bits,
                       .is_flexible = !number.has_suffix,
                       .is_unsigned_word = number.is_unsigned_word});
  }
  if (token.is("true") || token.is("false")) return build_.boolean(token.is("true"), where);
  if (token.is("(")) {
    const Expr* value = parse_expression();
    cursor().expect(")");
    return value;
  }
  if (token.is("*") || token.is("&"))
    reject(where, "there are no pointers: index a buffer, or pass a value 'inout'");
  if (!token.is_identifier()) reject(where, "expected an expression, but found {}", token);

  const Symbol* symbol = state_.scope->find(token.text);
  // A variable does not hide the built-in of its name: `index_t length = length(a)` works.
  const bool is_call = cursor().peek().is("(");
  if (symbol == nullptr || (is_call && symbol->value->kind != Kind::overloads))
    symbol = library_.find(token.text);
  if (symbol == nullptr && is_call) return parse_builtin(token);
  if (symbol == nullptr || symbol->value == nullptr)
    reject(where, "{} is not declared{}", token, advice_for(token.text));
  if (symbol->is_out_of_reach)
    reject(where, "a lambda that uses the variable {} must start with '[&]'", token);
  Expr use = *symbol->value;
  use.where = where;
  return build_.add(std::move(use));
}

Operands Parser::parse_arguments() {
  cursor().expect("(");
  Operands arguments;
  while (!cursor().accept(")")) {
    if (!arguments.empty() && !cursor().accept(",")) {
      reject(cursor().here(), "expected ',' or ')', but found {}", cursor().peek());
    }
    arguments.push_back(parse_expression());
  }
  return arguments;
}

const Expr* Parser::parse_member(const Expr* structure) {
  const Token& name = parse_name();
  if (is_vector(structure->type) && name.text.size() == 1) {
    const std::size_t number = std::string_view("xyzw").find(name.text);
    if (std::cmp_less(number, structure->type->length))
      return build_.part(structure, static_cast<std::int64_t>(number), name.where);
  }
  const auto& members = structure->type->members;
  const auto found =
      std::find_if(members.begin(), members.end(), [&](const Member& m) { return name.is(m.name); });
  if (found != members.end()) return build_.part(structure, found - members.begin(), name.where);
  if (const Expr* constant = static_member(structure->type, name)) return constant;
  reject(name.where, "{} has no member {}", describe(structure), name);
}

/// Takes an index for each axis, and makes them one. Without the last, a short row is a vector of elements.
const Expr* Parser::parse_element(const Expr* memory) {
  const Location& where = memory->where;
  const Lengths& lengths = memory->memory->lengths;
  const Type* type = memory->memory->element->widened();
  const Expr* flat = nullptr;
  for (std::size_t axis = 0; axis == 0 || axis < lengths.size(); ++axis) {
    if (!cursor().accept("[")) {
      if (axis + 1 == lengths.size() && type->is_scalar() && lengths[axis] <= max_vector_length)
        return shared_row(memory, flat);
      reject(where, "'{}' takes {} indices", memory->memory->name, lengths.size());
    }
    const Expr* index = build_.subscript(parse_expression());
    cursor().expect("]");
    if (index->is_constant() && !lengths.empty()) {
      const std::int64_t number = build_.constant_integer(index, "an index");
      if (number < 0 || number >= lengths[axis])
        reject(where, "index {} is outside an axis of {}", number, lengths[axis]);
    }
    if (axis == 0) {
      flat = index;
      continue;
    }
    const Expr* length = build_.integer(lengths[axis], where);
    if (specialization_.target.language == Language::portable)
      index = call_library("kr_bounded", {index, length}, where);
    flat = build_.binary(Op::add, build_.binary(Op::multiply, flat, length, where), index, where);
  }
  return element(memory, flat, type, where);
}

const Expr* Parser::shared_row(const Expr* memory, const Expr* row) {
  const Location& where = memory->where;
  if (row->has_effects) reject(row->where, "each item would evaluate this index: keep it in a variable");
  const Type* type = memory->memory->element->widened();
  const std::int64_t length = memory->memory->lengths.back();
  const Expr* first = build_.binary(Op::multiply, row, build_.integer(length, where), where);
  Operands items;
  for (std::int64_t i = 0; i < length; ++i)
    items.push_back(
        element(memory, build_.binary(Op::add, first, build_.integer(i, where), where), type, where));
  return build_.add({.kind = Kind::construct,
                     .type = program_.types.array(type, length),
                     .where = where,
                     .operands = items,
                     .is_shared_row = true});
}

const Expr* Parser::element(const Expr* memory, const Expr* index, const Type* type, const Location& where) {
  return build_.add({.kind = Kind::element,
                     .type = type,
                     .where = where,
                     .operands = {build_.subscript(index)},
                     .memory = memory->memory,
                     .is_read_only = memory->is_read_only});
}

}  // namespace kernelry::dialect
