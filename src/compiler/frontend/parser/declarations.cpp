// Names, and the declarations of types, constants, variables and shared memory.
#include <algorithm>
#include <cmath>

#include "compiler/frontend/parser/parser.hpp"

namespace kernelry::dialect {

Parser::Parser(Program& program, const KernelSource& source, const Specialization& specialization,
               const TilePlan& tile_plan)
    : program_(program),
      source_(source),
      specialization_(specialization),
      tile_plan_(tile_plan),
      build_(program,
             specialization.dtype == DType::f64 || specialization.dtype == DType::c64 ? ScalarType::f64
                                                                                      : ScalarType::f32,
             [this](std::string_view name, Operands arguments, const Location& where) {
               return call_library(name, std::move(arguments), where);
             }) {
  auto& symbols = library_.symbols;
  for (const Type& type : program.types.all()) symbols[type.name].type = &type;
  symbols["int"] = symbols["i32"];
  symbols["uint"] = symbols["u32"];
  symbols["float"] = symbols["f32"];
  symbols["double"] = symbols["f64"];
  symbols["T"].type = program.types.of(specialization.dtype);
  symbols["real"].type = symbols["T"].type->widened();
  symbols["vec"].generic =
      &templates_.emplace_back(Template{{{{.text = "V"}}, {{.text = "N"}, type_of(ScalarType::i32)}}});
  symbols["INFINITY"].value = build_.constant(type_of(ScalarType::f64), to_bits<double>(INFINITY), {}, true);
  symbols["NAN"].value = build_.constant(type_of(ScalarType::f64), to_bits<double>(NAN), {}, true);

  const auto launch_value = [&](std::string name, const Type* type) {
    Variable* variable = add_variable({.text = program.texts.emplace_back(std::move(name))}, type, true);
    symbols[variable->name].value = build_.reference(variable, {});
    return variable;
  };
  program.launch.status = &program.memories.emplace_back(Memory{"kr_status", type_of(ScalarType::u32)});
  symbols["kr_status"].value = refer_to(program.launch.status, {});
  program.launch.tag = launch_value("kr_tag", type_of(ScalarType::u32));
  for (int axis = 0; axis < 3; ++axis) {
    program.launch.first_group[axis] =
        launch_value(formatted("kr_first_group_{}", axis), program.types.index());
    program.launch.group_count[axis] =
        launch_value(formatted("kr_group_count_{}", axis), program.types.index());
  }
}

const Token& Parser::parse_name() {
  static constexpr std::string_view keywords[] = {
      "auto",   "break",  "case",   "const", "constexpr", "continue", "do",
      "else",   "false",  "for",    "goto",  "if",        "return",   "sizeof",
      "static", "struct", "switch", "true",  "typedef",   "typeof",   "while"};
  const Token& token = cursor().next();
  if (!token.is_identifier() ||
      std::find(std::begin(keywords), std::end(keywords), token.text) != std::end(keywords)) {
    reject(token.where, "expected a name, but found {}", token);
  }
  return token;
}

void Scope::declare(const Token& name, Symbol symbol) {
  const auto [slot, is_new] = symbols.emplace(name.text, symbol);
  // `typedef struct S { ... } S;` names one type twice.
  if (!is_new && (symbol.type == nullptr || symbol.type != slot->second.type)) {
    reject(name.where, "{} is already declared here", name);
  }
}

Variable* Parser::add_variable(const Token& name, const Type* type, bool is_const) {
  return &program_.variables.emplace_back(
      Variable{.name = name.text, .type = type, .is_const = is_const, .owner = state_.function});
}

const Expr* Parser::refer_to(const Memory* memory, const Location& where) {
  return build_.add({.kind = Expr::Kind::memory,
                     .type = program_.types.none(),
                     .where = where,
                     .memory = memory,
                     .is_read_only = memory->access == Access::in});
}

bool Parser::at_declaration() {
  const Token& token = cursor().peek();
  return token.is("const") || token.is("constexpr") || token.is("typedef") || token.is("static_assert") ||
         (token.is("shared") && at_type(1)) || at_type();
}

/// Leaves the semicolon.
void Parser::parse_declaration(Block& block) {
  if (cursor().accept("static_assert")) return parse_static_assert();
  if (cursor().accept("shared")) {
    const Symbol* type = state_.scope->find(cursor().peek().text);
    const bool is_tile =
        type != nullptr && type->generic != nullptr && type->generic->role == Type::Role::tile;
    return is_tile ? parse_shared_tiles(block) : parse_shared();
  }
  if (cursor().accept("typedef")) {
    const Type* type = parse_type();
    const Token& name = parse_name();
    const Lengths lengths = parse_lengths();
    return declare(
        name, {.type = type != nullptr && lengths.empty() ? type : value_type(type, lengths, name.where)});
  }
  const bool is_const = cursor().accept("const") || cursor().accept("constexpr");
  const bool is_definition = cursor().peek().is("struct") || cursor().peek().is("enum");
  const Type* type = parse_type();
  if (is_definition && cursor().peek().is(";")) return;
  do {
    parse_variable(type, is_const, block);
  } while (cursor().accept(","));
}

void Parser::parse_shared() {
  const Type* declared = parse_type();
  do {
    const Token& name = parse_name();
    const Type* type = value_type(declared, {}, name.where);
    Lengths lengths = parse_lengths();
    for (; type->is_array(); type = type->element) lengths.push_back(type->length);
    std::int64_t scalars = type->scalars;
    for (const std::int64_t length : lengths) {
      if (length == any_length) reject(name.where, "a shared array needs a length");
      scalars *= length;
      if (scalars > max_shared_scalars)
        reject(name.where, "{} holds more than {} numbers", name, max_shared_scalars);
    }
    if (cursor().peek().is("=")) reject(cursor().here(), "shared memory takes no initializer");
    const Expr* memory =
        refer_to(&program_.memories.emplace_back(Memory{.name = name.text,
                                                        .element = type,
                                                        .is_shared = true,
                                                        .lengths = lengths,
                                                        .in_library = name.where.in_library}),
                 name.where);
    declare(name, {.value = lengths.empty()
                                ? element(memory, build_.integer(0, name.where), type->widened(), name.where)
                                : memory});
  } while (cursor().accept(","));
}

void Parser::parse_variable(const Type* declared, bool is_const, Block& block) {
  const Token& name = parse_name();
  Lengths lengths = parse_lengths();
  const bool has_initializer = cursor().accept("=");
  if (!has_initializer && (is_const || declared == nullptr)) reject(name.where, "{} needs a value", name);

  const Expr* value = nullptr;
  if (declared == nullptr && lengths.empty()) {
    value = parse_expression();
    if (value->kind == Expr::Kind::overloads || value->kind == Expr::Kind::memory)
      return declare(name, {.value = value});
    value = build_.settle(value);
    declared = value->type;
  } else if (!lengths.empty() && lengths[0] == any_length && has_initializer) {
    // The items give the length.
    const Type* item = value_type(declared, {lengths.begin() + 1, lengths.end()}, name.where);
    const Operands items = parse_items([&](std::size_t) { return item; });
    lengths[0] = items.empty() ? any_length : std::ssize(items);
    value = build_.construct(value_type(declared, lengths, name.where), items, name.where);
  }
  const Type* type = value_type(declared, lengths, name.where);
  if (value == nullptr) value = has_initializer ? parse_initializer(type) : build_.zero(type, name.where);

  if (is_const && is_known(value)) return declare(name, {.value = value});
  if (state_.function == nullptr)
    reject(name.where, "outside a function, {} must be a constant or shared", name);
  const Expr* variable = build_.reference(add_variable(name, type, is_const), name.where);
  block.push_back({Statement::Kind::declare, variable, value});
  declare(name, {.value = variable});
}

const Expr* Parser::parse_initializer(const Type* type) {
  const Location where = cursor().here();
  if (!cursor().peek().is("{") || !type->is_aggregate()) return build_.convert(parse_expression(), type);
  const Operands items = parse_items([&](std::size_t i) {
    if (std::cmp_equal(i, type->part_count())) reject(cursor().here(), "{} has only {} parts", type, i);
    return type->part(static_cast<std::int64_t>(i));
  });
  return build_.construct(type, items, where);
}

Operands Parser::parse_items(const std::function<const Type*(std::size_t)>& type_of_item) {
  const Nesting nesting(depth_, cursor().here());
  cursor().expect("{");
  // As in C, {0} clears any aggregate.
  if (cursor().peek().is("0") && cursor().peek(1).is("}") && type_of_item(0)->is_aggregate()) cursor().next();
  Operands items;
  while (!cursor().accept("}")) {
    items.push_back(parse_initializer(type_of_item(items.size())));
    if (!cursor().peek().is("}")) cursor().expect(",");
  }
  return items;
}

void Parser::parse_static_assert() {
  cursor().expect("(");
  const Expr* test = build_.condition(parse_expression());
  std::string_view message = "this static_assert fails";
  if (cursor().accept(",")) {
    const Token& text = cursor().next();
    if (text.kind != Token::Kind::string) reject(text.where, "expected a message, but found {}", text);
    message = text.text.substr(1, text.text.size() - 2);
  }
  cursor().expect(")");
  if (build_.constant_integer(test, "a static_assert's condition") == 0) reject(test->where, "{}", message);
}

}  // namespace kernelry::dialect
