#include "compiler/ir/make.hpp"

namespace kernelry::dialect {

using Kind = Expr::Kind;

const Expr* Maker::add(Expr expr) {
  const Function* function = expr.function;
  expr.has_effects = expr.kind == Kind::atomic || expr.kind == Kind::assignment ||
                     (function != nullptr && (function->writes_memory || function->writes_captures));
  expr.calls_inline = function != nullptr && function->is_inline;
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    expr.has_effects |= expr.operands[i]->has_effects || expr.writes(i);
    expr.calls_inline |= expr.operands[i]->calls_inline;
  }
  return &program_.expressions.emplace_back(std::move(expr));
}

const Expr* Maker::zero(const Type* type) {
  return add({type->is_scalar() ? Kind::constant : Kind::construct, type});
}

const Expr* Maker::constant(ScalarType type, Bits bits) {
  return add({.kind = Kind::constant, .type = program_.types.of(type), .bits = bits});
}

const Expr* Maker::negation(const Expr* test) {
  return add({Kind::operation, test->type, test->where, {test}, Op::logical_not});
}

const Expr* Maker::conjunction(const Expr* first, const Expr* second) {
  return add({Kind::select, first->type, first->where, {first, second, boolean(false)}});
}

const Expr* Maker::primitive(std::string_view name, const Type* result, Operands arguments) {
  return add({.kind = Kind::primitive, .type = result, .operands = std::move(arguments), .name = name});
}

const Expr* Maker::reference(Variable* variable) {
  return add({.kind = Kind::variable, .type = variable->type, .variable = variable});
}

const Expr* Maker::variable(Variable variable) {
  return reference(&program_.variables.emplace_back(variable));
}

}  // namespace kernelry::dialect
