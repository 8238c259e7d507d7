#include "compiler/frontend/advice.hpp"
#include "compiler/frontend/parser/parser.hpp"
#include "compiler/frontend/text/preprocessor.hpp"

namespace kernelry::dialect {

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
  if (token.is("switch")) return parse_switch(block);
  if (token.is("goto")) reject(token.where, "the dialect has no {}: use 'if'", token);
  if (at_label()) reject(token.where, "this {} must stand directly in a switch", token);

  if (token.is("return")) {
    parse_return(block);
  } else if (token.is("break") || token.is("continue")) {
    block.push_back(parse_jump());
  } else if (at_declaration()) {
    parse_declaration(block);
  } else if (!token.is(";")) {
    parse_simple_statements(block);
  }
  cursor().expect(";");
}

Statement Parser::parse_jump() {
  const Token& token = cursor().next();
  if (token.is("break") && state_.switch_label != nullptr)
    return {Statement::Kind::leave, state_.switch_label};
  if (state_.loops == 0 && state_.is_in_constexpr_loop)
    reject(token.where, "a constexpr loop has no {}: use 'if'", token);
  if (state_.loops == 0) reject(token.where, "this {} is outside any loop", token);
  return {token.is("break") ? Statement::Kind::break_loop : Statement::Kind::continue_loop};
}

void Parser::skip_statement() {
  const Nesting nesting(depth_, cursor().here());
  cursor().accept(unroll_marker);
  if (cursor().peek().is("{")) return cursor().skip_group("{", "}");
  const bool is_if = cursor().accept("if");
  if (is_if || cursor().accept("for") || cursor().accept("while") || cursor().accept("switch")) {
    cursor().accept("constexpr");
    cursor().skip_group("(", ")");
    skip_statement();
    if (is_if && cursor().accept("else")) skip_statement();
    return;
  }
  if (cursor().accept("do")) skip_statement();
  while (!cursor().at_end() && !cursor().peek().is(";")) {
    if (cursor().peek().is("{")) {
      cursor().skip_group("{", "}");
    } else {
      cursor().next();
    }
  }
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

void Parser::parse_return(Block& block) {
  const Location where = cursor().next().where;
  const Type*& result = state_.function->result;
  const Expr* value = nullptr;
  if (cursor().peek().is(";")) {
    if (result == nullptr) result = program_.types.none();
    if (!result->is_void()) reject(where, "'{}' must return {}", state_.function->name, result);
  } else if (result == nullptr || result->is_void()) {
    value = parse_expression();
    if (value->kind == Expr::Kind::call && value->type->is_void()) {
      result = value->type;
      block.push_back({.kind = Statement::Kind::evaluate, .value = std::exchange(value, nullptr)});
    } else {
      if (result != nullptr) reject(where, "'{}' returns no value", state_.function->name);
      value = build_.settle(value);
      result = value->type;
    }
  } else {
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
  if (first.is("kr_ptx") && first.where.in_library) return parse_assembly();
  if (first.is("print") && cursor().peek(2).kind == Token::Kind::string) return parse_print(block);
  if (first.is_identifier() && cursor().peek(1).is_identifier())
    reject(first.where, "{} is not a type{}", first, advice_for(first.text));

  const auto is_increment = [](const Token& token) { return token.is("++") || token.is("--"); };
  if (is_increment(first)) cursor().next();
  const Expr* target = parse_postfix();
  if (!is_increment(first) && cursor().accept("=")) {
    if (target->is_shared_row)
      return assign_row(
          target, cursor().peek().is("{") ? parse_initializer(target->type) : parse_expression(), block);
    return assign(target, target->type->is_scalar() ? parse_expression()
                                                    : parse_initializer(build_.settle(target)->type));
  }

  const Token& symbol = is_increment(first) ? first : cursor().peek();
  const auto op = compound_op(symbol);
  if (!op) {
    if (target->kind != Expr::Kind::call && target->kind != Expr::Kind::primitive &&
        target->kind != Expr::Kind::atomic) {
      reject(symbol.where, "expected an assignment or a call, but found {}", symbol);
    }
    return {.kind = Statement::Kind::evaluate, .value = target->is_flexible ? build_.settle(target) : target};
  }
  if (!is_increment(first)) cursor().next();
  if (target->has_effects)
    reject(target->where, "{} would evaluate this twice: keep its index in a variable", symbol);
  const Expr* operand = is_increment(symbol) ? build_.integer(1, symbol.where) : parse_expression();
  if (operand->has_effects) {
    // As in C++, the right side comes first, and it may change the left.
    operand = operand->is_flexible && target->type->is_floating() ? build_.convert(operand, target->type)
                                                                  : build_.settle(operand);
    operand = hold(operand, block);
  }
  const Expr* value = build_.binary(*op, target, operand, symbol.where);
  if (target->is_shared_row) return assign_row(target, value, block);
  return assign(target, is_vector(target->type) ? build_.cast(value, target->type) : value);
}

/// Adds the statement that computes the value, and gives the variable that then holds it.
const Expr* Parser::hold(const Expr* value, Block& block) {
  const Expr* held = build_.reference(add_variable({.text = "held"}, value->type, false), value->where);
  state_.temporaries.push_back({Statement::Kind::declare, held, build_.zero(held->type, value->where)});
  block.push_back(assign(held, value));
  return held;
}

Statement Parser::parse_pack() {
  const Token& name = cursor().next();
  const Operands arguments = parse_arguments();
  if (arguments.size() != 3 || arguments[0]->kind != Expr::Kind::memory || arguments[0]->memory->is_shared) {
    reject(name.where, "{} takes a buffer, an index and an array", name);
  }
  const Type* stored = arguments[0]->memory->element;
  const Type* item = stored->widened();
  const Expr* values = arguments[2];
  if (!values->type->is_array() || (!same(values->type->element, item) && values->type->element != stored) ||
      !std::has_single_bit(static_cast<std::uint64_t>(values->type->length))) {
    reject(values->where, "this pack must be an array of {} whose length is a power of two, not {}", item,
           describe(values));
  }
  const Expr* pack = element(arguments[0], arguments[1], values->type, name.where);
  return name.is("load_pack") ? assign(values, pack) : assign(pack, values);
}

Statement Parser::assign(const Expr* target, const Expr* value) {
  mark_written(target);
  if (target->kind == Expr::Kind::element && target->type->is_scalar() &&
      target->memory->element->is_narrow())
    value = build_.widened_for(value, target->memory->element);
  return {Statement::Kind::assign, target, build_.convert(value, target->type)};
}

/// The value and the indices are computed first, since they may read the row.
Statement Parser::assign_row(const Expr* row, const Expr* value, Block& block) {
  value = hold(build_.cast(value, row->type), block);
  Block stores;
  for (const Expr* item : row->operands) {
    Expr place = *item;
    place.operands[0] = hold(place.operands[0], block);
    stores.push_back(
        assign(build_.add(std::move(place)), build_.part(value, std::ssize(stores), value->where)));
  }
  block.insert(block.end(), stores.begin(), stores.end() - 1);
  return stores.back();
}

void Parser::mark_written(const Expr* target) {
  const Expr* root = target->root();
  if (root->kind == Expr::Kind::variable) {
    if (root->is_read_only) reject(target->where, "'{}' is const", root->variable->name);
    root->variable->is_assigned = true;
    if (root->variable->owner != state_.function) state_.function->writes_captures = true;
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
