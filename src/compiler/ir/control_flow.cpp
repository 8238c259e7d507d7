#include "compiler/ir/control_flow.hpp"

#include <unordered_set>

namespace kernelry::dialect {
namespace {

using enum Statement::Kind;

bool may_escape(const Statement& statement, bool is_in_own_loop) {
  if (statement.kind == break_loop || statement.kind == continue_loop) return !is_in_own_loop;
  const auto escapes = [&](const Statement& inner) {
    return may_escape(inner, is_in_own_loop || statement.is_loop());
  };
  return statement.kind == return_value || statement.kind == leave ||
         std::ranges::any_of(statement.body, escapes) || std::ranges::any_of(statement.other, escapes);
}

class Reach {
public:
  void visit(const Function* function) {
    if (function == nullptr || !seen_.insert(function).second) return;
    for_each_statement(function->body, [&](const Statement& statement) {
      visit(statement.target);
      visit(statement.value);
    });
    functions.push_back(function);
  }

  std::vector<const Function*> functions;

private:
  void visit(const Expr* expr) {
    if (expr == nullptr || !seen_.insert(expr).second) return;
    for (const Expr* operand : expr->operands) visit(operand);
    visit(expr->function);
  }

  std::unordered_set<const void*> seen_;
};

}  // namespace

bool always_jumps(const Statement& statement) {
  if (statement.kind == block) return statement.target == nullptr && always_jumps(statement.body);
  if (statement.kind == branch) return always_jumps(statement.body) && always_jumps(statement.other);
  return statement.is_jump();
}

bool always_jumps(const Block& block) {
  return std::ranges::any_of(block, [](const Statement& each) { return always_jumps(each); });
}

bool may_skip_end(const Statement& statement) { return may_escape(statement, false); }

bool may_skip_end(const Block& block) {
  return std::ranges::any_of(block, [](const Statement& each) { return may_skip_end(each); });
}

int inlined_depth(const Block& block) {
  int depth = 0;
  for (const Statement& statement : block) {
    depth = std::max({depth, inlined_depth(statement.body), inlined_depth(statement.other)});
    for (const Expr* expr : {statement.target, statement.value}) {
      if (expr != nullptr) depth = std::max(depth, expr->inlined_depth);
    }
  }
  return depth + 1;
}

std::vector<const Function*> reachable_functions(const Program& program) {
  Reach reach;
  reach.visit(program.entry);
  reach.visit(program.epilogue);
  return std::move(reach.functions);
}

}  // namespace kernelry::dialect
