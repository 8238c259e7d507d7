#include "compiler/ir/print.hpp"

#include <map>

#include "compiler/ir/control_flow.hpp"
#include "compiler/ir/limits.hpp"

namespace kernelry::dialect {
namespace {

std::string_view spelled(Access access) {
  return access == Access::in ? "in" : access == Access::out ? "out" : "inout";
}

class TextWriter {
public:
  std::string write(const Program& program) {
    for (const auto& parameter : program.parameters) {
      if (const auto* buffer = std::get_if<const Memory*>(&parameter)) name(*buffer);
    }
    for (const Function* function : reachable_functions(program)) write(*function, function == program.entry);
    return memories_ + text_;
  }

private:
  using Kind = Expr::Kind;

  std::string name(const void* object, std::string_view declared) {
    const auto [entry, is_new] = names_.try_emplace(object, declared);
    if (is_new && ++uses_[declared] > 1) entry->second += formatted("#{}", uses_[declared]);
    return entry->second;
  }

  std::string name(const Memory* memory) {
    if (!names_.contains(memory)) {
      const std::string_view kind = memory->is_shared   ? "shared"
                                    : memory->is_absent ? "absent"
                                                        : spelled(memory->access);
      memories_ += formatted("{} {} {}[{}]\n", kind, memory->element, name(memory, memory->name),
                             memory->is_shared ? std::to_string(memory->count()) : "");
    }
    return names_[memory];
  }

  static std::string constant(const Expr& expr) {
    if (expr.type->is(ScalarType::boolean)) return expr.bits != 0 ? "true" : "false";
    return visit_scalar(expr.type->scalar,
                        [&]<class T>(T) { return formatted("{}:{}", from_bits<T>(expr.bits), expr.type); });
  }

  std::string text(const Expr* expr) {
    if (++visits_ > max_visits)
      fail(ErrorCode::compile_failed, "as printed, the kernel has more than {} parts", max_visits);
    std::vector<std::string> parts;
    for (const Expr* operand : expr->operands) parts.push_back(text(operand));
    switch (expr->kind) {
      case Kind::constant: return constant(*expr);
      case Kind::variable: return name(expr->variable, expr->variable->name);
      case Kind::element:
        return formatted("{}[{}{}]", name(expr->memory), parts[0],
                         expr->type->is_array() ? formatted(", {} items", expr->type->length) : "");
      case Kind::part: {
        const Type* whole = expr->operands[0]->type;
        return whole->is_array() ? formatted("{}[{}]", parts[0], expr->bits)
                                 : formatted("{}.{}", parts[0], whole->members[expr->bits].name);
      }
      case Kind::item: return formatted("{}[{}]", parts[0], parts[1]);
      case Kind::operation:
        return is_unary(expr->op) ? formatted("{}{}", expr->op, parts[0])
                                  : formatted("({} {} {})", parts[0], expr->op, parts[1]);
      case Kind::select: return formatted("({} ? {} : {})", parts[0], parts[1], parts[2]);
      case Kind::convert: return formatted("{}({})", expr->type, parts[0]);
      case Kind::bit_cast: return formatted("bit_cast({}, {})", expr->type, parts[0]);
      case Kind::construct: return formatted("{}{{{}}}", expr->type, joined(parts));
      case Kind::call: return formatted("{}({})", name(expr->function, expr->function->name), joined(parts));
      case Kind::atomic:
        return formatted("@atomic_{}({}, {})", expr->name, name(expr->memory), joined(parts));
      case Kind::pack: return formatted("&{}[{}]", name(expr->memory), parts[0]);
      case Kind::assembly: return formatted("@asm(\"{}\"; {})", expr->name, joined(parts));
      case Kind::assignment: return formatted("{} = {}", parts[0], parts[1]);
      case Kind::sequence: return formatted("({})", joined(parts, "; "));
      default: return formatted("@{}({})", expr->name, joined(parts));
    }
  }

  std::string head(const Statement& statement) {
    const std::string target = statement.target != nullptr ? text(statement.target) : "";
    std::string value = statement.value != nullptr ? text(statement.value) : "";
    const std::string_view unroll = statement.unroll ? "unrolled " : "";
    switch (statement.kind) {
      case Statement::Kind::block: return target.empty() ? "block" : "block " + target;
      case Statement::Kind::declare: return formatted("{} {} = {}", statement.target->type, target, value);
      case Statement::Kind::assign: return formatted("{} = {}", target, value);
      case Statement::Kind::branch: return "if " + value;
      case Statement::Kind::loop: return formatted("{}while {}", unroll, value);
      case Statement::Kind::do_loop: return formatted("{}do while {}", unroll, value);
      case Statement::Kind::break_loop: return "break";
      case Statement::Kind::continue_loop: return "continue";
      case Statement::Kind::leave: return "leave " + target;
      case Statement::Kind::return_value: return value.empty() ? "return" : "return " + value;
      default: return value;
    }
  }

  void write(const Block& block, int indent) {
    for (const Statement& statement : block) {
      text_ += formatted("{:{}}{}\n", "", indent, head(statement));
      write(statement.body, indent + 2);
      if (statement.other.empty()) continue;
      text_ += formatted("{:{}}{}\n", "", indent, statement.is_loop() ? "step" : "else");
      write(statement.other, indent + 2);
    }
  }

  void write(const Function& function, bool is_entry) {
    const auto parameter = [&](const Variable* variable) {
      return formatted("{} {} {}", spelled(variable->access), variable->type, name(variable, variable->name));
    };
    const std::string_view kind = is_entry ? "entry" : function.is_inline ? "inline" : "function";
    text_ += formatted("\n{} {}({}) -> {}\n", kind, name(&function, function.name),
                       joined(function.parameters, ", ", parameter), function.result);
    write(function.body, 2);
  }

  std::map<const void*, std::string> names_;
  std::map<std::string_view, int> uses_;
  std::string memories_;
  std::string text_;
  std::size_t visits_ = 0;
};

}  // namespace

std::string to_text(const Program& program) { return TextWriter().write(program); }

}  // namespace kernelry::dialect
