// Calls by name, and how declarations print.
#include <algorithm>

#include "core/format.hpp"
#include "operator/declaration.hpp"

namespace kernelry {

Integers::Integers(std::span<const std::int64_t> values) : size_(static_cast<int>(values.size())) {
  if (values.size() > capacity) {
    fail(ErrorCode::invalid_argument, "a list of {} integers is too long: the most is {}", values.size(),
         capacity);
  }
  std::copy(values.begin(), values.end(), values_.begin());
}

std::string to_string(const Integers& values) { return formatted("[{}]", joined(values)); }

std::string_view to_string(AttributeType type) {
  constexpr std::array names{"bool", "integer", "number", "choice", "integers", "dtype", "device"};
  return names.at(static_cast<std::size_t>(type));
}

std::string to_string(const Attribute& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "none";
        } else if constexpr (std::is_same_v<T, Tensor>) {
          return "a tensor";
        } else if constexpr (std::is_same_v<T, Unsigned>) {
          return std::to_string(held.value);
        } else {
          return formatted("{}", held);
        }
      },
      value);
}

std::string to_string(const OperatorInfo& info) {
  std::vector<std::string> parameters;
  for (const InputInfo& input : info.inputs) {
    parameters.push_back(input.name + (input.optional ? "?" : "") + (input.list ? "..." : ""));
  }
  for (const AttributeInfo& attribute : info.attributes) {
    parameters.push_back(attribute.name + "=" +
                         (attribute.required ? "" : to_string(attribute.default_value)));
  }
  return formatted("{}({}) -> {}", info.name, joined(parameters), joined(info.results));
}

std::size_t Operator::attribute_position(std::string_view name) const {
  for (std::size_t i = 0; i < info_.attributes.size(); ++i) {
    if (info_.attributes[i].name == name) return i;
  }
  fail(ErrorCode::invalid_argument, "{}: there is no attribute '{}' in {}", info_.name, name, info_);
}

void Operator::call(std::span<const Tensor> inputs, std::span<const Attribute> attributes,
                    std::span<Tensor> results) const {
  const auto refuse = [&](std::size_t count, std::string_view what) {
    fail(ErrorCode::invalid_argument, "{}: {} {} cannot go to {}", info_.name, count, what, info_);
  };
  const bool takes_list = !info_.inputs.empty() && info_.inputs.back().list;
  if (inputs.size() > info_.inputs.size() && !takes_list) refuse(inputs.size(), "inputs");
  if (attributes.size() > info_.attributes.size()) refuse(attributes.size(), "attributes");
  if (results.size() != info_.results.size()) refuse(results.size(), "outputs");
  if (info_.in_place && results[0]) {
    fail(ErrorCode::invalid_argument, "{}: it works in place, and takes no output", info_.name);
  }
  static_cast<const Declaration&>(*this).implementation(*this, inputs, attributes, results);
}

std::vector<Tensor> Operator::operator()(const std::vector<Tensor>& inputs,
                                         const std::map<std::string, Attribute>& attributes,
                                         std::vector<Tensor> outputs) const {
  std::vector<Attribute> by_position(info_.attributes.size());
  for (const auto& [name, value] : attributes) by_position[attribute_position(name)] = value;
  outputs.resize(std::max(outputs.size(), info_.results.size()));
  call(inputs, by_position, outputs);
  return outputs;
}

}  // namespace kernelry
