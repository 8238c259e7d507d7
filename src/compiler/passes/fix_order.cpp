#include "compiler/ir/make.hpp"
#include "compiler/passes/passes.hpp"

namespace kernelry::dialect {
namespace {

using Kind = Expr::Kind;
using Steps = std::vector<const Expr*>;

/// From the variable to the part of it.
Steps path_to(const Expr* place) {
  Steps path = place == place->root() ? Steps() : path_to(place->operands[0]);
  path.push_back(place);
  return path;
}

bool may_overlap(const Expr* a, const Expr* b) {
  const Steps first = path_to(a);
  const Steps second = path_to(b);
  for (std::size_t i = 1; i < std::min(first.size(), second.size()); ++i) {
    if (first[i]->kind == Kind::part && second[i]->kind == Kind::part && first[i]->bits != second[i]->bits)
      return false;
  }
  return first[0]->variable == second[0]->variable;
}

/// The operands that the call writes, and that could be partly the same as another such.
std::vector<std::size_t> overlapping(const Expr& expr) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    for (std::size_t j = 0; expr.writes(i) && j < expr.operands.size(); ++j) {
      if (i == j || !expr.writes(j) || !may_overlap(expr.operands[i], expr.operands[j])) continue;
      found.push_back(i);
      break;
    }
  }
  return found;
}

bool order_shows(const Steps& operands) {
  return std::any_of(operands.begin(), operands.end(), [](const Expr* each) { return each->has_effects; }) &&
         std::count_if(operands.begin(), operands.end(), [](const Expr* each) { return !is_known(each); }) >
             1;
}

class Sequencer {
public:
  Sequencer(Program& program, Function& function) : program_(program), function_(function) {}

  void run() {
    order(function_.body);
    function_.body.insert(function_.body.begin(), declarations_.begin(), declarations_.end());
  }

private:
  const Expr* assignment(const Expr* place, const Expr* value) {
    return make_.add({.kind = Kind::assignment, .type = program_.types.none(), .operands = {place, value}});
  }
  const Expr* sequence(Steps steps) {
    const Expr* last = steps.back();
    if (steps.size() == 1) return last;
    return make_.add({Kind::sequence, last->type, last->where, std::move(steps)});
  }

  /// Adds the step that computes the value, and gives the variable that then holds it.
  const Expr* hold(const Expr* value, Steps& steps) {
    if (is_known(value)) return value;
    const Expr* held =
        make_.variable({.name = "held", .type = value->type, .is_assigned = true, .is_temporary = true});
    declarations_.push_back({Statement::Kind::declare, held, make_.zero(value->type)});
    steps.push_back(assignment(held, value));
    return held;
  }

  /// The same for a place, of which only the indices are computed.
  const Expr* hold_indices(const Expr* place, Steps& steps) {
    if (place->kind == Kind::variable) return place;
    Expr held = *place;
    if (held.kind != Kind::element) held.operands[0] = hold_indices(held.operands[0], steps);
    if (held.kind != Kind::part) held.operands.back() = hold(ordered(held.operands.back()), steps);
    return make_.add(std::move(held));
  }

  const Expr* ordered(const Expr* expr) {
    if (expr == nullptr || !expr->has_effects) return expr;
    Steps steps;
    if (expr->is_place()) {
      const Expr* place = hold_indices(expr, steps);
      steps.push_back(place);
      return sequence(std::move(steps));
    }
    const std::vector<std::size_t> copied = overlapping(*expr);
    const bool is_held = expr->kind != Kind::select && (order_shows(expr->operands) || !copied.empty());
    Expr result = *expr;
    for (std::size_t i = 0; i < result.operands.size(); ++i) {
      const Expr*& operand = result.operands[i];
      if (expr->writes(i)) {
        if (is_held) operand = hold_indices(operand, steps);
      } else {
        operand = is_held ? hold(ordered(operand), steps) : ordered(operand);
      }
    }
    Steps copies_back;
    for (const std::size_t i : copied) {
      const Expr* place = std::exchange(result.operands[i], hold(result.operands[i], steps));
      copies_back.push_back(assignment(place, result.operands[i]));
    }
    const Expr* value = make_.add(std::move(result));
    if (!copied.empty() && !value->type->is_void()) {
      copies_back.push_back(hold(value, steps));
    } else {
      steps.push_back(value);
    }
    steps.insert(steps.end(), copies_back.begin(), copies_back.end());
    return sequence(std::move(steps));
  }

  void order(Block& block) {
    for (Statement& statement : block) {
      const Expr* target = statement.target;
      statement.value = ordered(statement.value);
      if (statement.kind == Statement::Kind::assign && target->kind != Kind::variable &&
          (target->has_effects || statement.value->has_effects)) {
        Steps steps;
        const Expr* value = hold(statement.value, steps);
        const Expr* place = hold_indices(target, steps);
        steps.push_back(assignment(place, value));
        statement = {.kind = Statement::Kind::evaluate, .value = sequence(std::move(steps))};
      }
      order(statement.body);
      order(statement.other);
    }
  }

  Program& program_;
  Function& function_;
  Maker make_{program_};
  Block declarations_;
};

}  // namespace

void fix_order(Program& program) {
  for (Function& function : program.functions) Sequencer(program, function).run();
}

}  // namespace kernelry::dialect
