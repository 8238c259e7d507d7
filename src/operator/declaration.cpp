#include "operator/declaration.hpp"

#include <algorithm>
#include <mutex>

#include "core/format.hpp"
#include "core/registration_faults.hpp"

namespace kernelry {
namespace {

/// Not a global, since on Windows a mutex has a constructor, which a registration may come before.
std::mutex& declaring() {
  static std::mutex& mutex = *new std::mutex;
  return mutex;
}

std::vector<const Operator*>& declared() {
  static auto& operators = *new std::vector<const Operator*>;
  return operators;
}

const Operator* named(std::string_view name) {
  const auto found = std::ranges::find_if(declared(), [&](const Operator* op) {
    return op->info().name == name || std::ranges::count(op->info().aliases, name) > 0;
  });
  return found == declared().end() ? nullptr : *found;
}

const Operator& add(OperatorInfo info, std::vector<OptionField> fields, Implementation implementation) {
  if (info.name.empty() || info.results.empty())
    fail(ErrorCode::invalid_argument, "the operator '{}' needs a name and a result", info.name);
  const std::lock_guard lock(declaring());
  if (named(info.name) != nullptr || std::ranges::any_of(info.aliases, named)) {
    const Error taken(ErrorCode::invalid_argument,
                      formatted("there is already an operator named '{}'", info.name));
    if (!RegistrationFaults::report(taken)) throw Error(taken);
    // The plugin's own code still holds it.
    static auto& refused = *new std::vector<const Operator*>;
    return *refused.emplace_back(
        new Declaration(std::move(info), std::move(fields), std::move(implementation)));
  }
  return *declared().emplace_back(
      new Declaration(std::move(info), std::move(fields), std::move(implementation)));
}

InputInfo parse_input(std::string_view text) {
  constexpr std::array kinds{"data", "statistic", "index", "condition", "any", "bytes", "mask", "promoted"};
  const std::vector<std::string> words = split_list(text, ' ');
  InputInfo input;
  for (const std::string& word : words) {
    if (&word == &words.back()) {
      input.name = word.substr(0, word.find_first_of("?."));
    } else if (const auto kind = std::ranges::find(kinds, word); kind != kinds.end()) {
      input.kind = static_cast<InputInfo::Kind>(kind - kinds.begin());
    } else if (word == "inout") {
      input.in_place = true;
    }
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
Attribute converted(const Attribute& value, AttributeType type, bool wraps) {
  const auto* large = std::get_if<Unsigned>(&value);
  if (large && (large->value <= INT64_MAX || wraps))
    return converted(static_cast<std::int64_t>(large->value), type, wraps);
  const auto* whole = std::get_if<std::int64_t>(&value);
  const auto* text = std::get_if<std::string>(&value);
  const auto* flag = std::get_if<bool>(&value);
  const auto* list = std::get_if<Integers>(&value);
  switch (type) {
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

/// What was given for an attribute, as its type holds it; monostate if nothing was.
Attribute given(const OperatorInfo& info, std::span<const Attribute> attributes, std::size_t position,
                bool wraps) {
  const AttributeInfo& field = info.attributes[position];
  if (position >= attributes.size() || std::holds_alternative<std::monostate>(attributes[position])) {
    if (field.required) fail(ErrorCode::invalid_argument, "{}: {} is required", info.name, field.name);
    return {};
  }
  const Attribute& value = attributes[position];
  if (field.varying && std::holds_alternative<Tensor>(value)) return value;
  try {
    Attribute held = converted(value, field.type, wraps);
    if (std::holds_alternative<std::monostate>(held))
      fail(ErrorCode::invalid_argument, "'{}' is not of type {}", value, field.type);
    return held;
  } catch (const Error& error) {
    fail(error.code(), "{}: {}: {}", info.name, field.name, error.what());
  }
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

const Operator& declare(OperatorInfo info, Implementation implementation) {
  return add(
      std::move(info), {},
      [run = std::move(implementation)](const Operator& op, std::span<const Tensor> inputs,
                                        std::span<const Attribute> attributes, std::span<Tensor> results) {
        std::vector<Attribute> all;
        for (const AttributeInfo& field : op.info().attributes) {
          const Attribute value = given(op.info(), attributes, all.size(), false);
          all.push_back(std::holds_alternative<std::monostate>(value) ? field.default_value : value);
        }
        run(op, inputs, all, results);
      });
}

const Operator& glue::declare(const Description& description, std::initializer_list<OptionField> fields,
                              Implementation implementation) {
  return add(describe(description, fields), fields, std::move(implementation));
}

void glue::fill(const Operator& op, void* options, std::span<const Attribute> attributes) {
  const std::vector<OptionField>& fields = static_cast<const Declaration&>(op).fields;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Attribute value = given(op.info(), attributes, i, fields[i].wraps);
    if (!std::holds_alternative<std::monostate>(value))
      fields[i].set(static_cast<std::byte*>(options) + fields[i].offset, value);
  }
}

std::vector<Attribute> Declaration::attributes_of(const void* options, const std::type_info& type) const {
  if (type == typeid(std::span<const Attribute>)) {
    const auto& values = *static_cast<const std::span<const Attribute>*>(options);
    return {values.begin(), values.end()};
  }
  std::vector<Attribute> attributes;
  for (const OptionField& field : fields) {
    if (*field.owner != type)
      fail(ErrorCode::launch_failed, "{}: its call was given another operator's options", info().name);
    attributes.push_back(field.get(static_cast<const std::byte*>(options) + field.offset));
  }
  return attributes;
}

std::vector<const Operator*> list_operators() {
  const std::lock_guard lock(declaring());
  std::vector<const Operator*> operators = declared();
  std::sort(operators.begin(), operators.end(),
            [](const Operator* a, const Operator* b) { return a->info().name < b->info().name; });
  return operators;
}

const Operator& find_operator(std::string_view name) {
  const std::lock_guard lock(declaring());
  if (const Operator* op = named(name)) return *op;
  fail(ErrorCode::kernel_not_found, "there is no operator named '{}'", name);
}

}  // namespace kernelry
