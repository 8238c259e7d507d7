#include <algorithm>

#include "compiler/frontend/advice.hpp"
#include "compiler/frontend/parser/parser.hpp"

namespace kernelry::dialect {

bool Parser::at_type(std::size_t ahead) {
  const Token& token = cursor().peek(ahead);
  if (token.is("auto") || token.is("struct") || token.is("typeof")) return true;
  if (!token.is_identifier() || cursor().peek(ahead + 1).is("::")) return false;
  const Symbol* symbol = state_.scope->find(token.text);
  // A source may have its own use for the word.
  return symbol == nullptr ? token.is("enum") : symbol->value == nullptr;
}

/// Null for `auto`.
const Type* Parser::parse_type() {
  const Nesting nesting(depth_, cursor().here());
  const Token& token = cursor().peek();
  if (!at_type()) reject(token.where, "expected a type, but found {}{}", token, advice_for(token.text));
  cursor().next();
  if (token.is("auto")) return nullptr;
  if (token.is("struct")) return parse_struct();
  if (token.is("typeof")) {
    cursor().expect("(");
    const Type* type = parse_type_or_expression();
    cursor().expect(")");
    return type;
  }
  if (cursor().peek().is("*"))
    reject(cursor().here(), "there are no pointers: a buffer is 'in {} x[]'", token.text);
  const Symbol* symbol = state_.scope->find(token.text);
  if (symbol == nullptr) return parse_enum();
  if (symbol->generic == nullptr) return symbol->type;
  return instance(token, *symbol->generic, parse_template_arguments(token, *symbol->generic));
}

const Type* Parser::parse_type_or_expression() {
  const Location where = cursor().here();
  if (at_type()) {
    const Cursor start = cursor();
    const Type* type = parse_type();
    if (type == nullptr) reject(where, "'auto' cannot stand here");
    if (!cursor().peek().is("(") && !cursor().peek().is("{")) return type;
    count_tokens(start);
    cursor() = start;
  }
  const Expr* value = parse_expression();
  return value->kind == Expr::Kind::memory ? value->memory->element : build_.settle(value)->type;
}

const Type* Parser::parse_struct() {
  if (at_type() && !cursor().peek(1).is("{")) return parse_type();
  const Location where = cursor().here();
  const Token* name = cursor().peek().is("{") ? nullptr : &parse_name();
  const Type* type = parse_members(std::string(name ? name->text : "struct"), where);
  if (name != nullptr) declare(*name, {.type = type});
  return type;
}

const Type* Parser::parse_members(std::string name, const Location& where, const Template* generic) {
  cursor().expect("{");
  std::vector<Member> members;
  while (!cursor().accept("}")) {
    if (cursor().accept("static_assert")) {
      parse_static_assert();
      cursor().expect(";");
      continue;
    }
    if (generic != nullptr && (cursor().peek().is("const") || cursor().peek().is("constexpr"))) {
      Block none;
      parse_declaration(none);
      cursor().expect(";");
      continue;
    }
    const Type* type = parse_type();
    do {
      const Token& member = parse_name();
      if (std::ssize(members) == max_value_scalars)
        reject(where, "this struct holds more than {} numbers", max_value_scalars);
      if (std::any_of(members.begin(), members.end(),
                      [&](const Member& other) { return member.is(other.name); })) {
        reject(member.where, "the struct already has a member {}", member);
      }
      members.push_back({member.text, value_type(type, parse_lengths(), member.where)});
    } while (cursor().accept(","));
    cursor().expect(";");
  }
  if (members.empty()) reject(where, "a struct needs a member");
  return value_type(
      program_.types.structure(std::move(name), members, generic ? generic->role : Type::Role::plain), {},
      where);
}

Lengths Parser::parse_lengths() {
  Lengths lengths;
  while (cursor().accept("[")) {
    if ((lengths.empty() || lengths.back() == any_length) && cursor().accept("]")) {
      lengths.push_back(any_length);
      continue;
    }
    const Expr* length = parse_expression();
    lengths.push_back(build_.constant_integer(length, "an array's length"));
    if (lengths.back() < 1 || lengths.back() > max_shared_scalars) {
      reject(length->where, "an array's length must be from 1 to {}, not {}", max_shared_scalars,
             lengths.back());
    }
    cursor().expect("]");
  }
  return lengths;
}

/// The type of a variable, member or parameter, which must be able to hold it.
const Type* Parser::value_type(const Type* element, const Lengths& lengths, const Location& where) {
  if (element == nullptr) reject(where, "'auto' cannot stand here");
  if (element->is_void()) reject(where, "a value cannot be void");
  const auto checked = [&](const Type* type) {
    if (type->scalars > max_value_scalars)
      reject(where, "{} holds more than {} numbers", type, max_value_scalars);
    if (type->depth > max_nesting) reject(where, "this type is nested more than {} deep", max_nesting);
    return type;
  };
  for (auto length = lengths.rbegin(); length != lengths.rend(); ++length) {
    if (*length == any_length) reject(where, "this array needs a length");
    element = checked(program_.types.array(element, *length));
  }
  return checked(element);
}

}  // namespace kernelry::dialect
