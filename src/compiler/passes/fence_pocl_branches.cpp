#include <unordered_map>

#include "compiler/ir/control_flow.hpp"
#include "compiler/ir/make.hpp"
#include "compiler/passes/passes.hpp"

namespace kernelry::dialect {
namespace {

class Fencer {
public:
  explicit Fencer(Program& program) : program_(program), make_(program) {}

  void run() {
    for (Function& function : program_.functions) add_fences(function.body);
  }

private:
  /// Each has a number of its own, so that the compiler does not take two for the same.
  Statement fence() {
    const Expr* call = make_.primitive("kr_fence_for_pocl", program_.types.none(),
                                       {make_.constant(ScalarType::i32, ++fences_)});
    return {.kind = Statement::Kind::evaluate, .value = call};
  }

  bool has_barrier(const Function* function) {
    if (const auto known = known_.find(function); known != known_.end()) return known->second;
    bool found = false;
    for_each_statement(function->body,
                       [&](const Statement& each) { found = found || head_has_barrier(each); });
    return known_[function] = found;
  }

  bool has_barrier(const Expr* expr) {
    if (expr == nullptr) return false;
    if (expr->is_barrier() || (expr->function != nullptr && has_barrier(expr->function))) return true;
    if (expr->operands.empty()) return false;
    if (const auto known = known_.find(expr); known != known_.end()) return known->second;
    const bool found =
        std::ranges::any_of(expr->operands, [&](const Expr* each) { return has_barrier(each); });
    return known_[expr] = found;
  }

  bool head_has_barrier(const Statement& statement) {
    return has_barrier(statement.target) || has_barrier(statement.value);
  }

  void enclose(Block& side) {
    if (!may_skip_end(side)) side.push_back(fence());
    side.insert(side.begin(), fence());
  }

  /// Tells whether the block has a barrier.
  bool add_fences(Block& block) {
    bool found = false;
    for (Statement& statement : std::exchange(block, {})) {
      const bool in_head = head_has_barrier(statement);
      const bool in_body = add_fences(statement.body);
      const bool is_inside = add_fences(statement.other) || in_body;
      found |= in_head || is_inside;
      const bool is_branch = statement.kind == Statement::Kind::branch;
      if (is_branch && is_inside) {
        enclose(statement.body);
        if (!statement.other.empty()) enclose(statement.other);
      }
      // PoCL puts barriers around each loop that all threads run alike, and takes minutes over a tile's many.
      if (program_.matrix_unit && statement.is_loop() && !in_head && !is_inside &&
          !statement.value->is_constant())
        statement.value = make_.primitive("kr_varying_for_pocl", statement.value->type, {statement.value});
      const bool steers = is_branch ? is_inside : statement.is_loop() && (in_head || is_inside);
      block.push_back(std::move(statement));
      if (steers && !may_skip_end(block.back())) block.push_back(fence());
    }
    return found;
  }

  Program& program_;
  Maker make_;
  std::unordered_map<const void*, bool> known_;
  Bits fences_ = 0;
};

}  // namespace

void fence_pocl_branches(Program& program) { Fencer(program).run(); }

}  // namespace kernelry::dialect
