// Choosing an overload, and specializing it for its arguments.
#include <algorithm>

#include "compiler/frontend/parser/parser.hpp"
#include "compiler/ir/control_flow.hpp"

namespace kernelry::dialect {
namespace {

using Kind = Expr::Kind;

bool is_reference(const DeclaredParameter& parameter) {
  return parameter.access.value_or(Access::in) != Access::in;
}

/// Whether an argument is built into the specialized helper, where others are passed to it.
bool is_bound(const DeclaredParameter& parameter, const Expr* argument, bool binds_constants) {
  return argument->type->is_void() || parameter.is_constexpr || binds_constants;
}

/// Whether it is a math function, and no argument says whether it should work in f32 or f64.
bool takes_type_from_context(const Declaration& declaration, const Operands& arguments) {
  const Token& name = declaration.name;
  return name.where.in_library && !declaration.is_lambda && !name.text.starts_with("kr_") &&
         declaration.result != nullptr && declaration.result->is_floating() &&
         std::all_of(arguments.begin(), arguments.end(), is_open);
}

bool lengths_match(const DeclaredParameter& parameter, const Lengths& actual) {
  if (parameter.type == nullptr && parameter.lengths == Lengths{any_length}) return true;
  return std::equal(
      parameter.lengths.begin(), parameter.lengths.end(), actual.begin(), actual.end(),
      [](std::int64_t wanted, std::int64_t given) { return wanted == any_length || wanted == given; });
}

std::string describe(const Declaration& declaration) {
  return formatted("{}({})", declaration.name.text,
                   joined(declaration.parameters, ", ", [](const DeclaredParameter& p) {
                     const auto bracket = [](std::int64_t length) {
                       return length == any_length ? "[]" : formatted("[{}]", length);
                     };
                     return formatted("{}{}{}", is_reference(p) ? "inout " : "",
                                      p.type ? p.type->name : "auto", joined(p.lengths, "", bracket));
                   }));
}

}  // namespace

/// The cost of passing the argument; nothing if the parameter cannot take it.
std::optional<int> Parser::match(const DeclaredParameter& parameter, const Expr* argument) {
  constexpr int generic = 5;
  if (parameter.type == nullptr && parameter.lengths.empty()) return generic;
  const Type* element = argument->type;
  Lengths lengths;
  if (argument->kind == Kind::memory) {
    element = argument->memory->element;
    lengths = argument->memory->lengths;
    // A buffer has one axis, of no known length.
    if (lengths.empty()) lengths.push_back(argument->memory->is_shared ? 1 : any_length);
  } else if (parameter.lengths.empty() && !is_reference(parameter)) {
    const std::optional<int> cost = build_.conversion_cost(argument, parameter.type);
    // A width of any integer type must not be taken for the helper that an `auto` could be.
    const bool is_count =
        parameter.is_constexpr && parameter.type->is_integer() && argument->type->is_integer();
    return is_count ? std::min(*cost, generic - 1) : cost;
  }
  for (; lengths.size() < parameter.lengths.size() && element->is_array(); element = element->element) {
    lengths.push_back(element->length);
  }
  if (lengths.empty() != parameter.lengths.empty() || !lengths_match(parameter, lengths)) return std::nullopt;
  if (parameter.type == nullptr) return generic;
  return same(element, parameter.type) ? std::optional(0) : std::nullopt;
}

const Declaration& Parser::choose(const Expr* callee, const Operands& arguments, const Location& where) {
  const Declaration* best = nullptr;
  int best_cost = 0;
  for (const Declaration* candidate : callee->overloads) {
    std::optional<int> total =
        candidate->parameters.size() == arguments.size() ? std::optional(0) : std::nullopt;
    for (std::size_t i = 0; total && i < arguments.size(); ++i) {
      const auto cost = match(candidate->parameters[i], arguments[i]);
      total = cost ? std::optional(*total + *cost) : std::nullopt;
    }
    if (total && (best == nullptr || *total < best_cost)) {
      best = candidate;
      best_cost = *total;
    }
  }
  if (best == nullptr) {
    reject(
        where, "'{}' does not take ({}): there is {}", callee->name,
        joined(arguments, ", ", [](const Expr* argument) { return describe(argument); }),
        joined(callee->overloads, ", ", [](const Declaration* candidate) { return describe(*candidate); }));
  }
  return *best;
}

const Expr* Parser::call_library(std::string_view name, Operands arguments, const Location& where) {
  return call(library_.find(name)->value, std::move(arguments), where);
}

const Expr* Parser::call(const Expr* callee, Operands arguments, const Location& where) {
  if (callee->kind != Kind::overloads) reject(where, "{} cannot be called", describe(callee));
  const Declaration& declaration = choose(callee, arguments, where);
  if (takes_type_from_context(declaration, arguments)) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Type* type = declaration.parameters[i].type;
      arguments[i] =
          type->is_floating() ? build_.open_float(arguments[i]) : build_.convert(arguments[i], type);
    }
    return build_.open_call(declaration.name.text, std::move(arguments), where);
  }
  // A helper that is one expression of constants may be a constant itself.
  bool binds_constants = declaration.body && declaration.body->peek(1).is("return");
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const DeclaredParameter& parameter = declaration.parameters[i];
    const Expr*& argument = arguments[i];
    if (argument->kind == Kind::memory) {
      if (is_reference(parameter) && argument->is_read_only) {
        reject(argument->where, "'{}' is 'in', but {} writes to it", argument->memory->name,
               declaration.name);
      }
    } else if (is_reference(parameter)) {
      if (argument->root()->kind != Kind::variable || argument->has_effects) {
        reject(argument->where, "{} writes to {}, so this must be a variable", declaration.name,
               parameter.name);
      }
      mark_written(argument);
    } else if (argument->kind != Kind::overloads) {
      const bool has_type = parameter.type != nullptr && parameter.lengths.empty();
      argument = has_type ? build_.convert(argument, parameter.type) : build_.settle(argument);
    }
    if (parameter.is_constexpr && !argument->is_constant()) {
      reject(argument->where, "the {} of {} must be a constant", parameter.name.text, declaration.name);
    }
    binds_constants &= argument->is_constant();
  }

  Expr result{
      .kind = Kind::primitive, .type = declaration.result, .where = where, .name = declaration.name.text};
  if (declaration.body) {
    try {
      result.function = instantiate(declaration, arguments, binds_constants);
    } catch (Rejection& rejection) {
      if (rejection.where.in_library) {
        rejection.where = where;
      } else if (!where.in_library) {
        rejection.message += formatted("\n{}: note: in this call of {}", where, declaration.name);
      }
      throw;
    }
    const Block& body = result.function->body;
    const Expr* returned =
        body.size() == 1 && body[0].kind == Statement::Kind::return_value ? body[0].value : nullptr;
    if (binds_constants && returned != nullptr && returned->is_constant())
      return build_.constant(returned->type, returned->bits, where);
    result.kind = Kind::call;
    result.type = result.function->result;
    if (Function* caller = state_.function) {
      caller->writes_memory |= result.function->writes_memory;
      caller->writes_captures |= caller->is_inline && result.function->writes_captures;
    }
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_bound(declaration.parameters[i], arguments[i], binds_constants))
      result.operands.push_back(arguments[i]);
  }
  if (declaration.name.is("kr_barrier") && state_.function != nullptr) state_.function->writes_memory = true;
  return build_.add(std::move(result));
}

const Function* Parser::instantiate(const Declaration& declaration, const Operands& arguments,
                                    bool binds_constants) {
  const auto address = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  std::vector<std::uint64_t> key{address(&declaration), binds_constants};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Expr* argument = arguments[i];
    const Type* type = argument->type;
    key.push_back(address(type->is_scalar() && !type->is_distinct() ? type_of(type->scalar) : type));
    // A helper has an instance for each long table, so that each stays a constant.
    if (argument->type->scalars > longest_table_in_code && !is_reference(declaration.parameters[i]))
      key.push_back(argument->operands.empty() ? address(argument->variable)
                                               : address(argument->operands[0]));
    if (!is_bound(declaration.parameters[i], argument, binds_constants)) continue;
    key.insert(key.end(),
               {argument->bits, address(argument->memory), argument->memory && argument->is_read_only});
    for (const Declaration* overload : argument->overloads) key.push_back(address(overload));
  }
  const auto [instance, is_new] = instances_.emplace(std::move(key), nullptr);
  if (is_new) {
    Function& function = program_.functions.emplace_back(Function{declaration.name.text, declaration.result});
    function.is_inline = declaration.is_lambda || std::ranges::any_of(arguments, &Expr::is_lambda);
    program_.has_lambdas |= function.is_inline;
    parse_body(declaration, arguments, binds_constants, function);
    instance->second = &function;
  }
  if (instance->second == nullptr)
    reject(cursor().here(), "{} calls itself, and helpers cannot recurse", declaration.name);
  return instance->second;
}

void Parser::count_tokens(const Cursor& start) {
  tokens_parsed_ += start.remaining() - cursor().remaining();
  if (tokens_parsed_ > max_visits)
    reject(start.here(), "with its helpers specialized, the kernel has more than {} tokens", max_visits);
}

void Parser::parse_body(const Declaration& declaration, const Operands& arguments, bool binds_constants,
                        Function& function) {
  const Nesting nesting(depth_, declaration.name.where);
  Scope scope{declaration.scope};
  State caller = std::exchange(state_, {*declaration.body, &scope, &function});
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const DeclaredParameter& parameter = declaration.parameters[i];
    if (is_bound(parameter, arguments[i], binds_constants)) {
      Expr bound = *arguments[i];
      bound.is_read_only |= parameter.is_const || parameter.access == Access::in;
      declare(parameter.name, {.value = build_.add(std::move(bound))});
      continue;
    }
    Variable* variable = add_variable(parameter.name, arguments[i]->type, parameter.is_const);
    // A view's access is that of its buffer.
    const bool is_view = !parameter.lengths.empty() && variable->type->role == Type::Role::view;
    variable->access = is_view ? Access::in : parameter.access.value_or(Access::in);
    function.parameters.push_back(variable);
    declare(parameter.name, {.value = build_.reference(variable, parameter.name.where)});
  }
  parse_block(function.body);
  count_tokens(*declaration.body);
  function.body.insert(function.body.begin(), state_.temporaries.begin(), state_.temporaries.end());
  function.inlined_depth = inlined_depth(function.body);

  if (function.result == nullptr) function.result = program_.types.none();
  if (!function.result->is_void() && !always_jumps(function.body)) {
    reject(declaration.name.where, "{} can end without returning a value", declaration.name);
  }
  const bool ends_in_return =
      !function.body.empty() && function.body.back().kind == Statement::Kind::return_value;
  function.returns_early = state_.returns > (ends_in_return ? 1 : 0);
  state_ = std::move(caller);
}

}  // namespace kernelry::dialect
