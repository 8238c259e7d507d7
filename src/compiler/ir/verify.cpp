#include "compiler/ir/verify.hpp"

#include <functional>
#include <stdexcept>
#include <unordered_set>

#include "compiler/ir/control_flow.hpp"

namespace kernelry::dialect {
namespace {

class Verifier {
public:
  Verifier(const Program& program, const Function& function, std::string_view stage)
      : program_(program), function_(function), stage_(stage) {}

  void run() {
    require(!function_.is_inline || program_.has_lambdas, "an inline function is still called");
    variables_.insert(function_.parameters.begin(), function_.parameters.end());
    const LaunchValues& launch = program_.launch;
    variables_.insert(launch.tag);
    variables_.insert(launch.first_group.begin(), launch.first_group.end());
    variables_.insert(launch.group_count.begin(), launch.group_count.end());
    check(function_.body);
    require(function_.result->is_void() || always_jumps(function_.body), "it can end with no result");
  }

private:
  using Kind = Expr::Kind;
  using Step = Statement::Kind;

  void require(bool holds, std::string_view fault) const {
    if (!holds)
      throw std::logic_error(
          formatted("the IR is broken after {}: in {}, {}", stage_, function_.name, fault));
  }

  static bool is_assignable(const Expr* place, const Expr* value) {
    const Variable* variable = place->root()->variable;
    return place->is_place() && same(place->type, value->type) &&
           (variable == nullptr || variable->is_assigned);
  }

  static bool is_sound_call(const Expr& call) {
    if (call.function == nullptr || call.function->parameters.size() != call.operands.size()) return false;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      const Expr* argument = call.operands[i];
      if (!same(argument->type, call.function->parameters[i]->type)) return false;
      if (call.writes(i) && argument->root()->kind != Kind::variable) return false;
    }
    return same(call.type, call.function->result);
  }

  static bool is_sound_construct(const Expr& expr) {
    std::int64_t number = 0;
    const auto fits = [&](const Expr* part) { return same(part->type, expr.type->part(number++)); };
    return expr.type->is_aggregate() &&
           (expr.operands.empty() || (std::ssize(expr.operands) == expr.type->part_count() &&
                                      std::ranges::all_of(expr.operands, fits)));
  }

  static bool has_sound_types(const Expr& expr) {
    const std::size_t count = expr.operands.size();
    const Type* type = expr.type;
    const Type* first = count > 0 ? expr.operands.front()->type : nullptr;
    const Type* last = count > 0 ? expr.operands.back()->type : nullptr;
    switch (expr.kind) {
      case Kind::constant: return count == 0 && type->is_scalar();
      case Kind::variable: return count == 0 && expr.variable != nullptr && same(type, expr.variable->type);
      case Kind::element:
        return count == 1 && first->is_integer() && expr.memory != nullptr &&
               same((type->is_array() ? type->element : type)->widened(), expr.memory->element->widened());
      case Kind::part:
        return count == 1 && std::cmp_less(expr.bits, first->part_count()) &&
               same(type, first->part(static_cast<std::int64_t>(expr.bits)));
      case Kind::item:
        return count == 2 && first->is_array() && last->is_integer() && same(type, first->element);
      case Kind::operation:
        return count == (is_unary(expr.op) ? 1U : 2U) && first->is_scalar() && !first->is_narrow() &&
               same(first, last) &&
               (is_comparison(expr.op) ? type->is(ScalarType::boolean) : same(type, first)) &&
               !(needs_integers(expr.op) && type->is_floating());
      case Kind::select:
        return count == 3 && first->is(ScalarType::boolean) && same(type, expr.operands[1]->type) &&
               same(type, last);
      case Kind::convert:
        return count == 1 && first->is_scalar() && type->is_scalar() &&
               (!type->is_narrow() || same(first, type->widened()));
      case Kind::bit_cast:
        return count == 1 && first->is_scalar() && type->is_scalar() && first->size() == type->size();
      case Kind::construct: return is_sound_construct(expr);
      case Kind::call: return is_sound_call(expr);
      case Kind::primitive: return !expr.name.empty();
      case Kind::pack: return count == 1 && first->is_integer() && expr.memory != nullptr;
      case Kind::assembly:
        return expr.bits <= count && std::all_of(expr.operands.begin(), expr.operands.begin() + expr.bits,
                                                 std::mem_fn(&Expr::is_place));
      case Kind::atomic:
        return count >= 2 && expr.memory != nullptr && first->is_integer() && same(type, last);
      case Kind::assignment: return count == 2 && is_assignable(expr.operands[0], expr.operands[1]);
      case Kind::sequence: return count > 1 && same(type, last);
      default: return false;
    }
  }

  void check(const Expr* expr) {
    // Every use of a table shares its parts.
    if (expr == nullptr || (expr->kind == Kind::construct && is_known(expr) && !tables_.insert(expr).second))
      return;
    for (const Expr* operand : expr->operands) {
      check(operand);
      require(expr->has_effects || !operand->has_effects, "an expression hides its operand's effects");
    }
    require(!expr->is_flexible, "a literal has no type");
    if (!has_sound_types(*expr))
      require(false, formatted("the expression at {} has operands that do not fit it", expr->where));
    require(expr->variable == nullptr || function_.is_inline || variables_.contains(expr->variable),
            "a variable is used outside its scope");
  }

  bool is_sound(const Statement& statement) const {
    const Expr* target = statement.target;
    const Expr* value = statement.value;
    switch (statement.kind) {
      case Step::block: return target == nullptr || (program_.has_labels && target->kind == Kind::variable);
      case Step::declare:
        return target && value && target->kind == Kind::variable && same(target->type, value->type);
      case Step::assign: return target && value && is_assignable(target, value);
      case Step::evaluate: return value != nullptr;
      case Step::break_loop:
      case Step::continue_loop: return loops_ > 0;
      case Step::leave: return target && std::ranges::count(labels_, target->variable) == 1;
      case Step::return_value:
        return value ? same(value->type, function_.result) : function_.result->is_void();
      default: return value && value->type->is(ScalarType::boolean);
    }
  }

  void check(const Statement& statement) {
    require(is_sound(statement), "a statement has parts that do not fit it, or jumps to nowhere");
    check(statement.value);
    if (statement.kind == Step::declare) {
      require(variables_.insert(statement.target->variable).second, "a variable is declared twice");
    }
    check(statement.target);
    const auto is_simple = [](const Statement& step) {
      return step.kind == Step::assign || step.kind == Step::evaluate;
    };
    require(!statement.is_loop() || std::ranges::all_of(statement.other, is_simple),
            "a loop's step is not simple");
    labels_.push_back(statement.kind == Step::block && statement.target ? statement.target->variable
                                                                        : nullptr);
    loops_ += statement.is_loop();
    check(statement.body);
    loops_ -= statement.is_loop();
    labels_.pop_back();
    check(statement.other);
  }

  void check(const Block& block) {
    for (const Statement& statement : block) check(statement);
    for (const Statement& statement : block) {
      if (statement.kind == Step::declare) variables_.erase(statement.target->variable);
    }
  }

  const Program& program_;
  const Function& function_;
  std::string_view stage_;
  std::unordered_set<const Variable*> variables_;
  std::unordered_set<const Expr*> tables_;
  std::vector<const Variable*> labels_;
  int loops_ = 0;
};

}  // namespace

void verify(const Program& program, std::string_view stage) {
  for (const Function* function : reachable_functions(program)) Verifier(program, *function, stage).run();
}

}  // namespace kernelry::dialect
