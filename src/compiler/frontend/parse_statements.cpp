#include "compiler/frontend/parser.hpp"
#include "compiler/frontend/preprocessor.hpp"

namespace kernelry::dialect {
namespace {

/// Whether the value could be rounded on its way to an f32, and again by a buffer of narrower floats. Only
/// bf16 reaches the integers that an f32 rounds.
bool rounds_twice(const Expr* target, const Expr* value) {
  if (target->kind != Expr::Kind::element || !target->type->is_floating() || value->is_flexible) return false;
  const Type* stored = target->memory->element;
  return stored->kind == Type::Kind::narrow &&
         (value->type->is(ScalarType::f64) || (value->type->is_integer() && stored->dtype == DType::bf16));
}

}  // namespace

void Parser::parse_block(Block& block) {
  cursor().expect("{");
  while (!cursor().accept("}")) parse_statement(block);
}

/// The body of a branch or a loop.
Block Parser::parse_nested() {
  const InnerScope scope(state_);
  Block block;
  if (cursor().peek().is("{")) {
    parse_block(block);
  } else {
    parse_statement(block);
  }
  return block;
}

void Parser::parse_statement(Block& block) {
  const Token& token = cursor().peek();
  const Nesting nesting(depth_, token.where);
  if (token.is("{")) return block.push_back({.kind = Statement::Kind::block, .body = parse_nested()});
  if (cursor().accept("if")) return parse_if(block);
  if (token.is(unroll_marker) || token.is("for") || token.is("while") || token.is("do"))
    return parse_loop(block);
  if (token.is("switch") || token.is("goto")) reject(token.where, "the dialect has no {}: use 'if'", token);

  if (token.is("return")) {
    parse_return(block);
  } else if (cursor().accept("break") || cursor().accept("continue")) {
    if (state_.loops == 0) reject(token.where, "this {} is outside any loop", token);
    block.push_back({token.is("break") ? Statement::Kind::break_loop : Statement::Kind::continue_loop});
  } else if (at_declaration()) {
    parse_declaration(block);
  } else if (!token.is(";")) {
    parse_simple_statements(block);
  }
  cursor().expect(";");
}

void Parser::skip_statement() {
  const Nesting nesting(depth_, cursor().here());
  cursor().accept(unroll_marker);
  if (cursor().peek().is("{")) return cursor().skip_group("{", "}");
  const bool is_if = cursor().accept("if");
  if (is_if || cursor().accept("for") || cursor().accept("while")) {
    cursor().accept("constexpr");
    cursor().skip_group("(", ")");
    skip_statement();
    if (is_if && cursor().accept("else")) skip_statement();
    return;
  }
  if (cursor().accept("do")) skip_statement();
  while (!cursor().at_end() && !cursor().peek().is(";")) cursor().next();
  cursor().expect(";");
}

const Expr* Parser::parse_condition() {
  cursor().expect("(");
  const Expr* test = build_.condition(parse_expression());
  cursor().expect(")");
  return test;
}

void Parser::parse_if(Block& block) {
  if (!cursor().accept("constexpr")) {
    Statement branch{.kind = Statement::Kind::branch, .value = parse_condition(), .body = parse_nested()};
    if (cursor().accept("else")) branch.other = parse_nested();
    return block.push_back(std::move(branch));
  }
  const auto take = [&] {
    Block taken = parse_nested();
    block.insert(block.end(), std::make_move_iterator(taken.begin()), std::make_move_iterator(taken.end()));
  };
  if (build_.constant_integer(parse_condition(), "the condition of 'if constexpr'") != 0) {
    take();
    if (cursor().accept("else")) skip_statement();
  } else {
    skip_statement();
    if (cursor().accept("else")) take();
  }
}

void Parser::parse_loop(Block& block) {
  const InnerScope scope(state_);
  Block outer;
  Statement loop{.kind = Statement::Kind::loop, .unroll = cursor().accept(unroll_marker)};
  if (cursor().accept("for")) {
    cursor().expect("(");
    if (at_declaration()) {
      parse_declaration(outer);
    } else if (!cursor().peek().is(";")) {
      parse_simple_statements(outer);
    }
    cursor().expect(";");
    loop.value = cursor().peek().is(";") ? build_.boolean(true, cursor().here())
                                         : build_.condition(parse_expression());
    cursor().expect(";");
    if (!cursor().peek().is(")")) parse_simple_statements(loop.other);
    cursor().expect(")");
  } else if (cursor().accept("while")) {
    loop.value = parse_condition();
  } else if (cursor().accept("do")) {
    loop.kind = Statement::Kind::do_loop;
  } else {
    reject(cursor().here(), "expected a loop after '#pragma unroll', but found {}", cursor().peek());
  }
  ++state_.loops;
  loop.body = parse_nested();
  --state_.loops;
  if (loop.kind == Statement::Kind::do_loop) {
    cursor().expect("while");
    loop.value = parse_condition();
    cursor().expect(";");
  }
  outer.push_back(std::move(loop));
  block.push_back({.kind = Statement::Kind::block, .body = std::move(outer)});
}

void Parser::parse_return(Block& block) {
  const Location where = cursor().next().where;
  const Type*& result = state_.function->result;
  const Expr* value = nullptr;
  if (cursor().peek().is(";")) {
    if (result == nullptr) result = program_.types.none();
    if (!result->is_void()) reject(where, "'{}' must return {}", state_.function->name, result);
  } else if (result == nullptr) {
    value = build_.settle(parse_expression());
    result = value->type;
  } else {
    if (result->is_void()) reject(where, "'{}' returns no value", state_.function->name);
    value = parse_initializer(result);
  }
  ++state_.returns;
  block.push_back({.kind = Statement::Kind::return_value, .value = value});
}

void Parser::parse_simple_statements(Block& block) {
  do {
    block.push_back(parse_simple_statement(block));
  } while (cursor().accept(","));
}

/// An assignment, an increment or a call. What must come before it is added to the block.
Statement Parser::parse_simple_statement(Block& block) {
  const Token& first = cursor().peek();
  if (first.is("load_pack") || first.is("store_pack")) return parse_pack();
  if (first.is_identifier() && cursor().peek(1).is_identifier())
    reject(first.where, "{} is not a type", first);

  const auto is_increment = [](const Token& token) { return token.is("++") || token.is("--"); };
  if (is_increment(first)) cursor().next();
  const Expr* target = parse_postfix();
  if (!is_increment(first) && cursor().accept("="))
    return assign(target, target->type->is_scalar() ? parse_expression()
                                                    : parse_initializer(build_.settle(target)->type));

  const Token& symbol = is_increment(first) ? first : cursor().peek();
  const bool is_compound = symbol.text.size() > 1 && symbol.text.ends_with('=') && precedence(symbol) == 0;
  const auto op = binary_op(symbol.text.substr(0, symbol.text.size() - 1));
  if (!op || (!is_compound && !is_increment(symbol))) {
    if (target->kind != Expr::Kind::call && target->kind != Expr::Kind::primitive &&
        target->kind != Expr::Kind::atomic) {
      reject(symbol.where, "expected an assignment or a call, but found {}", symbol);
    }
    return {.kind = Statement::Kind::evaluate, .value = target->is_flexible ? build_.settle(target) : target};
  }
  if (!is_increment(first)) cursor().next();
  if (target->has_effects)
    reject(target->where, "{} would evaluate this twice: keep its index in a variable", symbol);
  const Expr* operand = is_compound ? parse_expression() : build_.integer(1, symbol.where);
  if (operand->has_effects) {
    // As in C++, the right side comes first, and it may change the left.
    operand = operand->is_flexible && target->type->is_floating() ? build_.convert(operand, target->type)
                                                                  : build_.settle(operand);
    Variable* held =
        state_.function->temporaries.emplace_back(add_variable({.text = "held"}, operand->type, false));
    block.push_back(assign(build_.reference(held, symbol.where), operand));
    operand = block.back().target;
  }
  return assign(target, build_.binary(*op, target, operand, symbol.where));
}

Statement Parser::parse_pack() {
  const Token& name = cursor().next();
  const Operands arguments = parse_arguments();
  if (arguments.size() != 3 || arguments[0]->kind != Expr::Kind::memory || arguments[0]->memory->is_shared) {
    reject(name.where, "{} takes a buffer, an index and an array", name);
  }
  const Type* item = arguments[0]->memory->element->widened();
  const Expr* values = arguments[2];
  if (!values->type->is_array() || !same(values->type->element, item) ||
      !std::has_single_bit(static_cast<std::uint64_t>(values->type->length))) {
    reject(values->where, "this pack must be an array of {} whose length is a power of two, not {}", item,
           describe(values));
  }
  const Expr* pack = element(arguments[0], arguments[1], values->type, name.where);
  return name.is("load_pack") ? assign(values, pack) : assign(pack, values);
}

Statement Parser::assign(const Expr* target, const Expr* value) {
  mark_written(target);
  if (rounds_twice(target, value)) value = call_library("kr_rounded_to_odd", {value}, value->where);
  return {Statement::Kind::assign, target, build_.convert(value, target->type)};
}

void Parser::mark_written(const Expr* target) {
  const Expr* root = target->root();
  if (root->kind == Expr::Kind::variable) {
    if (root->is_read_only) reject(target->where, "'{}' is const", root->variable->name);
    root->variable->is_assigned = true;
  } else if (root->kind == Expr::Kind::element) {
    if (root->is_read_only)
      reject(target->where, "'{}' is 'in', so it cannot be written", root->memory->name);
    if (root != target && !root->memory->is_shared)
      reject(target->where, "a buffer's element is assigned whole");
    if (state_.function != nullptr) state_.function->writes_memory = true;
  } else {
    reject(target->where, "{} cannot be assigned", is_known(root) ? "a constant" : "this");
  }
}

}  // namespace kernelry::dialect
