#include "runtime/launch/arguments.hpp"

#include <cfloat>
#include <cmath>
#include <utility>

#include <kernelry/extend/views.hpp>

#include "core/format.hpp"
#include "runtime/memory/storage.hpp"

namespace kernelry {
namespace {

using detail::Storage;

std::string print(const Scalar& number) {
  return std::visit([](auto value) { return formatted("{}", value); }, number.value);
}

template <class T>
T read_as(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
bool holds(const Scalar& integer) {
  const auto* negative_or_not = std::get_if<std::int64_t>(&integer.value);
  return negative_or_not ? std::in_range<T>(*negative_or_not)
                         : std::in_range<T>(std::get<std::uint64_t>(integer.value));
}

template <class T>
T converted(const Scalar& number) {
  return std::visit([](auto value) { return static_cast<T>(value); }, number.value);
}

bool fits(const Scalar& integer, ScalarType type) {
  switch (type) {
    case ScalarType::boolean: return converted<std::uint64_t>(integer) <= 1;
    case ScalarType::i32: return holds<std::int32_t>(integer);
    case ScalarType::u32: return holds<std::uint32_t>(integer);
    case ScalarType::i64: return holds<std::int64_t>(integer);
    default: return holds<std::uint64_t>(integer);
  }
}

}  // namespace

void check_argument_count(std::span<const Parameter> parameters, std::span<const KernelArgument> arguments) {
  if (arguments.size() != parameters.size()) {
    fail(ErrorCode::invalid_argument, "it takes {} arguments ({}), and was given {}", parameters.size(),
         joined(parameters, ", ", [](const Parameter& parameter) { return parameter.name; }),
         arguments.size());
  }
}

const Tensor& tensor_for(const Parameter& buffer, const KernelArgument& argument) {
  const auto* given = std::get_if<const Tensor*>(&argument.value);
  if (!given) fail(ErrorCode::invalid_argument, "'{}' takes a tensor, and was given a value", buffer.name);
  if (!**given && !buffer.is_optional)
    fail(ErrorCode::invalid_argument, "'{}' takes a tensor, and was given an absent one", buffer.name);
  return **given;
}

PackedArguments::PackedArguments(const Signature& signature, bool can_widen,
                                 std::span<const KernelArgument> arguments, const detail::QueueState& queue)
    : block_(signature.block_size), buffers_(signature.parameters.size() + 1), can_widen_(can_widen) {
  const std::vector<Parameter>& parameters = signature.parameters;
  check_argument_count(parameters, arguments);
  const std::string& constants = signature.constants;
  std::memset(block_.data(), 0, block_.size());
  constants.copy(reinterpret_cast<char*>(block_.data() + block_.size() - constants.size()), constants.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].is_buffer()) {
      pack_buffer(parameters[i], arguments[i], queue);
    } else {
      pack_value(parameters[i], arguments[i]);
    }
  }
}

void PackedArguments::add_buffer(std::uint32_t place, backend::Region region, std::int64_t byte_offset) {
  put<std::uint64_t>(place, region.memory->address + byte_offset);
  buffers_[buffer_count_++] = region;
}

void PackedArguments::pack_buffer(const Parameter& parameter, const KernelArgument& argument,
                                  const detail::QueueState& queue) {
  const std::string& name = parameter.name;
  const Tensor& tensor = tensor_for(parameter, argument);
  if (!tensor) return;
  if (&Storage::of(tensor).device() != &queue.device()) {
    fail(ErrorCode::invalid_argument, "'{}' is on {}, and the kernel is for {}", name, tensor.device(),
         queue.device().name());
  }
  if (!parameter.takes(tensor.dtype())) {
    fail(ErrorCode::unsupported_dtype, "'{}' takes {}, and was given {}: use cast", name, parameter.dtype,
         tensor.dtype());
  }
  if (parameter.access != Access::in && is_read_only(tensor)) {
    fail(ErrorCode::invalid_argument, "'{}' is written, and the tensor is read-only", name);
  }
  if (address_alignment(tensor) < std::min<std::size_t>(parameter.address_alignment, memory_alignment)) {
    fail(ErrorCode::invalid_argument, "'{}' must be aligned to {} bytes, and the view is aligned to {}", name,
         parameter.address_alignment, address_alignment(tensor));
  }
  const backend::Region region = Storage::region(tensor, queue);
  needs_wide_index_ |= can_widen_ && region.size > narrow_index_limit * item_size(tensor.dtype());
  add_buffer(parameter.offset, region, Storage::byte_offset(tensor));
  if (!parameter.dims.empty()) pack_dims(parameter, tensor);
}

void PackedArguments::pack_dims(const Parameter& parameter, const Tensor& tensor) {
  const int rank = static_cast<int>(parameter.dims.size() / 2);
  if (tensor.rank() != rank)
    fail(ErrorCode::invalid_argument, "'{}' takes a tensor of {} dims, and was given one of shape {}",
         parameter.name, rank, tensor.shape());
  for (int d = 0; d < rank; ++d) {
    pack_index(parameter, parameter.dims[d], tensor.size(d));
    pack_index(parameter, parameter.dims[rank + d], tensor.strides()[d]);
  }
}

void PackedArguments::pack_value(const Parameter& parameter, const KernelArgument& argument) {
  const std::vector<Field>& fields = parameter.fields;
  if (std::holds_alternative<const Tensor*>(argument.value)) {
    fail(ErrorCode::invalid_argument, "'{}' takes a value, and was given a tensor", parameter.name);
  }
  if (const auto* object = std::get_if<std::span<const std::byte>>(&argument.value)) {
    if (object->size() != parameter.host_size) {
      fail(ErrorCode::invalid_argument, "'{}' takes an object of {} bytes, and was given one of {}",
           parameter.name, parameter.host_size, object->size());
    }
    for (const Field& field : fields) {
      const std::byte* bytes = object->data() + field.host_offset;
      if (field.is_index) {
        pack_index(parameter, field, read_as<std::int64_t>(bytes));
      } else if (field.type == ScalarType::boolean) {
        put<std::uint32_t>(field.offset, *bytes != std::byte{0});
      } else {
        std::memcpy(block_.data() + field.offset, bytes, size_of(field.type));
      }
    }
    return;
  }
  const auto* one = std::get_if<Scalar>(&argument.value);
  const std::span<const Scalar> numbers =
      one ? std::span(one, 1) : std::get<std::span<const Scalar>>(argument.value);
  if (numbers.size() != fields.size()) {
    fail(ErrorCode::invalid_argument, "'{}' takes {} numbers, and was given {}", parameter.name,
         fields.size(), numbers.size());
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto* index = fields[i].is_index ? std::get_if<std::int64_t>(&numbers[i].value) : nullptr;
    index ? pack_index(parameter, fields[i], *index) : pack_number(parameter, fields[i], numbers[i]);
  }
}

/// Nearly every number of a launch is such a one, and needs no check.
inline void PackedArguments::pack_index(const Parameter& parameter, const Field& field, std::int64_t index) {
  if (field.type != ScalarType::i32 || index > narrow_index_limit || index < -narrow_index_limit)
    return pack_number(parameter, field, index);
  put(field.offset, static_cast<std::int32_t>(index));
}

void PackedArguments::pack_number(const Parameter& parameter, const Field& field, const Scalar& number) {
  const auto refuse = [&](std::string_view why) {
    fail(ErrorCode::invalid_argument, "'{}' takes {}, and {} is {}", parameter.name,
         field.is_index ? "index_t" : to_string(field.type), print(number), why);
  };
  if (field.type == ScalarType::f64) return put(field.offset, converted<double>(number));
  if (field.type == ScalarType::f32) {
    const auto narrow = converted<float>(number);
    if (std::isinf(narrow) && !std::isinf(converted<double>(number))) refuse("out of its range");
    return put(field.offset, narrow);
  }
  if (std::holds_alternative<double>(number.value)) refuse("a floating-point number");
  const bool can_widen = field.is_index && can_widen_;
  if (!fits(number, can_widen ? ScalarType::i64 : field.type)) refuse("out of its range");
  const auto value = converted<std::int64_t>(number);
  needs_wide_index_ |= can_widen && (value > narrow_index_limit || value < -narrow_index_limit);
  if (size_of(field.type) == 8) {
    put(field.offset, value);
  } else {
    put(field.offset, static_cast<std::uint32_t>(value));
  }
}

}  // namespace kernelry
