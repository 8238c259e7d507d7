// A generic struct's body is skipped where it is declared, and parsed anew for each list of arguments.
#include "compiler/frontend/parser/parser.hpp"

namespace kernelry::dialect {

namespace {

Type::Role role_of(const Token& name) {
  constexpr std::array<std::string_view, 4> names{"view", "tile", "shared_tile", "kr_stage"};
  const auto found = std::ranges::find(names, name.text);
  if (!name.where.in_library || found == names.end()) return Type::Role::plain;
  return static_cast<Type::Role>(found - names.begin() + 1);
}

}  // namespace

void Parser::parse_template() {
  Template generic{.scope = state_.scope};
  cursor().expect("<");
  do {
    const Location where = cursor().here();
    if (cursor().accept("auto")) {
      generic.parameters.push_back({.name = parse_name(), .lengths = {any_length}});
      continue;
    }
    const bool is_type = cursor().accept("typename") || cursor().accept("class");
    const Type* type = is_type ? nullptr : value_type(parse_type(), {}, where);
    if (!is_type && (!type->is_scalar() || type->is_floating()))
      reject(where,
             "a template's parameter is a 'typename', an integer, a bool, an enum or an 'auto' buffer");
    generic.parameters.push_back({.name = parse_name(), .type = type});
  } while (cursor().accept(","));
  cursor().expect(">");
  generic.is_alias = cursor().accept("using");
  if (!generic.is_alias && !cursor().accept("struct"))
    reject(cursor().here(), "only a struct is a template: a helper takes 'auto' and 'constexpr' parameters");
  const Token& name = parse_name();
  generic.role = role_of(name);
  if (generic.is_alias) cursor().expect("=");
  generic.body = cursor();
  if (generic.is_alias) {
    skip_statement();
  } else {
    cursor().skip_group("{", "}");
  }
  declare(name, {.generic = &templates_.emplace_back(std::move(generic))});
}

std::vector<Symbol> Parser::parse_template_arguments(const Token& name, const Template& generic) {
  const auto require = [&](bool holds) {
    if (holds) return;
    const auto spelled = [](const DeclaredParameter& each) {
      return formatted("{} {}",
                       each.type              ? each.type->name
                       : each.lengths.empty() ? "typename"
                                              : "buffer",
                       each.name.text);
    };
    reject(cursor().here(), "{} takes the arguments <{}>", name, joined(generic.parameters, ", ", spelled));
  };
  std::vector<Symbol> arguments;
  for (const DeclaredParameter& parameter : generic.parameters) {
    require(cursor().accept(arguments.empty() ? "<" : ","));
    Symbol& argument = arguments.emplace_back();
    if (!parameter.lengths.empty()) {
      argument.value = parse_postfix();
      require(argument.value->kind == Expr::Kind::memory);
    } else if (parameter.type == nullptr) {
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

const Type* Parser::instance(const Token& name, const Template& generic,
                             const std::vector<Symbol>& arguments) {
  if (!generic.body) return vector_type(arguments[0].type, arguments[1].value);
  const auto address = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  std::vector<std::uint64_t> key{address(&generic)};
  for (const Symbol& argument : arguments) {
    const Expr* value = argument.value;
    key.push_back(value == nullptr ? address(argument.type)
                  : value->memory  ? address(value->memory) + value->is_read_only
                                   : value->bits);
  }
  if (const auto known = struct_instances_.find(key); known != struct_instances_.end()) return known->second;

  const auto spelled = [&](const Symbol& argument) {
    constexpr std::size_t longest = 64;
    if (argument.type != nullptr) return argument.type->name.size() > longest ? "..." : argument.type->name;
    if (argument.value->memory != nullptr) return std::string(argument.value->memory->name);
    return std::to_string(build_.constant_integer(argument.value, name.text));
  };
  const std::string full_name = formatted("{}<{}>", name.text, joined(arguments, ", ", spelled));
  Scope scope{generic.scope};
  State caller = std::exchange(state_, {*generic.body, &scope});
  for (std::size_t i = 0; i < arguments.size(); ++i) declare(generic.parameters[i].name, arguments[i]);
  const Type* type = nullptr;
  try {
    const Location where = cursor().here();
    type = generic.is_alias ? value_type(parse_type(), {}, where) : parse_members(full_name, where, &generic);
    if (generic.is_alias) cursor().expect(";");
  } catch (Rejection& rejection) {
    if (rejection.where.in_library) {
      rejection.where = name.where;
    } else {
      rejection.message += formatted("\n{}: note: in this use of {}", name.where, name);
    }
    throw;
  }
  count_tokens(*generic.body);
  state_ = std::move(caller);
  if (!generic.is_alias) static_members_[type].symbols = std::move(scope.symbols);
  return struct_instances_[key] = type;
}

const Type* Parser::library_instance(std::string_view name, const Location& where,
                                     const std::vector<Symbol>& arguments) {
  return instance({Token::Kind::identifier, name, where}, *library_.find(name)->generic, arguments);
}

const Expr* Parser::static_member(const Type* type, const Token& name) {
  const auto members = static_members_.find(type);
  const Symbol* symbol = members == static_members_.end() ? nullptr : members->second.find(name.text);
  if (symbol == nullptr) return nullptr;
  if (symbol->type != nullptr) return build_.zero(value_type(symbol->type, {}, name.where), name.where);
  Expr use = *symbol->value;
  use.where = name.where;
  return build_.add(std::move(use));
}

const Type* Parser::vector_type(const Type* item, const Expr* length) {
  const Type* type = value_type(item, {}, length->where);
  const std::int64_t count = build_.constant_integer(length, "a vector's length");
  if (!type->is_scalar() || count < 1 || count > max_vector_length)
    reject(length->where, "a vector has 1 to {} scalars, not {} of {}", max_vector_length, count, type);
  return program_.types.array(type, count);
}

}  // namespace kernelry::dialect
