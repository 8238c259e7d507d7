// A lambda is a helper that is declared in an expression, and that sees the names around it.
#include "compiler/frontend/parser/parser.hpp"

namespace kernelry::dialect {

const Expr* Parser::parse_lambda() {
  const Location where = cursor().next().where;
  const bool by_reference = cursor().accept("&");
  if (!cursor().accept("]"))
    reject(cursor().here(), "a lambda starts with '[&]' or '[]': it has no capture list");
  Declaration lambda{.name = {Token::Kind::identifier, "lambda", where}, .is_lambda = true};
  if (cursor().accept("(")) lambda.parameters = parse_parameters(")");
  if (cursor().accept("->")) lambda.result = parse_type();
  if (lambda.result != nullptr && !lambda.result->is_void()) value_type(lambda.result, {}, where);
  lambda.body = cursor();
  cursor().skip_group("{", "}");
  lambda.scope = capture(*lambda.body, by_reference);
  return build_.add({.kind = Expr::Kind::overloads,
                     .type = program_.types.none(),
                     .where = where,
                     .name = lambda.name.text,
                     .overloads = {&lambdas_.emplace_back(std::move(lambda))},
                     .is_lambda = true});
}

/// What the names from `start` to the cursor mean now. The tokens are parsed later, when a declaration may
/// have hidden them.
const Scope* Parser::capture(Cursor start, bool takes_variables) {
  count_tokens(start);
  Scope& captured = captures_.emplace_back(Scope{start.here().in_library ? &library_ : &file_});
  while (start.remaining() > cursor().remaining()) {
    const Token& token = start.next();
    const Symbol* symbol = token.is_identifier() ? state_.scope->find(token.text) : nullptr;
    if (symbol == nullptr || symbol == captured.outer->find(token.text)) continue;
    Symbol& copy = captured.symbols[token.text] = *symbol;
    copy.is_out_of_reach |= !takes_variables && copy.value != nullptr && copy.value->variable != nullptr;
  }
  return &captured;
}

}  // namespace kernelry::dialect
