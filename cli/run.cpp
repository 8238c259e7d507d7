// Runs an operator on files.
#include <charconv>
#include <iostream>

#include "subcommands.hpp"
#include "table.hpp"
#include "tensor_files.hpp"

namespace kernelry::cli {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

template <class Value>
void print_values(const Tensor& flat) {
  for (const Value& value : cast(flat, {.dtype = dtype_of<Value>()}).template to_vector<Value>()) {
    std::cout << ' ' << value;
  }
}

void print(const std::string& name, const Tensor& tensor) {
  constexpr std::int64_t shown = 16;
  const Tensor first = tensor.reshape({tensor.numel()}).slice(0, 0, shown).to(Device::cpu());
  std::cout << name << ": " << to_string(tensor.dtype()) << ' ' << to_string(tensor.shape());
  if (is_complex(tensor.dtype())) {
    print_values<std::complex<double>>(first);
  } else if (is_floating(tensor.dtype())) {
    print_values<double>(first);
  } else {
    is_unsigned(tensor.dtype()) ? print_values<std::uint64_t>(first) : print_values<std::int64_t>(first);
  }
  std::cout << (tensor.numel() > shown ? " ...\n" : "\n");
}

}  // namespace

Attribute parse_attribute(const std::string& what, AttributeType type, const std::string& text) {
  if (type == AttributeType::boolean) return text == "true";
  if (type == AttributeType::integers) return Integers(parse_integers(what, text));
  if (type == AttributeType::integer || type == AttributeType::number) {
    if (const auto whole = parse_number<std::int64_t>(text)) return *whole;
    if (const auto large = parse_number<std::uint64_t>(text)) return Unsigned{*large};
    if (const auto real = parse_number<double>(text)) return *real;
  }
  return text;
}

std::vector<std::int64_t> parse_integers(const std::string& what, const std::string& text) {
  std::vector<std::int64_t> values;
  std::istringstream items(text);
  const std::string refusal = what + ": '" + text + "' is not a list of integers";
  for (std::string item; std::getline(items >> std::ws, item, ',');) {
    const auto value = parse_number<std::int64_t>(item);
    if (!value) throw Error(ErrorCode::invalid_argument, refusal);
    values.push_back(*value);
  }
  return values;
}

void run_operator(const Operator& op, const RunRequest& request) {
  const OperatorInfo& info = op.info();
  const Device device = request.device.empty() ? Device::best() : Device::open(request.device);
  std::map<std::string, Attribute> attributes;
  for (const AttributeInfo& attribute : info.attributes) {
    if (attribute.type == AttributeType::device) attributes[attribute.name] = device;
    if (const auto given = request.attributes.find(attribute.name); given != request.attributes.end()) {
      attributes[attribute.name] =
          parse_attribute(info.name + ": " + attribute.name, attribute.type, given->second);
    }
  }
  std::vector<Tensor> inputs;
  inputs.reserve(request.inputs.size());
  for (const std::string& name : request.inputs) {
    const auto [tensor, format] = load_input(name);
    const bool takes_blocks =
        inputs.size() < info.inputs.size() && info.inputs[inputs.size()].kind == InputInfo::Kind::bytes;
    if (!format.empty() &&
        (!takes_blocks ||
         std::get<std::string>(attributes.try_emplace("format", format).first->second) != format))
      throw Error(ErrorCode::invalid_argument,
                  text_of(name, " is ", format,
                          ", which this call does not take: `run dequantize` gives its weights"));
    inputs.push_back(tensor.to(device));
  }

  if (request.tunes) return tune_operator(op, inputs, attributes, device);
  const std::vector<Tensor> returned = op(inputs, attributes);
  device.synchronize();
  Results results;
  for (std::size_t i = 0; i < returned.size() && !info.in_place; ++i)
    results.emplace_back(info.results[i], returned[i]);
  for (std::size_t i = 0; i < inputs.size() && info.in_place; ++i) {
    if (info.inputs[i].in_place) results.emplace_back(info.inputs[i].name, inputs[i]);
  }
  if (request.outputs.size() > results.size()) {
    throw Error(ErrorCode::invalid_argument,
                text_of(info.name, ": ", request.outputs.size(), " outputs cannot go to ", to_string(info)));
  }
  if (!request.outputs.empty()) return save_results(results, request.outputs);
  for (const auto& [name, tensor] : results) print(name, tensor);
}

}  // namespace kernelry::cli
