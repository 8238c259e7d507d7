// The file's level: helpers, kernels and their parameters, and the choice of an entry point.
#include <algorithm>

#include "compiler/frontend/advice.hpp"
#include "compiler/frontend/parser/parser.hpp"

namespace kernelry::dialect {
namespace {

bool same_parameters(const Declaration& a, const Declaration& b) {
  return std::equal(a.parameters.begin(), a.parameters.end(), b.parameters.begin(), b.parameters.end(),
                    [](const auto& x, const auto& y) { return x.type == y.type && x.lengths == y.lengths; });
}

/// Whether only a call can tell what its parameters are.
bool is_generic(const Declaration& declaration) {
  return std::any_of(
      declaration.parameters.begin(), declaration.parameters.end(), [](const DeclaredParameter& p) {
        return p.type == nullptr || p.is_constexpr || (!p.lengths.empty() && p.lengths[0] == any_length);
      });
}

}  // namespace

void Parser::parse_library(std::span<const Token> tokens) { parse_file_scope(tokens, library_); }
void Parser::parse_file(std::span<const Token> tokens) { parse_file_scope(tokens, file_); }

void Parser::parse_file_scope(std::span<const Token> tokens, Scope& scope) {
  state_ = {Cursor(tokens), &scope};
  while (!cursor().at_end()) {
    // C's habits mean nothing here, where every helper is private and inlined.
    if (cursor().accept(";") || cursor().accept("static") || cursor().accept("inline")) continue;
    if (cursor().accept("kernel")) {
      cursor().accept("void");
      const Declaration* kernel = parse_function(program_.types.none(), false);
      if (kernel == nullptr) continue;
      auto& names = program_.kernel_names;
      if (std::find(names.begin(), names.end(), kernel->name.text) != names.end()) {
        reject(kernel->name.where, "there is already a kernel {}", kernel->name);
      }
      names.emplace_back(kernel->name.text);
      kernels_.push_back(kernel);
      continue;
    }
    if (cursor().peek(1).is("<") && cursor().accept("template")) {
      parse_template();
      continue;
    }
    const bool is_primitive = &scope == &library_ && cursor().accept("extern");
    const bool is_weak = &scope == &library_ && cursor().accept("weak");
    const Token& first = cursor().peek();
    if (!at_declaration())
      reject(first.where, "expected a kernel or a declaration, but found {}{}", first,
             advice_for(first.text));
    if (at_type() && !first.is("struct") && !(first.is("enum") && scope.find("enum") == nullptr)) {
      const Cursor start = cursor();
      const Type* result = parse_type();
      if (cursor().peek(1).is("(")) {
        if (Declaration* helper = parse_function(result, is_primitive)) {
          helper->is_weak = is_weak;
          add_overload(helper);
        }
        continue;
      }
      cursor() = start;
    }
    Block none;
    parse_declaration(none);
    cursor().expect(";");
  }
}

/// Null for a prototype, which nothing needs: a body is parsed when it is called.
Declaration* Parser::parse_function(const Type* result, bool is_primitive) {
  Declaration declaration{.name = parse_name(), .result = result, .scope = state_.scope};
  if (result != nullptr && !result->is_void()) value_type(result, {}, declaration.name.where);
  cursor().expect("(");
  declaration.parameters = parse_parameters(")");
  if (cursor().accept(";")) {
    if (!is_primitive) return nullptr;
  } else {
    declaration.body = cursor();
    cursor().skip_group("{", "}");
  }
  return &declarations_.emplace_back(std::move(declaration));
}

std::vector<DeclaredParameter> Parser::parse_parameters(std::string_view close) {
  std::vector<DeclaredParameter> parameters;
  if (cursor().peek(1).is(close)) cursor().accept("void");
  while (!cursor().accept(close)) {
    if (!parameters.empty()) cursor().expect(",");
    DeclaredParameter& parameter = parameters.emplace_back();
    if (cursor().accept("in")) {
      parameter.access = Access::in;
    } else if (cursor().accept("out")) {
      parameter.access = Access::out;
    } else if (cursor().accept("inout")) {
      parameter.access = Access::inout;
    }
    const auto accept_optional = [&] { return !at_type() && cursor().accept("optional"); };
    parameter.is_optional = accept_optional();
    parameter.strided = cursor().accept("strided");
    parameter.is_optional |= accept_optional();
    parameter.is_constexpr = cursor().accept("constexpr");
    parameter.is_const = cursor().accept("const");
    parameter.type = parse_type();
    parameter.name = parse_name();
    parameter.lengths = parse_lengths();
  }
  return parameters;
}

/// A user's helper joins the library's of its name, and wins a tie.
void Parser::add_overload(const Declaration* declaration) {
  const Token& name = declaration->name;
  Expr set{
      .kind = Expr::Kind::overloads, .type = program_.types.none(), .where = name.where, .name = name.text};
  const Symbol* known = state_.scope->find(name.text);
  if (known != nullptr && known->value != nullptr && known->value->kind == Expr::Kind::overloads) {
    set.overloads = known->value->overloads;
    if (!name.where.in_library)
      std::erase_if(set.overloads, [](const Declaration* other) { return other->is_weak; });
    state_.scope->symbols.erase(name.text);
  }
  for (const Declaration* other : set.overloads) {
    if (other->scope == declaration->scope && same_parameters(*other, *declaration)) {
      reject(name.where, "{} is already defined with these parameters, at {}", name, other->name.where);
    }
  }
  set.overloads.insert(set.overloads.begin(), declaration);
  declare(name, {.value = build_.add(std::move(set))});
}

/// The source's defines say what an optional or `auto` buffer is given.
Memory* Parser::kernel_buffer(const DeclaredParameter& parameter) {
  const Token& name = parameter.name;
  if (!parameter.access) reject(name.where, "the buffer {} must be 'in', 'out' or 'inout'", name);
  if (source_.language != Language::portable && (parameter.type == nullptr || parameter.is_optional))
    reject(name.where, "only a portable kernel's buffer can be 'auto' or 'optional'");
  const Type* element = parameter.type;
  if (element == nullptr) {
    const auto given = source_.defines.find(dtype_define(name.text));
    const Symbol* symbol =
        library_.find(given == source_.defines.end() ? "T" : std::string_view(given->second));
    if (symbol == nullptr || symbol->type == nullptr)
      reject(name.where, "{} must name a dtype", given->first);
    element = symbol->type;
  }
  if (!element->dtype) reject(name.where, "a buffer holds a dtype, such as f32 or i64, not {}", element);
  return &program_.memories.emplace_back(
      Memory{.name = name.text,
             .element = element,
             .access = *parameter.access,
             .strided = parameter.strided,
             .is_optional = parameter.is_optional,
             .is_absent = parameter.is_optional && source_.defines.contains(absence_define(name.text)),
             .takes_any_dtype = parameter.type == nullptr});
}

/// Makes the buffers and values that a launch passes, and lists them in the program.
Operands Parser::kernel_arguments(const std::vector<DeclaredParameter>& parameters) {
  Operands arguments;
  for (const DeclaredParameter& parameter : parameters) {
    const Token& name = parameter.name;
    if (parameter.lengths.size() > 1 && parameter.lengths.back() == any_length) {
      arguments.push_back(view_parameter(parameter));
      continue;
    }
    if (parameter.lengths != Lengths{any_length}) {
      if (parameter.access.value_or(Access::in) != Access::in || parameter.strided || parameter.is_optional ||
          parameter.is_constexpr) {
        reject(name.where, "a kernel takes {} by value: a buffer is '{}[]'", name, name.text);
      }
      const Type* type = value_type(parameter.type, parameter.lengths, name.where);
      if (type->role != Type::Role::plain) reject(name.where, "a kernel cannot take {}", type);
      for (const Type* scalar : scalars_of(type)) {
        if (!scalar->is_narrow()) continue;
        reject(name.where, "only a buffer passes {} to a kernel: take {}, or 'real' for T", scalar,
               scalar->widened());
      }
      Variable* variable = add_variable(name, type, false);
      program_.parameters.emplace_back(variable);
      arguments.push_back(build_.reference(variable, name.where));
      continue;
    }
    const Memory* buffer = kernel_buffer(parameter);
    program_.parameters.emplace_back(buffer);
    arguments.push_back(refer_to(buffer, name.where));
  }
  return arguments;
}

Operands Parser::typical_arguments(const Declaration& declaration) {
  Operands arguments;
  for (const DeclaredParameter& parameter : declaration.parameters) {
    const Location& where = parameter.name.where;
    arguments.push_back(build_.zero(value_type(parameter.type, parameter.lengths, where), where));
  }
  return arguments;
}

const Declaration& Parser::find_kernel(std::string_view name, const Location& file) {
  const auto& names = program_.kernel_names;
  if (names.empty()) reject(file, "the source has no kernel");
  if (name.empty() && names.size() > 1)
    reject(file, "name an entry point: the kernels are {}", joined(names));
  const auto found = name.empty() ? names.begin() : std::find(names.begin(), names.end(), name);
  if (found == names.end()) reject(file, "there is no kernel '{}': the kernels are {}", name, joined(names));
  return *kernels_[found - names.begin()];
}

void Parser::select_signature(std::string_view name, const Location& file) {
  kernel_arguments(find_kernel(name, file).parameters);
}

void Parser::select_kernel(std::string_view name, const Location& file) {
  const Declaration& kernel = find_kernel(name, file);
  const Operands arguments = kernel_arguments(kernel.parameters);
  std::ranges::copy_if(arguments, std::back_inserter(kernel_buffers_.emplace()),
                       [](const Expr* argument) { return argument->kind == Expr::Kind::memory; });
  program_.entry = instantiate(kernel, arguments, false);
}

std::span<const Token> after_declarations(std::span<const Token> tokens) {
  const auto last =
      std::find_if(tokens.rbegin(), tokens.rend(), [](const Token& token) { return token.is(";"); });
  return {last.base(), tokens.end()};
}

void Parser::select_parameters(std::span<const Token> tokens) {
  const std::span<const Token> parameters = after_declarations(tokens);
  std::vector<Token> declarations(tokens.begin(), parameters.begin());
  declarations.push_back(tokens.back());
  parse_file(declarations);
  state_.cursor = Cursor(parameters);
  kernel_arguments(parse_parameters(tokens.back().text));
}

void Parser::check_helpers(std::string_view file) {
  for (const Declaration& declaration : declarations_) {
    const bool is_kernel = std::find(kernels_.begin(), kernels_.end(), &declaration) != kernels_.end();
    if (declaration.name.where.file == file && declaration.body && !is_kernel && !is_generic(declaration)) {
      instantiate(declaration, typical_arguments(declaration), false);
    }
  }
}

const Function* Parser::library_function(std::string_view name) {
  return instantiate(*library_.find(name)->value->overloads[0], {}, false);
}

}  // namespace kernelry::dialect
