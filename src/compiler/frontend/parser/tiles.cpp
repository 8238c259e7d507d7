// What compiler/library/tiles needs of the front end.
#include <set>

#include "compiler/frontend/parser/parser.hpp"
#include "compiler/passes/linkage.hpp"

namespace kernelry::dialect {
namespace {

constexpr std::int64_t longest_side = 1024;
constexpr std::int64_t most_stages = 8;

std::string ptx_name(const Type* type) {
  const std::string_view name = type->name;
  if (name.starts_with('i')) return formatted("s{}", name.substr(1));
  return std::string(name.starts_with("f8") ? name.substr(2) : name);
}

}  // namespace

/// `shared tile<V, M, N> name[STAGES]`, where an order may follow N. Each is a variable whose type names an
/// array of its own.
void Parser::parse_shared_tiles(Block& block) {
  const Location where = cursor().next().where;
  if (state_.function == nullptr) reject(where, "a shared tile is declared in a function");
  const auto parse_number = [&](std::string_view what) {
    return build_.constant_integer(parse_binary(precedence({.text = "+"})), what);
  };
  cursor().expect("<");
  const Type* item = value_type(parse_type(), {}, where);
  if (!item->is_floating() && !item->is_integer()) reject(where, "a shared tile holds numbers, not {}", item);
  std::array<std::int64_t, 2> sides{};
  for (std::int64_t& side : sides) {
    cursor().expect(",");
    side = parse_number("a tile's size");
    const int unit = item->size() < 4 ? 16 : 8;
    if (side < unit || side > longest_side || side % unit != 0)
      reject(where, "the sizes of a shared tile of {} are multiples of {}, up to {}, and {} is not", item,
             unit, longest_side, side);
  }
  const bool by_columns =
      cursor().accept(",") && parse_number("a tile's order") == static_cast<int>(Order::column_major);
  cursor().expect(">");

  const auto number = [&](std::int64_t value) {
    return build_.constant(type_of(ScalarType::i32), value, where);
  };
  const Type* stored = tile_plan_.unit != MatrixUnit::Kind::fma ? type_of(ScalarType::u32)
                       : tile_plan_.widens                      ? item->widened()
                                                                : item;
  const std::int64_t stage_size = build_.constant_integer(
      call_library("kr_stage_size",
                   {number(sides[by_columns]), number(sides[!by_columns]), number(item->size())}, where),
      "a stage's size");
  do {
    const Token& name = parse_name();
    const Lengths lengths = parse_lengths();
    const std::int64_t wanted = lengths.empty() ? 1 : lengths[0];
    if (lengths.size() > 1 || wanted < 1 || wanted > most_stages)
      reject(name.where, "a shared tile has 1 to {} stages", most_stages);
    const int stages = std::min(static_cast<int>(wanted), tile_plan_.stages);
    tile_use_.stages = std::max(tile_use_.stages, stages);
    if (stages > 1) tile_use_.stage_bytes += stage_size * stored->size();

    const Memory& memory = program_.memories.emplace_back(Memory{.name = name.text,
                                                                 .element = stored,
                                                                 .is_shared = true,
                                                                 .lengths = {stages * stage_size},
                                                                 .in_library = true});
    const Type* type = library_instance("shared_tile", name.where,
                                        {{.value = refer_to(&memory, name.where)},
                                         {.type = item},
                                         {.value = number(sides[0])},
                                         {.value = number(sides[1])},
                                         {.value = number(by_columns)}});
    const Expr* variable = build_.reference(add_variable(name, type, false), name.where);
    block.push_back({Statement::Kind::declare, variable, build_.zero(type, name.where)});
    declare(name, {.value = variable});
  } while (cursor().accept(","));
}

/// The library checks a user's arguments before it passes them on.
const Expr* Parser::tile_builtin(const Token& name, const Operands& arguments) {
  const Location& where = name.where;
  const Expr* first = arguments[0];
  const auto constant = [&](std::size_t i) { return build_.constant_integer(arguments.at(i), name.text); };
  if (name.is("kr_role")) return build_.integer(static_cast<int>(first->type->role), where);
  if (name.is("kr_arity")) {
    if (first->kind != Expr::Kind::overloads)
      reject(where, "expected a helper or a lambda, but found {}", describe(first));
    return build_.integer(std::ssize(first->overloads[0]->parameters), where);
  }
  if (name.is("kr_pack")) {
    return build_.add({.kind = Expr::Kind::pack,
                       .type = type_of(ScalarType::u32),
                       .where = where,
                       .operands = first->operands,
                       .memory = first->memory});
  }
  if (name.is("kr_teams_down") || name.is("kr_teams_across")) {
    tile_use_.has_rows |= constant(1) == 1;
    const TeamGrid grid = tile_plan_.grid(constant(0), constant(1));
    return build_.integer(name.is("kr_teams_down") ? grid.down : grid.across, where);
  }
  if (!name.is("kr_note_product")) return nullptr;
  tile_use_.products.push_back({first->type->dtype.value_or(DType::i64), constant(1) != 0, constant(2),
                                constant(3), constant(4), constant(5) != 0, constant(6) != 0});
  return build_.boolean(true, where);
}

/// `kr_ptx("text", inout a, b)`. In the text, %N is operand N, and $N is PTX's name for its type. An array
/// becomes a list in braces, and a constant is spelled out.
Statement Parser::parse_assembly() {
  const Location where = cursor().next().where;
  cursor().expect("(");
  std::string pattern;
  while (cursor().peek().kind == Token::Kind::string) {
    const std::string_view quoted = cursor().next().text;
    pattern += quoted.substr(1, quoted.size() - 2);
  }
  Expr assembly{.kind = Expr::Kind::assembly, .type = program_.types.none(), .where = where};
  const auto add = [&](const Expr* scalar) {
    assembly.operands.push_back(scalar);
    return formatted("%{}", assembly.operands.size() - 1);
  };
  std::vector<std::pair<std::string, const Type*>> operands;
  while (cursor().accept(",")) {
    const bool is_written = cursor().accept("inout");
    const Expr* value = build_.settle(parse_expression());
    const Type* type = value->type;
    if (is_written) mark_written(value);
    std::vector<std::string> items;
    for (std::int64_t i = 0; i < type->length; ++i) items.push_back(add(build_.part(value, i, where)));
    if (type->is_array()) {
      operands.emplace_back(formatted("{{{}}}", joined(items)), type->element);
    } else {
      operands.emplace_back(value->is_constant() ? std::to_string(value->bits) : add(value), type);
    }
    if (is_written) assembly.bits = assembly.operands.size();
  }
  cursor().expect(")");

  std::string& text = program_.texts.emplace_back();
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (const char mark = pattern[i]; mark == '%' || mark == '$') {
      const auto& [spelled, type] = operands.at(pattern[++i] - '0');
      text += mark == '%' ? spelled : ptx_name(type);
    } else {
      text += mark;
    }
  }
  assembly.name = text;
  state_.function->writes_memory = true;
  return {.kind = Statement::Kind::evaluate, .value = build_.add(std::move(assembly))};
}

TileUse Parser::tile_use() const {
  std::set<const Memory*> used;
  for (const Expr& expr : program_.expressions) {
    if (expr.memory != nullptr && expr.memory->is_shared && !expr.operands.empty()) used.insert(expr.memory);
  }
  TileUse use = tile_use_;
  for (const Memory* shared : used) use.shared_bytes += shared_size(*shared);
  return use;
}

}  // namespace kernelry::dialect
