#include "dialect/emit/printer.hpp"

namespace kernelry::dialect {

std::string Printer::block(const Block& statements, int indent) {
  std::string text = "{\n";
  for (const Statement& each : statements) {
    text += formatted("{:{}}{}\n", "", indent + 2, statement(each, indent + 2));
  }
  return text + formatted("{:{}}}}", "", indent);
}

std::string Printer::statement(const Statement& statement, int indent) {
  const std::string_view unroll = statement.unroll ? syntax_.unroll : "";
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
      return formatted(
          "{}for (; {}; {}) {}", unroll, expression(statement.value),
          joined(statement.other, ", ", [&](const Statement& step) { return simple_statement(step); }),
          block(statement.body, indent));
    case Statement::Kind::do_loop:
      return formatted("{}do {} while ({});", unroll, block(statement.body, indent),
                       expression(statement.value));
    case Statement::Kind::break_loop: return "break;";
    case Statement::Kind::continue_loop: return "continue;";
    case Statement::Kind::return_value:
      return statement.value ? formatted("return {};", expression(statement.value)) : "return;";
    default: return simple_statement(statement) + ";";
  }
}

std::string Printer::simple_statement(const Statement& statement) {
  std::string value = expression(statement.value);
  if (statement.kind == Statement::Kind::evaluate) return value;
  if (statement.target->kind == Expr::Kind::element) return store(*statement.target, value);
  return formatted("{} = {}", expression(statement.target), value);
}

}  // namespace kernelry::dialect
