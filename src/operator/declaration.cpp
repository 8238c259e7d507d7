#include "operator/declaration.hpp"

#include <algorithm>

#include "core/format.hpp"

namespace kernelry {
namespace {

std::vector<const Operator*>& declared() {
  static auto& operators = *new std::vector<const Operator*>;
  return operators;
}

InputInfo parse_input(std::string_view text) {
  InputInfo input;
  for (const std::string& word : split_list(text, ' ')) {
    if (word == "inout") input.in_place = true;
    if (word == "statistic") input.kind = InputInfo::Kind::statistic;
    if (word == "index") input.kind = InputInfo::Kind::index;
    if (word == "condition") input.kind = InputInfo::Kind::condition;
    input.name = word.substr(0, word.find_first_of("?."));
  }
  input.optional = text.ends_with('?');
  input.list = text.ends_with("...");
  return input;
}

OperatorInfo describe(const Description& description, std::initializer_list<OptionField> fields) {
  OperatorInfo info{.name = std::string(description.name),
                    .aliases = split_list(description.aliases),
                    .family = std::string(description.family),
                    .help = std::string(description.help),
                    .results = split_list(description.results),
                    .dtypes = description.dtypes.list()};
  for (const std::string& input : split_list(description.inputs)) {
    info.in_place |= info.inputs.emplace_back(parse_input(input)).in_place;
  }
  for (const OptionField& field : fields) info.attributes.push_back(field.info);
  return info;
}

/// The value as the type holds it, or monostate if it cannot.
Attribute converted(const Attribute& value, const OptionField& field) {
  const auto* large = std::get_if<Unsigned>(&value);
  if (large && (large->value <= INT64_MAX || field.wraps))
    return converted(static_cast<std::int64_t>(large->value), field);
  const auto* whole = std::get_if<std::int64_t>(&value);
  const auto* text = std::get_if<std::string>(&value);
  const auto* flag = std::get_if<bool>(&value);
  const auto* list = std::get_if<Integers>(&value);
  switch (field.info.type) {
    case AttributeType::boolean: return flag ? value : Attribute();
    case AttributeType::integer:
      if (large) fail(ErrorCode::invalid_argument, "{} is too large: it must be below 2^63", large->value);
      return whole ? value : Attribute();
    case AttributeType::choice: return text ? value : Attribute();
    case AttributeType::number:
      if (flag) return std::int64_t{*flag};
      return whole || large || std::holds_alternative<double>(value) ? value : Attribute();
    case AttributeType::integers:
      if (whole) return Integers(*whole);
      return list && list->is_set() ? value : Attribute();
    case AttributeType::dtype:
      if (text) return parse_dtype(*text);
      return std::holds_alternative<DType>(value) ? value : Attribute();
    case AttributeType::device:
      if (text) return Device::open(*text);
      return std::holds_alternative<Device>(value) ? value : Attribute();
  }
  return {};
}

}  // namespace

std::vector<std::string> split_list(std::string_view list, char separator) {
  std::vector<std::string> items;
  for (std::size_t start = list.find_first_not_of(' '); start < list.size();) {
    const std::size_t end = std::min(list.find(separator, start), list.size());
    items.emplace_back(list.substr(start, end - start));
    start = list.find_first_not_of(' ', end + 1);
  }
  return items;
}

Declaration::Declaration(const Description& description, std::initializer_list<OptionField> fields,
                         Function function, Invoke invoke)
    : Operator(describe(description, fields)), fields(fields), function(function), invoke(invoke) {
  declared().push_back(this);
}

void Declaration::fill(void* options, std::span<const Attribute> attributes) const {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const AttributeInfo& field = fields[i].info;
    if (i >= attributes.size() || std::holds_alternative<std::monostate>(attributes[i])) {
      if (field.required) fail(ErrorCode::invalid_argument, "{}: {} is required", info().name, field.name);
      continue;
    }
    try {
      const bool is_kept = field.varying && std::holds_alternative<Tensor>(attributes[i]);
      const Attribute value = is_kept ? attributes[i] : converted(attributes[i], fields[i]);
      if (std::holds_alternative<std::monostate>(value)) {
        fail(ErrorCode::invalid_argument, "'{}' is not of type {}", attributes[i], field.type);
      }
      fields[i].set(static_cast<std::byte*>(options) + fields[i].offset, value);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}: {}", info().name, field.name, error.what());
    }
  }
}

std::vector<Attribute> Declaration::attributes_of(const void* options, const std::type_info& type) const {
  std::vector<Attribute> attributes;
  for (const OptionField& field : fields) {
    if (*field.owner != type)
      fail(ErrorCode::launch_failed, "{}: its call was given another operator's options", info().name);
    attributes.push_back(field.get(static_cast<const std::byte*>(options) + field.offset));
  }
  return attributes;
}

std::vector<const Operator*> list_operators() {
  std::vector<const Operator*> operators = declared();
  std::sort(operators.begin(), operators.end(),
            [](const Operator* a, const Operator* b) { return a->info().name < b->info().name; });
  return operators;
}

const Operator& find_operator(std::string_view name) {
  for (const Operator* op : declared()) {
    const OperatorInfo& info = op->info();
    if (info.name == name || std::count(info.aliases.begin(), info.aliases.end(), name) > 0) return *op;
  }
  fail(ErrorCode::kernel_not_found, "there is no operator named '{}'", name);
}

}  // namespace kernelry
