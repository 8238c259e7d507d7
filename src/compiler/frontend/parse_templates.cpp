// A generic struct's body is skipped where it is declared, and parsed anew for each list of arguments.
#include "compiler/frontend/parser.hpp"

namespace kernelry::dialect {

void Parser::parse_template() {
  Template generic{.scope = state_.scope};
  cursor().expect("<");
  do {
    const Location where = cursor().here();
    const bool is_type = cursor().accept("typename") || cursor().accept("class");
    const Type* type = is_type ? nullptr : value_type(parse_type(), {}, where);
    if (!is_type && (!type->is_scalar() || type->is_floating()))
      reject(where, "a template's parameter is a 'typename', an integer, a bool or an enum");
    generic.parameters.push_back({.name = parse_name(), .type = type});
  } while (cursor().accept(","));
  cursor().expect(">");
  if (!cursor().accept("struct"))
    reject(cursor().here(), "only a struct is a template: a helper takes 'auto' and 'constexpr' parameters");
  const Token& name = parse_name();
  generic.body = cursor();
  cursor().skip_group("{", "}");
  declare(name, {.generic = &templates_.emplace_back(std::move(generic))});
}

std::vector<Symbol> Parser::parse_template_arguments(const Token& name, const Template& generic) {
  const auto require = [&](bool holds) {
    if (holds) return;
    const auto spelled = [](const DeclaredParameter& each) {
      return formatted("{} {}", each.type ? each.type->name : "typename", each.name.text);
    };
    reject(cursor().here(), "{} takes the arguments <{}>", name, joined(generic.parameters, ", ", spelled));
  };
  std::vector<Symbol> arguments;
  for (const DeclaredParameter& parameter : generic.parameters) {
    require(cursor().accept(arguments.empty() ? "<" : ","));
    Symbol& argument = arguments.emplace_back();
    if (parameter.type == nullptr) {
      require(at_type() && !cursor().peek().is("auto"));
      argument.type = parse_type();
    } else {
      // It stops at a comparison or a shift, whose symbol could close the list.
      argument.value =
          exactly_as(parse_binary(precedence({.text = "+"})), parameter.type, "a template's argument");
    }
  }
  require(cursor().accept_closing_angle());
  return arguments;
}

const Type* Parser::parse_instance(const Token& name, const Template& generic) {
  const std::vector<Symbol> arguments = parse_template_arguments(name, generic);
  if (!generic.body) return vector_type(arguments[0].type, arguments[1].value);
  std::vector<std::uint64_t> key{reinterpret_cast<std::uintptr_t>(&generic)};
  for (const auto& argument : arguments)
    key.push_back(argument.type ? reinterpret_cast<std::uintptr_t>(argument.type) : argument.value->bits);
  if (const auto known = struct_instances_.find(key); known != struct_instances_.end()) return known->second;

  const auto spelled = [&](const Symbol& argument) {
    constexpr std::size_t longest = 64;
    if (argument.type == nullptr) return std::to_string(build_.constant_integer(argument.value, name.text));
    return argument.type->name.size() > longest ? "..." : argument.type->name;
  };
  const std::string full_name = formatted("{}<{}>", name.text, joined(arguments, ", ", spelled));
  Scope scope{generic.scope};
  State caller = std::exchange(state_, {*generic.body, &scope});
  for (std::size_t i = 0; i < arguments.size(); ++i) declare(generic.parameters[i].name, arguments[i]);
  const Type* type = nullptr;
  try {
    type = parse_members(full_name, cursor().here());
  } catch (Rejection& rejection) {
    rejection.message += formatted("\n{}: note: in this use of {}", name.where, name);
    throw;
  }
  count_tokens(*generic.body);
  state_ = std::move(caller);
  return struct_instances_[key] = type;
}

const Type* Parser::vector_type(const Type* item, const Expr* length) {
  const Type* type = value_type(item, {}, length->where);
  const std::int64_t count = build_.constant_integer(length, "a vector's length");
  if (!type->is_scalar() || count < 1 || count > max_vector_length)
    reject(length->where, "a vector has 1 to {} scalars, not {} of {}", max_vector_length, count, type);
  return program_.types.array(type, count);
}

}  // namespace kernelry::dialect
