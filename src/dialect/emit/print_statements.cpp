#include "dialect/emit/printer.hpp"

namespace kernelry::dialect {

using Kind = Statement::Kind;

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
    case Kind::block: return block(statement.body, indent);
    case Kind::declare: {
      const Variable* variable = statement.target->variable;
      return formatted("{} {} = {};", name(variable->type), name(variable), expression(statement.value));
    }
    case Kind::branch:
      return formatted("if ({}) {}{}", expression(statement.value), block(statement.body, indent),
                       statement.other.empty() ? "" : " else " + block(statement.other, indent));
    case Kind::loop:
      return formatted(
          "{}for (; {}; {}) {}", unroll, expression(statement.value),
          joined(statement.other, ", ", [&](const Statement& step) { return simple_statement(step); }),
          block(statement.body, indent));
    case Kind::do_loop:
      return formatted("{}do {} while ({});", unroll, block(statement.body, indent),
                       expression(statement.value));
    case Kind::break_loop: return "break;";
    case Kind::continue_loop: return "continue;";
    case Kind::return_value:
      return statement.value ? formatted("return {};", expression(statement.value)) : "return;";
    default: return simple_statement(statement) + ";";
  }
}

std::string Printer::simple_statement(const Statement& statement) {
  std::string value = expression(statement.value);
  if (statement.kind == Kind::evaluate) return value;
  if (statement.target->kind == Expr::Kind::element) return store(*statement.target, value);
  return formatted("{} = {}", expression(statement.target), value);
}

}  // namespace kernelry::dialect
