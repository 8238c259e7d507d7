// A buffer is read and written as 32-bit words, up to four at once, whatever its dtype. So a prelude needs
// only kr_loadN and kr_storeN, for N bytes.
#include <algorithm>
#include <span>

#include "compiler/emit/printer.hpp"
#include "compiler/ir/limits.hpp"
#include "compiler/passes/tables.hpp"

namespace kernelry::dialect {
namespace {

constexpr std::uint32_t chunk_size = 16;

std::string words_type(std::uint32_t bytes) {
  return bytes <= 4 ? "u32" : formatted("kr_words{}", bytes / 4);
}

/// The word at an offset into an access of `size` bytes, which lies in variables w0, w1 and so on.
std::string word(std::uint32_t offset, std::uint32_t size) {
  if (size <= 4) return "w0";
  return formatted("w{}.{}", offset / chunk_size, "xyzw"[offset % chunk_size / 4]);
}

/// The first item of a list, if there is one.
std::string leading(std::string_view item) { return item.empty() ? "" : formatted("{}, ", item); }

ScalarType bits_type(const Type* type) {
  return size_of(type->scalar) == 8 ? ScalarType::u64 : ScalarType::u32;
}

}  // namespace

std::string Printer::address(const Expr& access) {
  return formatted("kr_at({}, {}, {})", spell(syntax_.buffer, name(access.memory)),
                   expression(access.operands[0]), item_size(*access.memory->element->dtype));
}

std::string_view Printer::reach(const Expr& access) const {
  return coherent_.contains(access.memory) ? "coherent" : "cached";
}

std::string Printer::shared_place(const Expr& access) {
  return spell(unit_.linkage.held_as_packs.contains(access.memory) ? syntax_.word_of_packs : "{}[{}]",
               spell(syntax_.shared, name(access.memory)), subscript(access.operands[0]));
}

std::string Printer::pack(const Expr& expr) {
  if (!expr.memory->is_shared) return formatted("kr_load16({}, {})", reach(expr), address(expr));
  return formatted("kr_shared_pack({}, {})", spell(syntax_.shared, name(expr.memory)),
                   subscript(expr.operands[0]));
}

std::string Printer::storage_type(const Memory* shared) {
  if (shared->element->is_narrow()) return formatted("kr_bits{}", 8 * shared->element->size());
  return unit_.linkage.held_as_bits.contains(shared) ? std::string(to_string(bits_type(shared->element)))
                                                     : name(shared->element);
}

std::string Printer::decode(const Type* element, std::uint32_t offset, std::uint32_t size) {
  if (element->is_complex()) {
    const Type* half = element->part(0);
    return make(element, {decode(half, offset, size), decode(half, offset + size_of(half->scalar), size)});
  }
  const std::string low = word(offset, size);
  const std::uint32_t shift = offset % 4 * 8;
  if (const DType dtype = *element->dtype; item_size(dtype) < 4) {
    const std::uint32_t unused = 32 - 8 * item_size(dtype);
    std::string field = formatted("({} >> {} & {:#x}u)", low, shift, ~0U >> unused);
    if (dtype == DType::boolean) return formatted("({} != 0u)", field);
    if (dtype == DType::bf16)
      return formatted("kr_f32_from_bits({} {})", low, shift == 0 ? "<< 16" : "& 0xffff0000u");
    if (is_floating(dtype)) return formatted("kr_from_{}({} >> {})", dtype, low, shift);
    if (is_unsigned(dtype)) return field;
    return formatted("({} >> {})", cast(ScalarType::i32, formatted("{} << {}", low, unused - shift)), unused);
  }
  const std::string bits =
      size_of(element->scalar) == 4 ? low : formatted("kr_join({}, {})", low, word(offset + 4, size));
  return element->is_floating() ? formatted("kr_{}_from_bits({})", element->scalar, bits)
                                : cast(element->scalar, bits);
}

/// The words that hold the values.
std::vector<std::string> Printer::encode(const Type* element, const std::vector<std::string>& values) {
  std::vector<std::string> words;
  const DType dtype = *element->dtype;
  const std::size_t size = item_size(dtype);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& value = values[i];
    if (element->is_complex()) {
      const auto halves = encode(element->part(0), {part(element, value, 0), part(element, value, 1)});
      words.insert(words.end(), halves.begin(), halves.end());
    } else if (size == 2 && is_floating(dtype)) {
      words.push_back(
          formatted("kr_pack_{}({}, {})", dtype, value, ++i < values.size() ? values[i] : "0.0f"));
    } else if (size < 4) {
      const std::size_t shift = i * size % 4 * 8;
      const std::string bits =
          is_floating(dtype) ? formatted("kr_to_{}({})", dtype, value) : cast(ScalarType::u32, value);
      if (shift == 0) words.emplace_back();
      words.back() +=
          formatted("{}({} & {:#x}u) << {}", shift == 0 ? "" : " | ", bits, (1U << 8 * size) - 1, shift);
    } else {
      const std::string bits = element->is_floating() ? formatted("kr_{}_to_bits({})", element->scalar, value)
                                                      : cast(bits_type(element), value);
      words.push_back(size == 4 ? bits : cast(ScalarType::u32, bits));
      if (size == 8) words.push_back(cast(ScalarType::u32, bits + " >> 32"));
    }
  }
  return words;
}

std::string Printer::stored_bits(const Type* narrow, std::string_view value) {
  return formatted("({})", encode(narrow, {std::string(value)})[0]);
}

std::string Printer::from_stored_bits(const Type* narrow, std::string_view bits) {
  const std::string accessor = formatted("decode_{}", narrow);
  if (accessors_.insert(accessor).second) {
    definitions_ += formatted("KR_FUNCTION {} {}(u32 w0) {{ return {}; }}\n\n", name(narrow), accessor,
                              decode(narrow, 0, narrow->size()));
  }
  return formatted("{}({})", accessor, bits);
}

std::string Printer::load(const Expr& element) {
  const Type* stored = element.memory->element;
  if (element.memory->is_shared) {
    if (stored->is_narrow()) return from_stored_bits(stored, cast(ScalarType::u32, shared_place(element)));
    const bool as_bits = unit_.linkage.held_as_bits.contains(element.memory);
    return as_bits ? formatted("kr_{}_from_bits({})", stored->scalar, shared_place(element))
                   : shared_place(element);
  }
  const std::string accessor = formatted("load_{}_{}_as_{}", reach(element), stored, name(element.type));
  if (accessors_.insert(accessor).second) {
    const std::uint32_t size = access_size(element);
    const std::uint32_t chunk = std::min(size, chunk_size);
    std::string body;
    for (std::uint32_t i = 0; i < size / chunk; ++i) {
      body += formatted("  {} w{} = kr_load{}({}, kr_at(at, {}, {}));\n", words_type(chunk), i, chunk,
                        reach(element), i, chunk);
    }
    std::vector<std::string> values;
    for (std::uint32_t offset = 0; offset < size; offset += item_size(*stored->dtype))
      values.push_back(decode(stored, offset, size));
    const std::string result = element.type->is_array() ? make(element.type, values) : values[0];
    definitions_ += formatted("KR_FUNCTION {} {}(kr_address at) {{\n{}  return {};\n}}\n\n",
                              name(element.type), accessor, body, result);
  }
  return formatted("{}({})", accessor, address(element));
}

std::string Printer::store(const Expr& element, std::string_view value) {
  const Type* stored = element.memory->element;
  if (element.memory->is_shared) {
    if (stored->is_narrow()) {
      return formatted("{} = {}", shared_place(element),
                       spell(syntax_.cast, storage_type(element.memory), stored_bits(stored, value)));
    }
    if (!unit_.linkage.held_as_bits.contains(element.memory))
      return formatted("{} = {}", shared_place(element), value);
    return formatted("{} = kr_{}_to_bits({})", shared_place(element), stored->scalar, value);
  }
  const std::string accessor = formatted("store_{}_{}_from_{}", reach(element), stored, name(element.type));
  if (accessors_.insert(accessor).second) {
    std::vector<std::string> values;
    for (std::int64_t i = 0; i < element.type->length; ++i) values.push_back(part(element.type, "value", i));
    const auto words = encode(stored, element.type->is_array() ? values : std::vector<std::string>{"value"});
    const std::uint32_t chunk = std::min(access_size(element), chunk_size);
    const std::size_t count = std::max(chunk / 4, 1U);
    std::string body;
    for (std::size_t i = 0; i < words.size() / count; ++i) {
      const std::string list = joined(std::span(words).subspan(i * count, count));
      body += formatted("  kr_store{}({}, kr_at(at, {}, {}), {});\n", chunk, reach(element), i, chunk,
                        count == 1 ? list : formatted("kr_make_words{}({})", count, list));
    }
    definitions_ += formatted("KR_FUNCTION void {}(kr_address at, {} value) {{\n{}}}\n\n", accessor,
                              name(element.type), body);
  }
  return formatted("{}({}, {})", accessor, address(element), value);
}

bool Printer::is_table(const Expr* root) const {
  return unit_.linkage.tables.contains(root) ||
         (!syntax_.short_tables.empty() && root->type->scalars <= longest_table_in_code && is_known(root));
}

std::size_t Printer::short_table_start(const Expr* table) {
  std::string bytes;
  append_scalars(table, bytes);
  const auto [start, is_new] = short_table_starts_.try_emplace(bytes, short_tables_.size() / sizeof(Bits));
  if (is_new) short_tables_ += bytes;
  return start->second;
}

std::string Printer::table_item(const Expr& place) {
  const bool is_long = unit_.linkage.tables.contains(place.root());
  const std::string accessor = formatted("{}_{}", is_long ? "constant" : "short_constant", name(place.type));
  if (accessors_.insert(accessor).second) {
    std::size_t slot = 0;
    const std::string value = from_scalars(place.type, [&](const Type* scalar) {
      const std::string bits =
          formatted("{}[at + {}]", is_long ? syntax_.constants : "kr_short_tables", slot++);
      if (!scalar->is_floating()) return convert(scalar->scalar, ScalarType::u64, bits);
      return formatted("kr_{}_from_bits({})", scalar->scalar,
                       convert(bits_type(scalar), ScalarType::u64, bits));
    });
    table_accessors_ += formatted("KR_FUNCTION {} {}({}i32 at) {{ return {}; }}\n\n", name(place.type),
                                  accessor, leading(syntax_.context_parameter), value);
  }
  std::string slot =
      std::to_string(is_long ? unit_.linkage.tables.at(place.root()) : short_table_start(place.root()));
  for (const Expr* step = &place; step != place.root(); step = step->operands[0]) {
    slot += step->kind == Expr::Kind::part
                ? formatted(" + {}",
                            step->operands[0]->type->scalars_before(static_cast<std::int64_t>(step->bits)))
                : formatted(" + {} * {}", cast(ScalarType::i32, expression(step->operands[1])),
                            step->type->scalars);
  }
  return formatted("{}({}{})", accessor, leading(syntax_.context_argument), slot);
}

std::string Printer::atomic(const Expr& expr) {
  const ScalarType type = expr.type->scalar;
  std::string arguments =
      expr.memory->is_shared ? shared_place(expr) : formatted("kr_place({}, {})", type, address(expr));
  for (std::size_t i = 1; i < expr.operands.size(); ++i) arguments += ", " + expression(expr.operands[i]);
  const std::string kind = is_floating(type) ? "float" : std::to_string(8 * size_of(type));
  return formatted("kr_atomic_{}_{}({})", expr.name, kind, arguments);
}

}  // namespace kernelry::dialect
