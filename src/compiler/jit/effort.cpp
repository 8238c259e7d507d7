#include "compiler/jit/effort.hpp"

#include "compiler/ir/faults.hpp"

namespace kernelry::jit {

using dialect::Expr;
using dialect::Statement;

int Effort::of(const Expr* expr) {
  if (expr == nullptr) return 0;
  if (expr->memory != nullptr || expr->kind == Expr::Kind::item || expr->is_barrier() ||
      divides_integers(*expr) || (expr->kind == Expr::Kind::primitive && expr->name == "kr_check_index")) {
    return too_much;
  }
  if (const auto found = known_.find(expr); found != known_.end()) return found->second;
  const bool is_work = expr->kind == Expr::Kind::operation || expr->kind == Expr::Kind::select ||
                       expr->kind == Expr::Kind::primitive;
  int total = expr->function != nullptr ? of(expr->function->body, true) : is_work;
  for (const Expr* operand : expr->operands) total += of(operand);
  return known_[expr] = std::min(total, too_much);
}

int Effort::of(const dialect::Block& block, bool is_function) {
  int total = 0;
  for (const Statement& statement : block) {
    const bool ends_function = is_function && &statement == &block.back();
    if (total >= too_much || statement.is_loop() || (statement.is_jump() && !ends_function)) return too_much;
    total +=
        of(statement.target) + of(statement.value) + of(statement.body, false) + of(statement.other, false);
  }
  return std::min(total, too_much);
}

}  // namespace kernelry::jit
