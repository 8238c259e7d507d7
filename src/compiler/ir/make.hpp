// Makes IR from parts that are already checked. The front end's Builder adds the type rules.
#pragma once

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

using Operands = std::vector<const Expr*>;

class Maker {
public:
  explicit Maker(Program& program) : program_(program) {}

  /// Derives `has_effects` and `calls_inline`.
  const Expr* add(Expr expr);
  const Expr* zero(const Type* type);
  const Expr* constant(ScalarType type, Bits bits);
  const Expr* boolean(bool value) { return constant(ScalarType::boolean, value); }
  const Expr* negation(const Expr* test);
  const Expr* conjunction(const Expr* first, const Expr* second);
  const Expr* primitive(std::string_view name, const Type* result, Operands arguments);
  const Expr* reference(Variable* variable);
  /// A reference to a new variable, which is still to be declared.
  const Expr* variable(Variable variable);

private:
  Program& program_;
};

inline Statement break_if(const Expr* test) {
  return {.kind = Statement::Kind::branch, .value = test, .body = {{Statement::Kind::break_loop}}};
}

}  // namespace kernelry::dialect
