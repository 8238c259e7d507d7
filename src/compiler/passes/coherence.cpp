#include "compiler/passes/coherence.hpp"

#include "compiler/ir/limits.hpp"

namespace kernelry::dialect {
namespace {

using Buffers = std::set<const Memory*>;

void add(Buffers& to, const Buffers& more) { to.insert(more.begin(), more.end()); }

/// What some code may do with buffers.
struct Traffic {
  bool has_barrier = false;
  Buffers written;
  Buffers used;
  Buffers written_before_barrier;
  Buffers used_after_barrier;
};

class Analysis {
public:
  explicit Analysis(const Linkage& linkage) {
    for (const Function* function : linkage.functions) follow(functions_[function], function->body);
  }

  Buffers found;

private:
  void note_meetings(const Buffers& written, const Buffers& used) {
    for (const Memory* first : written) {
      for (const Memory* second : used) {
        if (first->element == second->element) found.insert({first, second});
      }
    }
  }

  /// Each `follow` adds to the traffic so far what comes after it.
  void follow(Traffic& so_far, const Traffic& next) {
    note_meetings(so_far.written_before_barrier, next.used);
    note_meetings(so_far.written, next.used_after_barrier);
    add(so_far.written_before_barrier, next.written_before_barrier);
    if (next.has_barrier) add(so_far.written_before_barrier, so_far.written);
    add(so_far.used_after_barrier, so_far.has_barrier ? next.used : next.used_after_barrier);
    add(so_far.written, next.written);
    add(so_far.used, next.used);
    so_far.has_barrier |= next.has_barrier;
  }

  void follow(Traffic& so_far, const Expr* expr, bool is_written = false) {
    if (expr == nullptr) return;
    if (++visits_ > max_visits)
      fail(ErrorCode::compile_failed, "as printed, the kernel has more than {} parts", max_visits);
    if (expr->kind == Expr::Kind::assignment) {
      follow(so_far, expr->operands[1]);
      return follow(so_far, expr->operands[0], true);
    }
    for (const Expr* operand : expr->operands) follow(so_far, operand);
    if (expr->function != nullptr) follow(so_far, functions_.at(expr->function));
    if (expr->name == "kr_barrier") follow(so_far, Traffic{.has_barrier = true});
    if (expr->memory == nullptr || expr->memory->is_shared) return;
    const Buffers buffer{expr->memory};
    follow(so_far,
           {.written = is_written || expr->kind == Expr::Kind::atomic ? buffer : Buffers(), .used = buffer});
  }

  void follow(Traffic& so_far, const Block& block) {
    for (const Statement& statement : block) {
      Traffic own;
      follow(own, statement.value);
      follow(own, statement.target, true);
      follow(own, statement.body);
      follow(own, statement.other);
      follow(so_far, own);
      if (statement.is_loop()) follow(so_far, own);
    }
  }

  std::map<const Function*, Traffic> functions_;
  std::size_t visits_ = 0;
};

}  // namespace

std::set<const Memory*> buffers_shared_across_barriers(const Linkage& linkage) {
  return Analysis(linkage).found;
}

}  // namespace kernelry::dialect
