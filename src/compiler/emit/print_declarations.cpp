#include "compiler/emit/printer.hpp"
#include "compiler/passes/coherence.hpp"
#include "compiler/passes/tables.hpp"
#include "core/embedded.hpp"

namespace kernelry::dialect {
namespace {

/// Drops what some target reserves: leading and doubled underscores, and the prefix gl_.
std::string plain(std::string_view name) {
  std::string text;
  for (const char c : name) {
    const char letter = std::string_view("[]<>,.- ").find(c) != std::string_view::npos ? '_' : c;
    if (letter != '_' || (!text.empty() && text.back() != '_')) text += letter;
  }
  if (text.empty() || text[0] <= '9' || text.starts_with("gl") || text.starts_with("GL"))
    text.insert(text.begin(), 'x');
  text = text.substr(0, 64);
  if (text.back() == '_') text.pop_back();
  return text;
}

}  // namespace

Printer::Printer(const Unit& unit, const Syntax& syntax) : unit_(unit), syntax_(syntax) {
  if (syntax.marks_coherence) coherent_ = buffers_shared_across_barriers(unit.linkage);
}

/// The numbered suffix keeps a name clear of every other, and of the target's words.
std::string Printer::unique_name(const void* object, std::string_view name) {
  std::string& unique = names_[object];
  if (unique.empty()) unique = formatted("{}_v{}", plain(name), names_.size());
  return unique;
}

std::string Printer::part(const Type* type, std::string_view aggregate, std::int64_t number) {
  if (type->is_array()) return formatted("{}.items[{}]", aggregate, number);
  return formatted("{}{}{}_m{}", aggregate, aggregate.empty() ? "" : ".", plain(type->members[number].name),
                   number);
}

/// An array is wrapped in a struct, which every target can assign, pass and return.
std::string Printer::name(const Type* type) {
  if (type->is_scalar()) return std::string(to_string(type->scalar));
  if (type->is_void()) return "void";
  if (!names_.contains(type)) {
    std::string members =
        type->is_array() ? formatted("  {} items[{}];\n", name(type->element), type->length) : "";
    for (std::int64_t i = 0; i < std::ssize(type->members); ++i) {
      members += formatted("  {} {};\n", name(type->part(i)), part(type, "", i));
    }
    definitions_ += spell(syntax_.structure, unique_name(type, type->name), members);
  }
  return names_[type];
}

std::string Printer::field_name(const Variable* value, std::size_t scalar) {
  return value->type->is_scalar() ? name(value) : formatted("{}_{}", name(value), scalar);
}

/// Flat and explicitly padded, so that no target's rules for structs and bools matter.
std::string Printer::block_members() {
  std::map<std::uint32_t, std::pair<std::string, std::uint32_t>> fields;
  for (const auto& [buffer, offset] : unit_.linkage.buffers) {
    fields[offset] = {formatted("{} {}", syntax_.block_address, name(buffer)), 8};
  }
  for (const auto& [value, offsets] : unit_.linkage.values) {
    const auto scalars = scalars_of(value->type);
    for (std::size_t i = 0; i < scalars.size(); ++i) {
      const ScalarType type = scalars[i]->is(ScalarType::boolean) ? ScalarType::u32 : scalars[i]->scalar;
      fields[offsets[i]] = {formatted("{} {}", type, field_name(value, i)), size_of(type)};
    }
  }
  const Signature& signature = unit_.linkage.signature;
  std::string members;
  for (std::uint32_t offset = 0; offset < signature.block_size - signature.constants.size();) {
    const auto& [text, size] =
        fields.try_emplace(offset, formatted("u32 padding{}", offset), 4).first->second;
    members += formatted("  {};\n", text);
    offset += size;
  }
  return members;
}

/// A value of the type, of which `next` gives each scalar in turn.
std::string Printer::from_scalars(const Type* type, const std::function<std::string(const Type*)>& next) {
  if (type->is_scalar()) return next(type);
  std::vector<std::string> parts;
  for (std::int64_t i = 0; i < type->part_count(); ++i) parts.push_back(from_scalars(type->part(i), next));
  return make(type, std::move(parts));
}

std::string Printer::from_block(const Variable* value) {
  std::size_t number = 0;
  return from_scalars(value->type, [&](const Type* scalar) {
    const std::string field = spell(syntax_.block_field, field_name(value, number++));
    return scalar->is(ScalarType::boolean) ? formatted("({} != 0u)", field) : field;
  });
}

std::string Printer::entry_calls() {
  std::vector<std::string> arguments;
  for (const auto& parameter : unit_.program.parameters) {
    if (const auto* value = std::get_if<const Variable*>(&parameter)) arguments.push_back(from_block(*value));
  }
  const std::string entry = call(unit_.program.entry, std::move(arguments));
  if (unit_.program.epilogue == nullptr) return formatted("  {};\n", entry);
  // The test also keeps the epilogue, which a compiler would drop after an endless loop.
  return formatted("  if (kr_is_thread()) {};\n  {};\n", entry, call(unit_.program.epilogue, {}));
}

std::string Printer::function(const Function& function) {
  std::vector<std::string> parameters;
  if (!syntax_.context_parameter.empty()) parameters.emplace_back(syntax_.context_parameter);
  for (const Variable* parameter : function.parameters) {
    const std::string_view pattern = parameter->access == Access::in ? "{} {}" : syntax_.reference_parameter;
    parameters.push_back(spell(pattern, name(parameter->type), name(parameter)));
  }
  return formatted("KR_FUNCTION {} {}({}) {}\n\n", name(function.result),
                   unique_name(&function, function.name), joined(parameters), block(function.body, 0));
}

std::string Printer::assemble(std::string_view globals, std::string_view entry_point) {
  std::string functions;
  for (const Function* reached : unit_.linkage.functions) functions += function(*reached);
  if (!short_tables_.empty()) definitions_ += spell(syntax_.short_tables, list_scalars(short_tables_));

  return formatted(
      "#define KR_GROUP_SIZE {}\n#define KR_SUBGROUP_SIZE {}\n#define KR_NVIDIA {:d}\n#define KR_AMPERE "
      "{:d}\n{}\n{}{}\n{}{}\n{}{}{}",
      unit_.linkage.signature.workgroup_size.x, unit_.subgroup_size, unit_.target.is_nvidia,
      unit_.target.is_ampere_or_later, find_embedded(syntax_.prelude)->text,
      find_embedded("compiler/emit/common.inc")->text,
      unit_.program.matrix_unit ? find_embedded(syntax_.tiles_prelude)->text : "", definitions_, globals,
      table_accessors_, functions, entry_point);
}

}  // namespace kernelry::dialect
