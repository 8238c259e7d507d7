#include "dialect/emit/printer.hpp"

namespace kernelry::dialect {
namespace {

/// A `break` of an inner loop counts too, which does no harm.
bool has_exit(const Block& block) {
  return std::any_of(block.begin(), block.end(), [](const Statement& each) {
    return each.kind == Statement::Kind::break_loop || each.kind == Statement::Kind::return_value ||
           has_exit(each.body) || has_exit(each.other);
  });
}

/// Whether a thread may do some work in the pass that it leaves in.
bool may_leave_midway(const Statement& loop) {
  const bool is_unrolled = loop.unroll && loop.kind == Statement::Kind::loop && !loop.value->is_constant();
  return loop.value->has_effects || loop.kind == Statement::Kind::do_loop ||
         (!is_unrolled && has_exit(loop.body));
}

}  // namespace

std::string Printer::block(const Block& statements, int indent) {
  std::string text = "{\n";
  for (const Statement& each : statements) {
    text += formatted("{:{}}{}\n", "", indent + 2, statement(each, indent + 2));
  }
  return text + formatted("{:{}}}}", "", indent);
}

std::string Printer::statement(const Statement& statement, int indent) {
  switch (statement.kind) {
    case Statement::Kind::block: return block(statement.body, indent);
    case Statement::Kind::declare: {
      const Variable* variable = statement.target->variable;
      return formatted("{} {} = {};", name(variable->type), name(variable), expression(statement.value));
    }
    case Statement::Kind::branch:
      return formatted("if ({}) {}{}", expression(statement.value), block(statement.body, indent),
                       statement.other.empty() ? "" : " else " + block(statement.other, indent));
    case Statement::Kind::loop:
    case Statement::Kind::do_loop: return loop(statement, indent);
    case Statement::Kind::break_loop: return "break;";
    case Statement::Kind::continue_loop: return "continue;";
    case Statement::Kind::return_value:
      return statement.value ? formatted("return {};", expression(statement.value)) : "return;";
    default: return simple_statement(statement) + ";";
  }
}

std::string Printer::loop(const Statement& statement, int indent) {
  const std::string_view unroll = statement.unroll ? syntax_.unroll : "";
  const bool tests_first = statement.kind == Statement::Kind::loop;
  std::string test = expression(statement.value);
  std::string body = block(statement.body, indent);
  if (is_lavapipe(unit_.target) && may_leave_midway(statement)) {
    // Lavapipe goes on computing for a thread that has left a loop, and overwrites what its last pass made,
    // unless the loop has a second way out.
    if (tests_first) body = formatted("{{ if (!{}) break; {} }}", std::exchange(test, "true"), body);
    body.insert(1, formatted(" if (kr_never({}u)) break;", ++guarded_loops_));
  }
  if (!tests_first) return formatted("{}do {} while ({});", unroll, body, test);
  const auto print_step = [&](const Statement& step) { return simple_statement(step); };
  return formatted("{}for (; {}; {}) {}", unroll, test, joined(statement.other, ", ", print_step), body);
}

std::string Printer::simple_statement(const Statement& statement) {
  return statement.kind == Statement::Kind::evaluate ? expression(statement.value)
                                                     : assignment(statement.target, statement.value);
}

std::string Printer::assignment(const Expr* target, const Expr* value) {
  const std::string text = expression(value);
  return target->kind == Expr::Kind::element ? store(*target, text)
                                             : formatted("{} = {}", expression(target), text);
}

}  // namespace kernelry::dialect
