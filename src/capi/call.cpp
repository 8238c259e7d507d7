// Calling an operator by name.
#include <memory>

#include <kernelry/operator.hpp>

#include "capi/handles.hpp"

using namespace kernelry;
using namespace kernelry::capi;

namespace {

Attribute attribute_from(const kr_value& value) {
  switch (value.tag) {
    case KR_TAG_NONE: return {};
    case KR_TAG_BOOLEAN: return value.as.integer != 0;
    case KR_TAG_INTEGER: return value.as.integer;
    case KR_TAG_UNSIGNED: return Unsigned{static_cast<std::uint64_t>(value.as.integer)};
    case KR_TAG_NUMBER: return value.as.number;
    case KR_TAG_STRING: return std::string(required(value.as.string, "the string"));
    case KR_TAG_INTEGERS: return Integers(array_of(value.as.integers, value.count, "integers"));
    case KR_TAG_DTYPE: return dtype_from(value.as.integer);
    case KR_TAG_DEVICE: return object_of(value.as.device, "the device");
    case KR_TAG_TENSOR: return object_of(value.as.tensor, "the tensor");
    default: refuse("an attribute takes no value of tag {}", value.tag);
  }
}

std::vector<Attribute> by_position(const Operator& op, std::span<const kr_attribute> attributes) {
  std::vector<Attribute> values(op.info().attributes.size());
  for (const kr_attribute& given : attributes) {
    Attribute& value = values[op.attribute_position(required(given.name, "an attribute's name"))];
    try {
      if (!std::holds_alternative<std::monostate>(value)) refuse("it is given twice");
      value = attribute_from(given.value);
    } catch (const Error& error) {
      refuse("{}: attribute '{}': {}", op.info().name, given.name, error.what());
    }
  }
  return values;
}

/// An operator that makes a tensor from nothing makes it on the queue's device.
void settle_device(const OnQueue& on, Attribute& device) {
  if (std::holds_alternative<std::monostate>(device)) device = on.device();
  if (const auto* name = std::get_if<std::string>(&device)) device = Device::open(*name);
  if (const auto* chosen = std::get_if<Device>(&device)) on.check(*chosen, "the result");
}

/// A null is an absent tensor.
std::vector<Tensor> tensors_from(const OnQueue& on, std::span<const kr_tensor* const> handles,
                                 std::string_view name) {
  std::vector<Tensor> tensors;
  tensors.reserve(handles.size());
  for (const kr_tensor* handle : handles) tensors.push_back(handle ? on.local(handle, name) : Tensor());
  return tensors;
}

/// Fills every null place, or on failure none.
void give_results(std::span<kr_tensor*> places, std::span<const Tensor> results) {
  std::vector<std::unique_ptr<kr_tensor>> made(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (!places[i] && results[i]) made[i] = std::make_unique<kr_tensor>(results[i]);
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (made[i]) places[i] = made[i].release();
  }
}

}  // namespace

kr_status kr_call(const kr_queue* queue, const char* name, const kr_tensor* const* inputs, size_t input_count,
                  const kr_attribute* attributes, size_t attribute_count, kr_tensor** results,
                  size_t result_count) {
  return guarded([&] {
    const OnQueue on(queue);
    const Operator& op = find_operator(required(name, "name"));
    std::vector<Attribute> values = by_position(op, array_of(attributes, attribute_count, "attributes"));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (op.info().attributes[i].type == AttributeType::device) settle_device(on, values[i]);
    }
    const std::span places = array_of(results, result_count, "results");
    std::vector<Tensor> outputs = tensors_from(on, places, "an output");
    op.call(tensors_from(on, array_of(inputs, input_count, "inputs"), "an input"), values, outputs);
    give_results(places, outputs);
  });
}
