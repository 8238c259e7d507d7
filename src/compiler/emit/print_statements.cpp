#include "compiler/emit/printer.hpp"

namespace kernelry::dialect {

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

std::string Printer::branch(const Statement& statement, int indent) {
  const std::string test = expression(statement.value);
  std::string text = formatted("if ({}) {}", test, block(statement.body, indent));
  const Block& other = statement.other;
  if (other.empty()) return text;
  // Compilers limit the depth of braces.
  const bool is_chain = other.size() == 1 && other[0].kind == Statement::Kind::branch;
  return text + " else " + (is_chain ? branch(other[0], indent) : block(other, indent));
}

std::string Printer::loop(const Statement& statement, int indent) {
  const std::string_view unroll = statement.unroll ? syntax_.unroll : "";
  const std::string test = expression(statement.value);
  const std::string body = block(statement.body, indent);
  if (statement.kind == Statement::Kind::do_loop) return formatted("{}do {} while ({});", unroll, body, test);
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
