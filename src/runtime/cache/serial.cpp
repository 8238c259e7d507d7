#include "runtime/cache/serial.hpp"

#include <algorithm>
#include <bit>

#include "compiler/ir/limits.hpp"
#include "core/overflow.hpp"

namespace kernelry::serial {
namespace {

bool lies_within(std::uint64_t offset, std::uint64_t size, std::uint64_t whole) {
  return offset + size <= whole;
}

bool is_sound_parameter(const Parameter& parameter, std::uint32_t block_size) {
  const auto is_in_block = [&](const Field& field) {
    return field.type <= ScalarType::f64 && lies_within(field.offset, size_of(field.type), block_size);
  };
  const auto is_sound_field = [&](const Field& field) {
    const bool is_flag = field.type == ScalarType::boolean;
    const std::uint32_t host_size = field.is_index ? 8 : is_flag ? 1 : size_of(field.type);
    return is_in_block(field) && lies_within(field.host_offset, host_size, parameter.host_size);
  };
  return lies_within(parameter.offset, parameter.size, block_size) &&
         std::has_single_bit(parameter.alignment) &&
         (!parameter.is_buffer() || parameter.size == sizeof(std::uint64_t)) &&
         parameter.host_size <= 2 * parameter.size && parameter.dtype <= all_dtypes.back() &&
         parameter.access <= Access::inout && std::ranges::all_of(parameter.fields, is_sound_field) &&
         std::ranges::all_of(parameter.dims, is_in_block);
}

}  // namespace

bool is_sound(const Signature& signature) {
  const std::uint32_t block_size = signature.block_size;
  const auto fits = [&](Signature::Offset place, std::uint32_t size) {
    return !place || lies_within(*place, size, block_size);
  };
  std::int64_t threads = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t side = signature.workgroup_size[axis];
    if (side < 1 || multiply_overflows(threads, side, threads)) return false;
    if (!fits(signature.first_group[axis], 4) || !fits(signature.group_count[axis], 4)) return false;
  }
  return block_size <= dialect::max_parameter_bytes && signature.constants.size() <= block_size &&
         fits(signature.status, 8) && fits(signature.tag, 4) &&
         std::all_of(signature.parameters.begin(), signature.parameters.end(),
                     [&](const Parameter& parameter) { return is_sound_parameter(parameter, block_size); });
}

}  // namespace kernelry::serial
