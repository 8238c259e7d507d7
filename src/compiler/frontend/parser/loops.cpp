#include "compiler/frontend/parser/parser.hpp"
#include "compiler/frontend/text/preprocessor.hpp"

namespace kernelry::dialect {

void Parser::parse_loop(Block& block) {
  const InnerScope scope(state_);
  Block outer;
  Statement loop{.kind = Statement::Kind::loop, .unroll = cursor().accept(unroll_marker)};
  if (cursor().accept("for")) {
    if (cursor().peek(1).is("constexpr")) return parse_constexpr_loop(block);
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
  const Expr* const outer_switch = std::exchange(state_.switch_label, nullptr);
  loop.body = parse_nested();
  state_.switch_label = outer_switch;
  --state_.loops;
  if (loop.kind == Statement::Kind::do_loop) {
    cursor().expect("while");
    loop.value = parse_condition();
    cursor().expect(";");
  }
  outer.push_back(std::move(loop));
  block.push_back({.kind = Statement::Kind::block, .body = std::move(outer)});
}

/// Parses the head and the body anew for each value of the counter.
void Parser::parse_constexpr_loop(Block& block) {
  const Cursor start = cursor();
  cursor().skip_group("(", ")");
  const Cursor body = std::exchange(cursor(), start);
  cursor().expect("(");
  cursor().expect("constexpr");
  const Type* type = parse_type();
  const Token& counter = parse_name();
  cursor().expect("=");
  const Expr* value =
      type == nullptr ? build_.settle(parse_expression()) : build_.convert(parse_expression(), type);
  cursor().expect(";");
  const Cursor head = cursor();
  const int outer_loops = std::exchange(state_.loops, 0);
  const Expr* const outer_switch = std::exchange(state_.switch_label, nullptr);
  const bool was_inside = std::exchange(state_.is_in_constexpr_loop, true);
  for (int iteration = 0;; ++iteration) {
    build_.constant_integer(value, "the counter of a constexpr loop");
    const InnerScope scope(state_);
    declare(counter, {.value = value});
    cursor() = head;
    if (build_.constant_integer(build_.condition(parse_expression()), "the condition of a constexpr loop") ==
        0)
      break;
    if (iteration == max_constexpr_iterations)
      reject(counter.where, "this constexpr loop has more than {} iterations", max_constexpr_iterations);
    cursor().expect(";");
    value = parse_constexpr_step(counter, value);
    cursor().expect(")");
    block.push_back({.kind = Statement::Kind::block, .body = parse_nested()});
    count_tokens(head);
  }
  state_.loops = outer_loops;
  state_.switch_label = outer_switch;
  state_.is_in_constexpr_loop = was_inside;
  cursor() = body;
  skip_statement();
}

/// Gives the counter's next value.
const Expr* Parser::parse_constexpr_step(const Token& counter, const Expr* value) {
  const auto is_increment = [](const Token& token) { return token.is("++") || token.is("--"); };
  const Token& first = cursor().next();
  const Token& second = cursor().next();
  const Token& symbol = is_increment(first) ? first : second;
  if (!(is_increment(first) ? second : first).is(counter.text) || (!symbol.is("=") && !compound_op(symbol))) {
    reject(first.where, "the step of a constexpr loop must be one assignment to {}", counter);
  }
  const Expr* operand = is_increment(symbol) ? build_.integer(1, symbol.where) : parse_expression();
  if (const auto op = compound_op(symbol)) operand = build_.binary(*op, value, operand, symbol.where);
  return build_.convert(operand, value->type);
}

}  // namespace kernelry::dialect
