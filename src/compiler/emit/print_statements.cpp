#include "compiler/emit/printer.hpp"

namespace kernelry::dialect {
namespace {

/// Whether a thread may jump past the end of the statement.
bool may_skip_end(const Statement& statement, bool is_in_own_loop = false) {
  using enum Statement::Kind;
  if (statement.kind == break_loop || statement.kind == continue_loop) return !is_in_own_loop;
  const auto skips = [&](const Statement& inner) {
    return may_skip_end(inner, is_in_own_loop || statement.is_loop());
  };
  return statement.kind == return_value || std::any_of(statement.body.begin(), statement.body.end(), skips) ||
         std::any_of(statement.other.begin(), statement.other.end(), skips);
}

bool may_skip_end(const Block& block) {
  return std::any_of(block.begin(), block.end(), [](const Statement& each) { return may_skip_end(each); });
}

/// Whether a thread may do some work in the pass that it leaves in.
bool may_leave_midway(const Statement& loop) {
  const bool is_unrolled = loop.unroll && loop.kind == Statement::Kind::loop && !loop.value->is_constant();
  return loop.value->has_effects || loop.kind == Statement::Kind::do_loop ||
         (!is_unrolled && may_skip_end(loop.body));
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
    case Statement::Kind::branch: return branch(statement, indent);
    case Statement::Kind::loop:
    case Statement::Kind::do_loop: return loop(statement, indent);
    case Statement::Kind::break_loop: return "break;";
    case Statement::Kind::continue_loop: return "continue;";
    case Statement::Kind::return_value:
      return statement.value ? formatted("return {};", expression(statement.value)) : "return;";
    default: return simple_statement(statement) + ";";
  }
}

/// PoCL gives all threads the first one's way at each branch between two barriers, if one of those branches
/// decides which barrier comes next. So such a branch, which is the same for all, gets barriers of its own.
std::string Printer::fence_for_pocl() { return formatted(" kr_fence_for_pocl({});", ++marks_); }

std::string Printer::branch(const Statement& statement, int indent) {
  if (statement.value->is_constant())
    return block(statement.value->bits != 0 ? statement.body : statement.other, indent);
  const std::string test = expression(statement.value);
  const int barriers_before = barriers_;
  std::string first = block(statement.body, indent);
  std::string second = statement.other.empty() ? "" : block(statement.other, indent);
  std::string after;
  if (may_be_pocl(unit_.target) && barriers_ > barriers_before) {
    const auto fence = [&](std::string& text, const Block& side) {
      if (text.empty()) return;
      if (!may_skip_end(side)) text.insert(text.size() - 1, fence_for_pocl());
      text.insert(1, fence_for_pocl());
    };
    fence(first, statement.body);
    fence(second, statement.other);
    if (!may_skip_end(statement)) after = fence_for_pocl();
  }
  return formatted("if ({}) {}{}{}{}", test, first, second.empty() ? "" : " else ", second, after);
}

std::string Printer::loop(const Statement& statement, int indent) {
  const int barriers_before = barriers_;
  const std::string_view unroll = statement.unroll ? syntax_.unroll : "";
  const bool tests_first = statement.kind == Statement::Kind::loop;
  std::string test = expression(statement.value);
  std::string body = block(statement.body, indent);
  if (is_lavapipe(unit_.target) && may_leave_midway(statement)) {
    // Lavapipe goes on computing for a thread that has left a loop, and overwrites what its last pass made,
    // unless the loop has a second way out.
    if (tests_first) body = formatted("{{ if (!{}) break; {} }}", std::exchange(test, "true"), body);
    body.insert(1, formatted(" if (kr_never({}u)) break;", ++marks_));
  }
  const bool is_fenced = may_be_pocl(unit_.target) && barriers_ > barriers_before && !may_skip_end(statement);
  const std::string after = is_fenced ? fence_for_pocl() : "";
  if (!tests_first) return formatted("{}do {} while ({});{}", unroll, body, test, after);
  const auto print_step = [&](const Statement& step) { return simple_statement(step); };
  return formatted("{}for (; {}; {}) {}{}", unroll, test, joined(statement.other, ", ", print_step), body,
                   after);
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
