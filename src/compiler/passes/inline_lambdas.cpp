#include <unordered_map>

#include "compiler/ir/limits.hpp"
#include "compiler/ir/make.hpp"
#include "compiler/passes/passes.hpp"

namespace kernelry::dialect {
namespace {

bool calls_inline(const Expr* expr) { return expr != nullptr && expr->calls_inline; }
bool calls_inline(const Statement& statement) {
  return calls_inline(statement.target) || calls_inline(statement.value);
}

/// Each method adds to `out` the statements that must run before the expression that it gives.
class Inliner {
public:
  explicit Inliner(Program& program) : program_(program), make_(program) {}

  Block rewrite(const Block& statements) {
    Block out;
    rewrite(statements, out);
    return out;
  }

private:
  using Kind = Expr::Kind;
  using Step = Statement::Kind;

  /// The call whose body is being copied.
  struct Frame {
    const Expr* result = nullptr;
    /// Null unless the callee may return before its end.
    const Expr* label = nullptr;
    /// The innermost call in the user's code.
    Location where;
  };

  void count_visit() {
    if (++visits_ > max_visits || program_.expressions.size() > first_part_ + max_tokens)
      reject(frame_.where, "with its lambdas inlined, the kernel has more than {} parts", max_tokens);
  }

  const Expr* declare(Variable variable, const Expr* value, Block& out) {
    variable.access = Access::in;
    out.push_back({Step::declare, make_.variable(variable), value});
    return out.back().target;
  }

  const Expr* declare_zero(std::string_view name, const Type* type, Block& out) {
    return declare({.name = name, .type = type, .is_assigned = true}, make_.zero(type), out);
  }

  const Expr* hold(const Expr* value, Block& out) {
    const bool is_fixed = is_known(value) || (value->variable != nullptr && !value->variable->is_assigned);
    return is_fixed ? value : declare({"held", value->type}, value, out);
  }

  const Expr* hold_indices(const Expr* place, Block& out) {
    if (place->kind == Kind::variable) return place;
    Expr held = *place;
    if (held.kind != Kind::element) held.operands[0] = hold_indices(held.operands[0], out);
    if (held.kind != Kind::part) held.operands.back() = hold(held.operands.back(), out);
    return make_.add(std::move(held));
  }

  const Expr* rewrite(const Expr* expr, Block& out) {
    if (expr == nullptr || (calls_ == 0 && !expr->calls_inline)) return expr;
    count_visit();
    if (expr->kind == Kind::variable) {
      const auto found = places_.find(expr->variable);
      return found == places_.end() ? expr : found->second;
    }
    const Operands& operands = expr->operands;
    if (expr->function != nullptr && expr->function->is_inline) return inline_call(*expr, out);
    if (expr->kind == Kind::select && (operands[1]->calls_inline || operands[2]->calls_inline))
      return select_by_branch(*expr, out);

    Expr result = *expr;
    // An operand that comes before an inlined call must still be evaluated before it.
    const auto is_inlined = [](const Expr* operand) { return operand->calls_inline; };
    const std::size_t through_last =
        operands.rend() - std::find_if(operands.rbegin(), operands.rend(), is_inlined);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Expr*& operand = result.operands[i] = rewrite(operands[i], out);
      if (!expr->has_effects || i + 1 >= through_last) continue;
      operand = expr->writes(i) || expr->is_place() ? hold_indices(operand, out) : hold(operand, out);
    }
    // A fault in the library's code is reported at the user's call, which is about to vanish.
    const bool moves = expr->where.in_library && calls_ > 0;
    if (moves) result.where = frame_.where;
    const bool can_fault = expr->is_barrier() || expr->memory != nullptr || expr->function != nullptr;
    return result.operands == operands && !(moves && can_fault) ? expr : make_.add(std::move(result));
  }

  const Expr* select_by_branch(const Expr& select, Block& out) {
    Statement branch{.kind = Step::branch, .value = rewrite(select.operands[0], out)};
    const Expr* chosen = declare_zero("chosen", select.type, out);
    enter();
    branch.body.push_back({Step::assign, chosen, rewrite(select.operands[1], branch.body)});
    branch.other.push_back({Step::assign, chosen, rewrite(select.operands[2], branch.other)});
    --depth_;
    out.push_back(std::move(branch));
    return chosen;
  }

  /// What stands for a parameter: the argument itself, unless a copy could differ from it.
  const Expr* bind(const Expr& call, std::size_t i, Block& out) {
    const Variable& parameter = *call.function->parameters[i];
    const Expr* argument = rewrite(call.operands[i], out);
    const Variable* root = argument->root()->variable;
    const bool stays_equal =
        root != nullptr && !parameter.is_assigned && !(root->is_assigned && call.has_effects);
    return call.writes(i) || stays_equal ? hold_indices(argument, out) : declare(parameter, argument, out);
  }

  /// Gives null for a call with no result.
  const Expr* inline_call(const Expr& call, Block& out) {
    const Function& callee = *call.function;
    Frame frame{.where = call.where.in_library && calls_ > 0 ? frame_.where : call.where};
    if (!callee.result->is_void()) frame.result = declare_zero("result", callee.result, out);
    Block body;
    Operands arguments;
    enter();
    for (std::size_t i = 0; i < call.operands.size(); ++i) arguments.push_back(bind(call, i, body));
    --depth_;
    // Only now, since an argument may call the same function.
    for (std::size_t i = 0; i < arguments.size(); ++i) places_[callee.parameters[i]] = arguments[i];
    if (callee.returns_early) {
      Expr label = *declare_zero("has_returned", program_.types.of(ScalarType::boolean), out);
      label.where = frame.where;
      frame.label = make_.add(std::move(label));
      program_.has_labels = true;
    }
    std::swap(frame, frame_);
    ++calls_;
    rewrite(callee.body, body);
    --calls_;
    std::swap(frame, frame_);
    out.push_back({.kind = Step::block, .target = frame.label, .body = std::move(body)});
    return frame.result;
  }

  void enter() {
    if (++depth_ > max_inlined_depth)
      reject(frame_.where, "with its lambdas inlined, this is more than {} deep", max_inlined_depth);
  }

  void rewrite(const Block& statements, Block& out) {
    enter();
    for (const Statement& statement : statements) rewrite(statement, out);
    --depth_;
  }

  void rewrite(const Statement& statement, Block& out) {
    count_visit();
    if (statement.is_loop()) return rewrite_loop(statement, out);
    const Expr* value = rewrite(statement.value, out);
    if (calls_ > 0 && statement.kind == Step::return_value) return leave(value, out);
    if (calls_ > 0 && statement.kind == Step::declare) {
      places_[statement.target->variable] = declare(*statement.target->variable, value, out);
      return;
    }
    if (statement.kind == Step::evaluate && (value == nullptr || value->kind == Kind::variable)) return;
    if (calls_inline(statement.target)) value = hold(value, out);
    const Expr* target = rewrite(statement.target, out);
    out.push_back({statement.kind, target, value, rewrite(statement.body), rewrite(statement.other)});
  }

  void leave(const Expr* value, Block& out) {
    if (value != nullptr) out.push_back({Step::assign, frame_.result, value});
    if (frame_.label != nullptr) out.push_back({Step::leave, frame_.label});
  }

  void rewrite_loop(const Statement& loop, Block& out) {
    Statement result{.kind = loop.kind, .unroll = loop.unroll};
    const auto is_inlined = [](const Statement& step) { return calls_inline(step); };
    if (!calls_inline(loop) && std::none_of(loop.other.begin(), loop.other.end(), is_inlined)) {
      result.value = rewrite(loop.value, out);
      result.other = rewrite(loop.other);
    } else {
      // A loop's head holds no statements, so its step and its test move to the top of the body.
      const Expr* is_repeat = declare_zero("is_repeat", loop.value->type, out);
      result = {.kind = Step::loop, .value = make_.boolean(true)};
      result.other.push_back({Step::assign, is_repeat, result.value});
      result.body.push_back({.kind = Step::branch, .value = is_repeat, .body = rewrite(loop.other)});
      Block& before_body = loop.kind == Step::do_loop ? result.body[0].body : result.body;
      before_body.push_back(break_if(make_.negation(rewrite(loop.value, before_body))));
    }
    rewrite(loop.body, result.body);
    out.push_back(std::move(result));
  }

  Program& program_;
  Maker make_;
  std::size_t first_part_ = program_.expressions.size();
  /// What each parameter and variable of an inlined function has become. No function is active twice.
  std::unordered_map<const Variable*, const Expr*> places_;
  Frame frame_;
  int calls_ = 0;
  int depth_ = 0;
  std::size_t visits_ = 0;
};

}  // namespace

void inline_lambdas(Program& program) {
  if (!std::exchange(program.has_lambdas, false)) return;
  Inliner inliner(program);
  for (Function& function : program.functions) {
    if (!function.is_inline) function.body = inliner.rewrite(function.body);
  }
  for (Function& function : program.functions) {
    if (function.is_inline) function.body.clear();
  }
}

}  // namespace kernelry::dialect
